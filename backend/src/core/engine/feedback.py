"""Rate a run."""

from functools import partial

from ..db.database import Database
from ..db.feedback import Feedback, put_feedback
from ..errors import UsageError
from ..util.text import storable
from .checks import checked_message
from .lifecycle import find
from .store import Store

MAX_COMMENT_CHARS = 10_000


async def give_feedback(
    database: Database, run_id: str, tenant_id: str | None, score: float, comment: str | None
) -> Feedback:
    """It replaces the run's earlier feedback. Await it on the engine's loop."""
    if not (isinstance(score, int | float) and 0 <= score <= 1):
        raise UsageError(
            f"score must be a number from 0 (bad) to 1 (good), not {score!r}. "
            "For one to five stars, give (stars - 1) / 4."
        )
    text = "" if comment is None else checked_message(comment, "comment", MAX_COMMENT_CHARS)
    given, store = Feedback(score=score, comment=storable(text).strip() or None), Store.of(database)
    await store.flush()  # a run that has just begun may still be queued for writing
    await find(database, run_id, tenant_id)
    await store.write(partial(put_feedback, run_id, given), key=run_id)
    return given
