"""`think`, for callers who want a thought without a crew."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..config.initial.init_data import open_database
from ..config.settings import load_settings
from ..errors import UsageError
from .result import Thought
from .thinker import Context, Thinker

if TYPE_CHECKING:
    from ..knowledge.store import Knowledge


def think(
    question: str,
    *,
    tenant_id: str | None = None,
    trace_id: str | None = None,
    context: Context = None,
    earlier: Sequence[str] = (),
    risk_profile: str | None = None,
    knowledge: "Knowledge | None" = None,
    config_dir: str | os.PathLike[str] | None = None,
    database_url: str | None = None,
) -> Thought:
    """Work out what a question needs, with no chat model, and audit the result. It blocks."""
    if isinstance(question, str) and not question.strip():
        raise UsageError("The question is empty.")
    if knowledge is not None:
        from ..knowledge.store import Knowledge

        if not isinstance(knowledge, Knowledge):
            raise UsageError('knowledge must be a collection, such as Knowledge("handbook").')
    settings = load_settings(config_dir=config_dir, database_url=database_url)
    return Thinker(settings, open_database(settings)).think_and_record(
        question,
        tenant_id=tenant_id,
        trace_id=trace_id,
        context=context,
        earlier=earlier,
        risk_profile=risk_profile,
        knowledge=knowledge,
    )
