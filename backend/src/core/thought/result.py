"""A thought. It holds the user's words, in its slots; its audit record does not."""

from typing import Literal

from pydantic import BaseModel

from ..config.settings import Language
from ..knowledge.results import Snippet
from ..knowledge.routing import Mode

NextStep = Literal["reply", "answer", "act", "clarify"]


class Gap(BaseModel):
    kind: Literal["slot", "evidence"]
    name: str
    """The slot's name, or `documents`."""
    blocking: bool = False
    """Whether the run must stop and ask."""


class Strategy(BaseModel):
    """How the documents were searched."""

    collection: str
    mode: Mode
    reason: str
    threshold: float
    degraded: str | None = None
    """Why the snippets are cached or keyword ones, in place of what was wanted."""
    follow_up: bool = False
    """Whether the snippets were found with the previous message in front."""
    latency_ms: float


class Thought(BaseModel):
    id: str
    trace_id: str
    tenant_id: str
    template_version: str
    risk_profile: str
    language: Language
    task_type: str | None = None
    """None where the thought engine is switched off, and only the search was made."""
    confidence: float = 0
    slots: dict[str, str] = {}
    hypotheses: list[str] = []
    gaps: list[Gap] = []
    strategy: Strategy | None = None
    """None where nothing was searched."""
    snippets: list[Snippet] = []
    """Best first, those flagged `low_confidence` among them."""
    next_step: NextStep = "answer"
    clarification: str | None = None
    """What to ask the user. Set when `next_step` is `clarify`."""
    not_found: str | None = None
    """What to tell a user whose question the documents do not answer. Set, whatever the task
    type, when a search found nothing confident."""
    summary: str = ""
    """Lines for a prompt, the same for the same request. Empty if there is nothing to say."""
    latency_ms: float = 0

    @property
    def blocked(self) -> bool:
        """Whether a risk profile or the tenant's policy forbids going on without an answer."""
        return any(gap.blocking for gap in self.gaps)

    @property
    def confident_snippets(self) -> list[Snippet]:
        return [snippet for snippet in self.snippets if not snippet.low_confidence]
