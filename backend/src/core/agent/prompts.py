"""What prompts are made of: parts that know their source, in CrewAI's frames, under a version."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from ..config.yaml_reader import Origin, read_yaml
from ..engine.files import File
from ..llm.types import ChatModel, Message
from ..util.language import estimate_tokens

PROMPT_VERSION = 2
"""Raise it with any change to how a request is built, and keep the old way for stored runs."""

# Token counts are estimates, and tool results and the answer need room too.
_CONTEXT_SHARE = 0.6


class PromptPart(NamedTuple):
    text: str
    source: Origin | str | None
    """Where the text came from, for `explain`. None for the white space between parts."""


class PromptMessage(NamedTuple):
    role: str
    parts: Sequence[PromptPart]
    files: Sequence[File] = ()

    def message(self) -> Message:
        text = {"role": self.role, "content": "".join(part.text for part in self.parts)}
        return text | {"files": list(self.files)} if self.files else text


class Turn(NamedTuple):
    """An earlier message with its response."""

    asked: str
    answered: str
    record: str = ""
    """What else happened in it, such as the calls of tools."""
    files: Sequence[File] = ()

    @property
    def user_text(self) -> str:
        return "\n\n".join(filter(None, (self.asked, self.record)))

    @property
    def tokens(self) -> int:
        files = sum(file["tokens"] for file in self.files)
        return estimate_tokens(self.user_text) + estimate_tokens(self.answered) + files + 8


@dataclass(frozen=True)
class PromptFormat:
    """How a run's prompts are built. A resumed run finds its place by the hash of each request, so
    this is stored with the run, and neither an upgrade of Crewyard nor one of CrewAI changes it."""

    version: int
    crewai: str
    """The version of CrewAI that the frames came from."""
    frames: Mapping[str, str]
    """CrewAI's own wording around agents' and tasks' texts, by CrewAI's name for each."""

    def framed(self, name: str, **values: Sequence[PromptPart]) -> Iterator[PromptPart]:
        """Fill a frame in one pass. CrewAI fills it by repeated replacement, which would let
        braces in one value be replaced by another."""
        for index, piece in enumerate(_split(self.frames[name])):
            if index % 2:
                yield from values[piece]
            elif piece:
                yield PromptPart(piece, "CrewAI's wording")


@cache
def first_prompt_format() -> PromptFormat:
    """The format of runs and recordings that store none."""
    return PromptFormat(**read_yaml(Path(__file__).with_name("first_prompt_format.yaml")).data)


def recent_turns(
    history: Sequence[Turn], model: ChatModel, rest: Sequence[PromptMessage]
) -> list[PromptMessage]:
    """The latest whole turns that fit in the model's context beside the rest of the prompt."""
    if not history:
        return []
    room = model.context_tokens * _CONTEXT_SHARE
    room -= sum(estimate_tokens(part.text) for message in rest for part in message.parts)
    room -= sum(file["tokens"] for message in rest for file in message.files)
    kept: list[PromptMessage] = []
    for turn in reversed(history):
        if (room := room - turn.tokens) < 0:
            break
        kept[:0] = [
            PromptMessage("user", [PromptPart(turn.user_text, "history")], turn.files),
            PromptMessage("assistant", [PromptPart(turn.answered, "history")]),
        ]
    return kept


@lru_cache(maxsize=64)
def _split(frame: str) -> list[str]:
    """The frame's literal texts and the names of its placeholders, alternating."""
    return re.split(r"\{(\w+)\}", frame)
