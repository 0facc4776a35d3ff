"""What the steps of one turn share: the plan, the diagram, and the response so far."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..agent.crewai.resolved import ResolvedAgents
from ..agent.crewai.template import CrewAITemplate
from ..config.settings import Settings
from ..engine.budget import Budget
from ..engine.loop import in_pool
from ..engine.run import Run, TextStream
from ..errors import UsageError
from ..tools.executor import ToolCall
from ..util.language import Language, language_of
from .org.plan import Plan
from .project.tree import ARCHITECTURE, PLAN, ManagedFile, Tree, errors_naming
from .rules import Rules
from .source import TextFile, split_lines
from .state import ProjectState, ProjectStore, project_key

AUTO = "auto"
_CHINESE = re.compile(r"zh\b|zh_|cn$|.*(?:chinese|mandarin|中文|汉语|漢語)", re.IGNORECASE)
_CODES = {"en": "English", "zh": "Chinese"}


class CodingRequest(BaseModel):
    message: str
    project: str
    language: str | None = None
    response_language: str | None = None
    seen: str | None = None
    """The id of the run that made the latest draft that the user has seen."""
    budget: Budget | None = None
    collection: str | None = None


@dataclass(frozen=True)
class TurnConfig:
    rules: Rules
    template: CrewAITemplate
    """The crew's YAML, for tools.yaml and the budgets."""
    language: Language | None
    resolved: Callable[[], Awaitable[ResolvedAgents]]
    settings: Settings


class TurnContext:
    def __init__(self, run: Run, config: TurnConfig) -> None:
        self.run, self.config, self.wording = run, config, config.rules.wording
        self.request = CodingRequest.model_validate(run.record.request)
        self.message, root = self.request.message, Path(self.request.project)
        self.tree = Tree(root, config.rules.files)
        self.store = ProjectStore(run, project_key(run.record.tenant_id, root), self.notice)
        self.plan_file, self.diagram_file = (
            ManagedFile(self.tree, n) for n in (PLAN, ARCHITECTURE)
        )
        self.plan, self.diagram = Plan(TextFile()), list[str]()
        self.parts, self.warnings, self.calls = list[str](), list[str](), list[ToolCall]()
        self._stream = TextStream(run)

    @property
    def state(self) -> ProjectState:
        return self.store.state

    @property
    def languages(self) -> dict[str, Any]:
        """The language settings, from this request or else from an earlier turn."""
        names = ("language", "response_language")
        chosen = {name: getattr(self.request, name) or getattr(self.state, name) for name in names}
        return {name: None if value == AUTO else value for name, value in chosen.items()}

    @property
    def response_language(self) -> str | None:
        chosen = self.languages["response_language"] or self.config.language
        return resolve_language(chosen, self.state, self.message)

    def notice(self, name: str, /, **values: object) -> str:
        return self.wording.notice(notice_language(self.response_language), name, **values)

    def respond(self, *texts: str) -> None:
        self.parts += filter(None, texts)
        self.show("", final=True)

    def show(self, unfinished: str, *, final: bool = False) -> None:
        self._stream.show("\n\n".join(filter(None, [*self.parts, unfinished])), final=final)

    def warn(self, name: str, /, **values: object) -> None:
        if (warning := self.notice(name, **values).strip()) not in self.warnings:
            self.warnings.append(warning)

    async def file_io(
        self, step: str, name: str, work: Callable[[], Any], request: Any = None
    ) -> Any:
        """Do file I/O through the journal, so that a resumed run does not repeat it."""
        return await self.run.recorded(
            "files", step, name, request, partial(in_pool, "files", work)
        )

    async def read_documents(self, step: str, *, strict: bool = True) -> None:
        """Unless `strict`, a file that cannot be read is only a warning."""

        def read(document: ManagedFile) -> dict[str, str]:
            try:
                return {"text": document.read().text}
            except UsageError as error:
                if strict:
                    raise
                return {"text": "", "error": str(error)}

        files = (self.plan_file, self.diagram_file)
        plan, diagram = await self.file_io(step, "read", lambda: [read(file) for file in files])
        self.warnings += [found["error"] for found in (plan, diagram) if "error" in found]
        await self.set_plan(plan["text"])
        self.diagram = split_lines(diagram["text"]) if diagram["text"].strip() else []

    async def set_plan(self, text: str) -> None:
        with errors_naming(PLAN):
            self.plan = await in_pool("files", partial(_parse_plan, text))


def _parse_plan(text: str) -> Plan:
    lines = split_lines(text)
    return Plan(TextFile(tuple(lines), ("\n",) * len(lines)))


def resolve_language(chosen: str | None, state: ProjectState, message: str = "") -> str | None:
    """The response language. After a Chinese request, an English "next" is answered in Chinese."""
    if chosen:
        return _CODES.get(chosen.lower(), chosen)
    return _CODES["zh"] if state.in_chinese or language_of(message) == "zh" else None


def notice_language(response_language: str | None) -> Language:
    return "zh" if _CHINESE.match(response_language or "") else "en"


def fenced(text: str, language: str) -> str:
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{text.removesuffix(chr(10))}\n{fence}"
