"""A text to search runs by, conversations' titles, and the dates of documents."""

import json
import unicodedata
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_PAGE = sa.text(
    "SELECT id, session_id, user_id, request, result FROM crewyard_runs WHERE id > :after"
    " ORDER BY id LIMIT 1000"
)
_FILL = sa.text("UPDATE crewyard_runs SET search_text = :text WHERE id = :id")


def upgrade() -> None:
    op.add_column("crewyard_files", sa.Column("added_at", sa.Double))
    run = sa.ForeignKey("crewyard_runs.id", ondelete="CASCADE")
    op.create_table(
        "crewyard_titles",
        sa.Column("run_id", sa.Text, run, primary_key=True),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("search_text", sa.Text, nullable=False),
    )
    op.add_column("crewyard_runs", sa.Column("search_text", sa.Text))
    connection, after = op.get_bind(), ""
    while rows := connection.execute(_PAGE, {"after": after}).all():
        connection.execute(_FILL, [{"id": row.id, "text": _search_text(row)} for row in rows])
        after = rows[-1].id
    if connection.dialect.name == "sqlite":
        op.drop_index("crewyard_runs_by_tenant")
        shown = ["tenant_id", "created_at", "kind", "scenario", "session_id", "status"]
        op.create_index("crewyard_runs_by_tenant", "crewyard_runs", [*shown, "search_text"])


def _search_text(row: Any) -> str:
    request, result = json.loads(row.request), json.loads(row.result or "null") or {}
    asked = request.get("message") or " ".join(map(str, (request.get("inputs") or {}).values()))
    parts = (row.id, row.session_id, row.user_id, asked[:4000], result.get("response", "")[:4000])
    text = unicodedata.normalize("NFKC", " ".join(filter(None, parts))).casefold()
    return text.replace("\0", "").encode(errors="replace").decode()
