"""What the agents are told, and the tools that they are given."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ..agent.agent_loop import AgentLoop
from ..agent.crewai.application import run_task
from ..agent.crewai.assembly import listed_tools
from ..agent.crewai.resolved import ResolvedAgents
from ..engine.events import Paused
from ..engine.loop import in_pool
from ..errors import CrewyardError, RunConflictError, ToolError
from ..tools.tool import Tool
from ..util.language import estimate_tokens
from .context import TurnContext
from .project.tools import ProjectTools, survey

# MERGED from coding.briefing: What the agents are told, and the tools that they are given.
T = TypeVar("T")

_MAX_ATTACHED = 4
_MAX_TASKS_SHOWN = 150
_CONTEXT_SHARE = 8
_SMALL_TOKENS = 250
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.[A-Za-z]+|[A-Za-z0-9_./-]{1,200}\.[A-Za-z]+")


class CodingAgents:
    def __init__(self, desk: TurnContext, team: ResolvedAgents) -> None:
        self.desk, self.team = desk, team
        self._project = ProjectTools(desk.tree, desk.wording)
        self._survey: Sequence | None = None
        self._tools: list[Tool] | None = None

    def is_small(self, task: str) -> bool:
        return "small" in self.team.model_of(task).capabilities

    async def ask(
        self,
        step: str,
        task: str,
        work: Callable[[AgentLoop], Awaitable[T]],
        values: dict[str, str] | None = None,
        *,
        tools: bool = False,
        history: bool = False,
    ) -> T:
        desk, small = self.desk, self.is_small(task)
        task = f"small_{task}" if small else task
        model = self.team.model_of(task)
        room = _SMALL_TOKENS if small else model.context_tokens // _CONTEXT_SHARE
        given = await self._values(step, small) | (values or {})
        # The diagram is what a draft must fit, and what the architect hands back whole.
        texts = {
            k: self._cut(v, room * (2 if k == "architecture" else 1)) for k, v in given.items()
        }
        offered = await self._all_tools() if tools and "tools" in model.capabilities else []
        past = desk.memory.history if history and not small else ()

        async def working(talk: AgentLoop) -> T:
            try:
                return await work(talk)
            except Paused:
                raise RunConflictError(desk.notice("editor_interrupted")) from None
            finally:
                desk.calls += talk.calls

        return await run_task(desk.run, self.team, step, task, texts, working, offered, past)

    async def attached(self, step: str, mentions: str, paths: Iterable[str] = ()) -> str:
        """The files that a text names, which spares a tool call or stands in for one."""
        names = list(dict.fromkeys([*paths, *_FILE_NAME.findall(mentions[:10_000])]))[:40]

        def read() -> list[str]:
            found = []
            for name in names:
                with contextlib.suppress(ToolError):
                    found += filter(None, [self._project.read_if_there(name)])
            return found[:_MAX_ATTACHED]

        texts = await self.desk.look(step, "attach", read, names) if names else []
        return "\n\n".join([self.desk.wording.prompt("attached"), *texts]) if texts else ""

    async def _values(self, step: str, small: bool) -> dict[str, str]:
        desk, prompt = self.desk, self.desk.wording.prompt
        if self._survey is None:
            known = desk.setup.rules.files.languages
            self._survey = await desk.look(step, "survey", lambda: survey(desk.tree, known))
        files, detected = self._survey or ([], "")
        tasks, state = desk.plan.tasks, desk.state
        first_open = next((n for n, task in enumerate(tasks) if not task.done), len(tasks))
        shown = tasks[max(0, first_open - _MAX_TASKS_SHOWN // 5) :][:_MAX_TASKS_SHOWN]
        kept = slice(-1, None) if small else slice(None)
        values = {
            "message": desk.message,
            "language": desk.languages["language"]
            or detected
            or ("" if small else prompt("any_language")),
            "response_language": desk.response_language or prompt("own_language"),
            "plan": "\n".join(f"- [{'X' if task.done else ' '}] {task.id}" for task in shown),
            "architecture": "\n".join(desk.diagram),
            "files": "\n".join(files),
            "requests": "\n\n".join(state.requests[kept]),
            "notes": "\n".join(f"- {note}" for note in state.notes[kept]),
            "task": state.current.id if state.current else "",
        }
        return {name: text or ("" if small else prompt("none")) for name, text in values.items()}

    async def _all_tools(self) -> list[Tool]:
        if self._tools is None:
            own = self._project.all()
            self._tools = [*own, *await editor_tools(self.desk, {tool.name for tool in own})]
        return self._tools

    def _cut(self, text: str, tokens: int) -> str:
        """From the middle: a pasted error has its point at the end."""
        if (size := estimate_tokens(text)) <= tokens:
            return text
        half = len(text) * tokens // size // 2
        return f"{text[:half]}\n{self.desk.wording.prompt('cut')}\n{text[len(text) - half :]}"


# MERGED from coding.editor: Context from the user's editor, by MCP. A turn does without whatever it cannot have.
WAIT_SECONDS = 15.0


async def editor_tools(desk: TurnContext, taken: Collection[str]) -> list[Tool]:
    servers = dict.fromkeys(desk.setup.rules.files.editor_servers)
    found = await asyncio.gather(*(_tools_of(desk, server) for server in servers))
    tools = [tool for tools in found for tool in tools]
    return [replace(t, name=f"editor_{t.name}") if t.name in taken else t for t in tools]


async def _tools_of(desk: TurnContext, server: str) -> list[Tool]:
    template, names = desk.setup.template, []
    for name, entry in template.tools.items():
        if entry.mcp == server and entry.approval:
            desk.warn("editor_approval", tool=name)
        elif entry.mcp == server:
            names.append(name)
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            tools = await in_pool("editor", partial(listed_tools, template, names))
    except (CrewyardError, TimeoutError) as error:
        desk.warn("editor_down", server=server, reason=str(error).partition("\n")[0])
        return []
    return list(tools.values())
