"""The shop's orders and the crew's two tools. Put your database and payment provider here."""

import threading
from dataclasses import dataclass
from typing import Any

from crewyard import ToolError, run_context


@dataclass
class Order:
    item: str
    status: str
    paid_cents: int
    refunded_cents: int = 0


class Shop:
    def __init__(self) -> None:
        self.orders = {
            ("acme", "A1"): Order("kettle", "shipped", 4900),
            ("acme", "A2"): Order("toaster", "packing", 3500),
            ("globex", "G1"): Order("desk lamp", "delivered", 2000),
        }
        self._receipts: dict[str, str] = {}
        # Tools that are not async run on threads, several at once.
        self._lock = threading.Lock()

    def lookup_order(self, order_id: str) -> dict[str, Any]:
        """Look up an order's item, its status, and the cents paid and refunded."""
        return dict(vars(self._own_order(order_id)))

    def refund(self, order_id: str, cents: int) -> str:
        """Refund part or all of what was paid for an order."""
        # The same if this call is made again after a crash. Payment providers take such a key.
        key = run_context().idempotency_key
        with self._lock:
            if key not in self._receipts:
                order = self._own_order(order_id)
                left = order.paid_cents - order.refunded_cents
                if not 0 < cents <= left:
                    raise ToolError(f"{cents} cents cannot be refunded: {left} are left.")
                order.refunded_cents += cents
                self._receipts[key] = f"Refunded {cents} cents of order {order_id}."
            return self._receipts[key]

    def _own_order(self, order_id: str) -> Order:
        # The tenant comes from the run, so nothing that a user or the model writes can change it.
        order = self.orders.get((run_context().tenant_id, order_id))
        if order is None:
            raise ToolError(f"There is no order {order_id}.")
        return order
