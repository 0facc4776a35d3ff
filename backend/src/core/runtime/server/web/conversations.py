"""A scenario's latest conversations, for the list beside the chat."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import select

from ....config.hashing import canonical_json
from ....db.database import Database
from ....db.tables.journal import runs

_MAX_CONVERSATIONS = 30
_MAX_RUNS_READ = 1000


@dataclass(slots=True)
class Conversation:
    session_id: str
    last_active: str
    title: str = ""
    awaits_approval: bool = False


def recent_conversations(database: Database, tenant_id: str, scenario: str) -> list[Conversation]:
    """Newest first, each under its first message. Blocks."""
    query = (
        select(runs.c.session_id, runs.c.created_at, runs.c.status, runs.c.request)
        .where(runs.c.tenant_id == tenant_id, runs.c.session_id.is_not(None))
        .where(runs.c.request.contains(f'"scenario":{canonical_json(scenario)}', autoescape=True))
        .order_by(runs.c.created_at.desc())
        .limit(_MAX_RUNS_READ)
    )
    found: dict[str, Conversation] = {}
    with database.read() as connection:
        for row in connection.execute(query):
            if (request := json.loads(row.request)).get("scenario") != scenario:
                continue
            when = datetime.fromtimestamp(row.created_at, UTC).isoformat(timespec="seconds")
            talk = found.setdefault(row.session_id, Conversation(row.session_id, when))
            talk.title = request["message"][:120]
            talk.awaits_approval |= row.status == "awaiting_approval"
    return list(found.values())[:_MAX_CONVERSATIONS]
