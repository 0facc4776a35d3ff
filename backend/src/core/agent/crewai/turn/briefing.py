"""What a run of the crew knows so far."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ....config.tokens import estimate_tokens
from ....llm.chat import ChatModel
from ....scenarios.outputs import SHAPES, Shape
from ....thought.result import Thought
from ....tools.calls import ToolCall
from ..replies import Intent, Organized
from ..request import CrewRequest
from ..template import Workflow
from .conversation import Conversation

if TYPE_CHECKING:
    from ....knowledge.results import Snippet

_PASSAGES_SHARE_OF_CONTEXT = 0.35


@dataclass
class Briefing:
    request: CrewRequest
    history: Sequence[Sequence[str]] = ()
    """Each earlier message of the session with its response, oldest first."""
    passages: "Sequence[Snippet] | None" = None
    """None where documents play no part; empty where none is relevant."""
    thought: Thought | None = None
    intent: Intent | None = None
    organized: Organized | None = None
    outputs: dict[str, str] = field(default_factory=dict)
    conversations: dict[str, list[Conversation]] = field(default_factory=dict)
    """By task: its agent's, then those of the coworkers that it called on."""
    data: Shape | None = None
    missing_tools: list[ToolCall] = field(default_factory=list)
    files: list[str] = field(default_factory=list)

    @property
    def question(self) -> str:
        """What documents are searched for."""
        return self.request.message or " ".join(self.request.inputs.values())

    def take_thought(self, thought: Thought, readers: Iterable[ChatModel]) -> None:
        """Of its confident passages: the best, and as many more as every reader has room for."""
        self.thought = thought
        if thought.strategy is None:
            return
        room = min(
            0
            if "small" in model.capabilities
            else model.context_tokens * _PASSAGES_SHARE_OF_CONTEXT
            for model in readers
        )
        kept = []
        for passage in thought.confident_snippets:
            room -= estimate_tokens(passage.text)
            if kept and room < 0:
                break
            kept.append(passage)
        self.passages = kept

    def take_intent(self, intent: Intent) -> None:
        self.intent = intent
        if intent.type == "chat":
            self.passages = None

    def data_shape(self, workflow: Workflow) -> type[Shape] | None:
        """Small talk and a question back to the user have no data."""
        asks_back = self.intent is not None and self.intent.type in ("chat", "unclear")
        return None if asks_back else SHAPES.get(workflow.output)

    def tool_calls(self, tasks: Iterable[str]) -> list[ToolCall]:
        talks = (talk for task in tasks for talk in self.conversations.get(task, ()))
        return [call for talk in talks for call in talk.calls]
