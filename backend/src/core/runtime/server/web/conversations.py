"""A crew's latest conversations, for the list beside the chat."""

from dataclasses import dataclass
from datetime import UTC, datetime

from ....agent.crewai.runs import KIND
from ....db.database import Database
from ....db.run_reads import list_runs

_MAX_CONVERSATIONS = 30
_MAX_RUNS_READ = 500


@dataclass(slots=True)
class Conversation:
    session_id: str
    last_active: str
    title: str = ""
    awaits_approval: bool = False


def recent_conversations(
    database: Database, tenant_id: str, scenario: str | None
) -> list[Conversation]:
    """Newest first, each under its first message. None is the default crew. Blocks."""
    with database.read() as connection:
        recent = list_runs(
            connection, _MAX_RUNS_READ, tenant_id=tenant_id, kind=KIND, scenario=scenario
        )
    found: dict[str, Conversation] = {}
    for run in recent:
        if run.session_id is not None and run.scenario == scenario:
            when = datetime.fromtimestamp(run.created_at, UTC).isoformat(timespec="seconds")
            talk = found.setdefault(run.session_id, Conversation(run.session_id, when))
            talk.title = run.request["message"][:120]
            talk.awaits_approval |= run.status == "awaiting_approval"
    return list(found.values())[:_MAX_CONVERSATIONS]
