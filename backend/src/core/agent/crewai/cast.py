"""Who does what in one kickoff: all that the bridge needs to build CrewAI's objects."""

from dataclasses import dataclass

from ...llm.types import ChatModel
from .schema import AgentConfig, TaskConfig


@dataclass(frozen=True, slots=True)
class Assignment:
    name: str
    """The task's."""
    task: TaskConfig
    agent: AgentConfig
    model: ChatModel
    conditional: bool = False


@dataclass(frozen=True, eq=False)
class Cast:
    assignments: tuple[Assignment, ...]
