"""The shop's own database, and the crew's two tools."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Engine, Select, create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedAsDataclass, Session, mapped_column

from crewyard import ToolError, run_context


class Base(MappedAsDataclass, DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[str] = mapped_column(primary_key=True)
    tenant: Mapped[str]
    user: Mapped[str]
    item: Mapped[str]
    status: Mapped[str]
    paid_cents: Mapped[int]
    refunded_cents: Mapped[int] = mapped_column(default=0)


class Refund(Base):
    __tablename__ = "refunds"
    key: Mapped[str] = mapped_column(primary_key=True)


def open_shop(url: str = "sqlite:///shop.db") -> Engine:
    Base.metadata.create_all(engine := create_engine(url))
    with Session(engine) as session, session.begin():
        if session.get(Order, "A1") is None:
            session.add(Order("A1", "acme", "ada", "kettle", "shipped", 4900))
            session.add(Order("A2", "acme", "bo", "toaster", "packing", 3500))
    return engine


def run_session(engine: Engine) -> Iterator[Session]:
    """One session for a run. Its tools may be called at once, so they take turns by a lock."""
    with Session(engine, info={"lock": threading.Lock()}) as session:
        yield session


@contextmanager
def transaction() -> Iterator[Session]:
    session: Session = run_context().deps
    with session.info["lock"], session.begin():
        yield session


def own_orders() -> Select[tuple[Order]]:
    # The model cannot change who is asking, and an approver does not take their place.
    asker = run_context()
    return select(Order).filter_by(tenant=asker.tenant_id, user=asker.user_id)


def list_orders() -> list[dict[str, Any]]:
    """List the customer's orders, with each one's status and the cents paid and refunded."""
    fields = ("id", "item", "status", "paid_cents", "refunded_cents")
    with transaction() as session:
        return [{f: getattr(order, f) for f in fields} for order in session.scalars(own_orders())]


def refund(order_id: str, cents: int) -> str:
    """Refund part or all of what was paid for an order."""
    key = run_context().idempotency_key  # the same if this call is made again after a crash
    with transaction() as session:
        order = session.scalar(own_orders().filter_by(id=order_id).with_for_update())
        if order is None:
            raise ToolError(f"There is no order {order_id}.")
        if session.get(Refund, key) is None:
            left = order.paid_cents - order.refunded_cents
            if not 0 < cents <= left:
                raise ToolError(f"{cents} cents cannot be refunded: {left} are left.")
            order.refunded_cents += cents
            session.add(Refund(key))
    return f"Refunded {cents} cents of order {order_id}."
