"""The coding agents: the values for their prompts, and their project and editor tools."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import PurePosixPath
from typing import TypeVar

from ..agent.agent_loop import AgentLoop
from ..agent.crewai.application import run_task
from ..agent.crewai.assembly import listed_tools
from ..agent.crewai.documents import named_knowledge
from ..agent.crewai.resolved import ResolvedAgents
from ..engine.events import Paused
from ..engine.loop import in_pool
from ..errors import CrewyardError, RunConflictError, ToolError, UsageError
from ..thought.task_types import clip_middle
from ..tools.tool import Tool
from ..util.language import estimate_tokens
from .context import TurnContext
from .project.overview import survey
from .project.tools import ProjectTools

T = TypeVar("T")

_MAX_ATTACHED = 4
_MAX_TASKS_SHOWN = 150
_CONTEXT_DIVISOR = 8
_SMALL_TOKENS = 250
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.[A-Za-z]+|[A-Za-z0-9_./-]{1,200}\.[A-Za-z]+")
_EDITOR_TIMEOUT_SECONDS = 15.0


class CodingAgents:
    def __init__(self, context: TurnContext, resolved: ResolvedAgents) -> None:
        self.context, self.resolved = context, resolved
        self._project = ProjectTools(context.tree, context.wording)
        self._overview: Sequence | None = None
        self._tools: list[Tool] | None = None

    @property
    def is_current(self) -> bool:
        """False for a run of prompt version 1, which must go on asking what it asked."""
        return self.resolved.prompt_format.version > 1

    def is_small(self, task: str) -> bool:
        return "small" in self.resolved.model_of(task).capabilities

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
        context, small = self.context, self.is_small(task)
        task = f"small_{task}" if small else task
        model = self.resolved.model_of(task)
        limit = _SMALL_TOKENS if small else model.context_tokens // _CONTEXT_DIVISOR
        given = await self._values(step, small) | (values or {})
        # The diagram gets twice the room: drafts follow it, and the architect returns all of it.
        texts = {
            k: self._truncate(v, limit * (2 if k == "architecture" else 1))
            for k, v in given.items()
        }
        if self.is_current and not small and task != "intent":
            guidance = await self._guidance(step, f"{given['task']}\n{given['message']}")
            shown = (self._truncate(text, 2 * limit // len(guidance)) for text in guidance)
            texts["files"] = "\n\n".join([texts["files"], *shown])
        as_json = not small and self.is_current
        can_call = "tools" in model.capabilities or as_json
        offered = await self._all_tools() if tools and can_call else []
        past = context.store.history if history and not small else ()

        async def converse(loop: AgentLoop) -> T:
            try:
                return await work(loop)
            except Paused:
                raise RunConflictError(context.notice("editor_interrupted")) from None
            finally:
                context.calls += loop.calls

        return await run_task(
            context.run, self.resolved, step, task, texts, converse, offered, past
        )

    async def attached(self, step: str, mentions: str, paths: Iterable[str] = ()) -> str:
        """The contents of the files that a text names, so that the model need not call a tool."""
        about = clip_middle(mentions, 10_000) if self.is_current else mentions[:10_000]
        names = list(dict.fromkeys([*paths, *_FILE_NAME.findall(about)]))[:40]

        def read() -> list[str]:
            found, folders = [], []
            for name in names:
                with contextlib.suppress(ToolError):
                    if len(found) < _MAX_ATTACHED and (
                        text := self._project.read_if_there(name, about)
                    ):
                        found.append(text)
                        folders += PurePosixPath(self.context.tree.permitted(name)).parents[:-1]
            return [*found, *self._instructions(dict.fromkeys(map(str, folders)))]

        texts = await self.context.file_io(step, "attach", read, names) if names else []
        return "\n\n".join([self.context.wording.prompt("attached"), *texts]) if texts else ""

    async def _guidance(self, step: str, about: str) -> list[str]:
        """The project's instructions, the pinned files, and passages of the collection."""
        context, prompt = self.context, self.context.wording.prompt

        def read() -> list[str]:
            found = self._instructions(["."])
            for path in context.state.pinned:
                with contextlib.suppress(ToolError):
                    text = self._project.read_if_there(path, about)
                    found += [prompt("pinned", text=text)] if text else []
            if name := context.request.collection:
                knowledge = named_knowledge(
                    name, context.run.record.tenant_id, context.config.settings
                )
                passages = knowledge.search(about).snippets
                text = "\n\n".join(f"({each.short_ref}) {each.text}" for each in passages)
                found += [prompt("knowledge", text=text)] if text else []
            return found

        return await context.file_io(step, "guidance", read)

    def _instructions(self, folders: Iterable[str]) -> list[str]:
        tree, texts = self.context.tree, {}
        patterns = (
            PurePosixPath(f, p)
            for f in folders
            for p in self.context.config.rules.files.instructions
        )
        for pattern in patterns:
            with contextlib.suppress(UsageError):
                _, files = tree.entries(tree.permitted(str(pattern.parent)))
                for path in (
                    f for f in files if fnmatch(PurePosixPath(f).name.lower(), pattern.name.lower())
                ):
                    if tree.shows(path) and (source := tree.read(tree.permitted(path))):
                        texts.setdefault(source.text, path)  # one is often a link to another
        prompt = self.context.wording.prompt
        return [prompt("instructions", path=path, text=text) for text, path in texts.items()]

    async def _values(self, step: str, small: bool) -> dict[str, str]:
        context, prompt = self.context, self.context.wording.prompt
        if self._overview is None:
            known = context.config.rules.files.languages
            self._overview = await context.file_io(
                step, "survey", lambda: survey(context.tree, known)
            )
        files, detected = self._overview or ([], "")
        tasks, state = context.plan.tasks, context.state
        first_open = next((n for n, task in enumerate(tasks) if not task.done), len(tasks))
        shown = tasks[max(0, first_open - _MAX_TASKS_SHOWN // 5) :][:_MAX_TASKS_SHOWN]
        kept = slice(-1, None) if small else slice(None)
        values = {
            "message": context.message,
            "language": context.languages["language"]
            or detected
            or ("" if small else prompt("any_language")),
            "response_language": context.response_language or prompt("own_language"),
            "plan": "\n".join(f"- [{'X' if task.done else ' '}] {task.id}" for task in shown),
            "architecture": "\n".join(context.diagram),
            "files": "\n".join(files),
            "requests": "\n\n".join(state.requests[kept]),
            "notes": "\n".join(f"- {note}" for note in state.notes[kept]),
            "task": state.current.id if state.current else "",
        }
        return {name: text or ("" if small else prompt("none")) for name, text in values.items()}

    async def _all_tools(self) -> list[Tool]:
        if self._tools is None:
            own = [t for t in self._project.all() if self.is_current or t.name != "grep_search"]
            self._tools = [*own, *await _editor_tools(self.context, {tool.name for tool in own})]
        return self._tools

    def _truncate(self, text: str, tokens: int) -> str:
        """Cut out the middle, since the important part of a pasted error is at its end."""
        if (size := estimate_tokens(text)) <= tokens:
            return text
        half = len(text) * tokens // size // 2
        return f"{text[:half]}\n{self.context.wording.prompt('cut')}\n{text[len(text) - half :]}"


async def _editor_tools(context: TurnContext, taken: Collection[str]) -> list[Tool]:
    servers = dict.fromkeys(context.config.rules.files.editor_servers)
    found = await asyncio.gather(*(_server_tools(context, server) for server in servers))
    tools = [tool for tools in found for tool in tools]
    return [replace(t, name=f"editor_{t.name}") if t.name in taken else t for t in tools]


async def _server_tools(context: TurnContext, server: str) -> list[Tool]:
    template, names = context.config.template, []
    for name, entry in template.tools.items():
        if entry.mcp == server and entry.approval:
            context.warn("editor_approval", tool=name)
        elif entry.mcp == server:
            names.append(name)
    try:
        async with asyncio.timeout(_EDITOR_TIMEOUT_SECONDS):
            tools = await in_pool("editor", partial(listed_tools, template, names))
    except (CrewyardError, TimeoutError) as error:
        context.warn("editor_down", server=server, reason=str(error).partition("\n")[0])
        return []
    return list(tools.values())
