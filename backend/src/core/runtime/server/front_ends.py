"""What chat front ends send over /v1 and AG-UI, as a run, and a result as text for them to show."""

import base64
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ...agent.crewai.attachments import Attachment
from ...agent.crewai.crew import runner_of
from ...agent.crewai.request import RunOptions
from ...agent.crewai.result import RunResult
from ...agent.crewai.runner import CrewRunner
from ...db.keys import Key
from ...engine.files import picture_type
from ...engine.loop import engine_loop
from ...errors import ScenarioNotFound, UsageError
from ...scenarios.outputs import outline
from ...thought.task_types import clip_middle
from ...util.hashing import digest
from ...util.language import Language, language_of
from .access import as_asked_with
from .errors import ApiError, public_text
from .jobs import Job
from .registry import DEFAULT_CREW
from .routes.bodies import within_limit
from .service import Service
from .web.page import LANGUAGES, words_in

MAX_CONTEXT_CHARS = 20_000
PAUSE_MARK = re.compile(r"\((?:run|question) ([0-9a-f]{1,64})/([0-9a-f]{8})\)\Z")

_EARLIER_PICTURES = 4
_RULE = "\n\n---\n"
_PASSAGES_FILE = "passages.txt"
_FILE_TAGS = re.compile(r"\A\s*<attached_files>\n(?:<[^\n]*\n)*</attached_files>\s*")


@dataclass(frozen=True, slots=True)
class ClientFile:
    name: str
    data: str | None
    """In base64, or as a data: URL. None for a kind of content that is not taken."""

    def decoded(self) -> tuple[str, bytes]:
        with suppress(ValueError):
            encoded = re.sub(r"\Adata:[^,]{0,200};base64,", "", self.data or ":")
            return self.name, base64.b64decode("".join(encoded.split()), validate=True)
        raise UsageError(
            "A message's content must be text, pictures or documents, with their bytes in base64. "
            "No address is fetched, and audio is not taken."
        )


@dataclass(frozen=True, slots=True)
class ClientMessage:
    role: str
    text: str
    files: Sequence[ClientFile] = ()


class ClientChat:
    def __init__(self, messages: Sequence[ClientMessage]) -> None:
        said = [m for m in messages if m.role in ("user", "assistant")]
        if not said or said[-1].role != "user":
            raise UsageError("messages must end with one from the user.")
        system = (m.text for m in messages if m.role in ("system", "developer"))
        self._passages, self._context = _apart(system, before=False)
        passages, own = _apart([said[-1].text], before=True)
        self._passages += passages
        self._last, self._earlier = said[-1], said[:-1]
        texts = [(m.role, _FILE_TAGS.sub("", m.text)) for m in said[:-1]]
        *self.turns, (self.message, _) = turns_of([*texts, ("user", _FILE_TAGS.sub("", own))])
        within_limit(self.message)

    @property
    def is_errand(self) -> bool:
        """Open WebUI asks the chat's own model for titles, tags, follow-ups and search queries."""
        text = self._last.text.strip()
        is_template = text.startswith("### Task:") and text.endswith(("</chat_history>", "</text>"))
        return is_template and not self._earlier

    def language(self, service: Service) -> Language:
        return service.settings.language or language_of(self.message)

    async def job(
        self, service: Service, key: Key, scenario: str | None, session_id: str | None = None
    ) -> Job:
        runner = runner_of(await service.crew(scenario))
        history = [(asked, without_footer(reply)) for asked, reply in self.turns]
        context = clip_middle(self._context, MAX_CONTEXT_CHARS).strip() or None
        options = RunOptions(
            self.message, session_id, key.tenant_id, history=history, context=context
        )
        options = await as_asked_with(service, key, options)
        files: list[Attachment] = [await service.blocking(f.decoded) for f in self._last.files]
        if self._passages and isinstance(runner, CrewRunner):
            files.append((_PASSAGES_FILE, self._passages.encode()))
        elif self._passages:  # a CrewAI project takes only a message
            options = replace(options, message=f"{self._passages}\n\n{self.message}")

        async def with_files(given: list[Attachment]) -> Job:
            new_run = await engine_loop.call(runner.prepare(replace(options, files=given)))
            return Job.for_new_run(service, runner, new_run)

        # A front end sends a refused picture again with every later turn.
        if earlier := await service.blocking(self._earlier_pictures):
            with suppress(UsageError):
                return await with_files([*earlier, *files])
        return await with_files(files)

    async def errand(self, service: Service, key: Key, scenario: str | None) -> Job:
        """One model call, with no tools or documents, but within the guardrails and budgets."""
        runner = runner_of(await service.crew(scenario))
        if not isinstance(runner, CrewRunner):
            raise UsageError("A CrewAI project writes no titles or tags. Name another task model.")
        text = clip_middle(self._last.text, MAX_CONTEXT_CHARS)
        options = RunOptions(text, tenant_id=key.tenant_id, user_id=key.user_id)
        bare = await service.blocking(runner.for_errands)
        return Job.for_new_run(service, bare, await engine_loop.call(bare.prepare(options)))

    def _earlier_pictures(self) -> list[Attachment]:
        found: list[Attachment] = []
        for file in [file for m in self._earlier for file in m.files][-_EARLIER_PICTURES:]:
            with suppress(UsageError):
                name, data = file.decoded()
                found += [(f"earlier {name}", data)] if picture_type(data) else []
        return found


def _apart(texts: Iterable[str], before: bool) -> tuple[str, str]:
    """The passages that Open WebUI has retrieved from a chat's files, and the other text. Its
    template stands before the user's words, or after the system message."""
    head, _, rest = (text := "\n\n".join(texts)).partition("<context>\n<source ")
    passages, end, tail = rest.rpartition("</source>\n</context>")
    if not end:
        return "", text
    own = tail if before else head.rsplit("### Task:", 1)[0]
    return f"<source {passages}</source>\n", own.strip()


def scenario_of(service: Service, model: str) -> str | None:
    try:
        return service.scenario(model).id
    except ScenarioNotFound as error:
        if model == DEFAULT_CREW:
            return None
        raise ApiError(404, "model_not_found", public_text(str(error), service.settings)) from None


def footer(result: RunResult, language: Language) -> str:
    """What follows the response: the calls that wait for a decision, or else data, sources and
    what is doubted."""
    words = words_in(language).sections["footer"]
    if result.status == "awaiting_approval":
        calls = (
            f"- {_code(f'{call.name} {json.dumps(call.arguments, ensure_ascii=False)}')}\n"
            for call in result.tool_calls
            if call.is_pending
        )
        mark = f"(run {result.run_id}/{fingerprint(result)})"
        return f"{_RULE}{''.join(calls)}\n{words['decide']} {mark}"
    if result.status == "awaiting_input":
        return f"{_RULE}{words['answer']} (question {result.run_id}/{fingerprint(result)})"
    lists = {
        "sources": dict.fromkeys(
            c.source_ref + f" ({words['sample']})" * c.is_sample for c in result.citations
        ),
        "doubts": [doubt.text for doubt in result.doubts if result.grounding != "quoted"],
    }
    blocks = [result.data and outline(result.data)]
    for name, items in lists.items():
        blocks.append(items and words[name] + "".join(f"\n- {_code(item)}" for item in items))
    shown = "\n\n".join(block for block in blocks if isinstance(block, str))
    return f"{_RULE}{shown}" if shown else ""


def turns_of(messages: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """(role, text) pairs as (user, assistant) pairs. Messages in a row of one role are joined,
    and a greeting before the user's first is dropped."""
    turns: list[tuple[list[str], list[str]]] = []
    for role, text in messages:
        if role == "user" and (not turns or turns[-1][1]):
            turns.append(([], []))
        if turns:
            turns[-1][role != "user"].append(text)
    return [("\n\n".join(asked), "\n\n".join(replied)) for asked, replied in turns]


def without_footer(reply: str) -> str:
    """Strip our footer. A model that saw it in the history would write its own, unchecked."""
    response, rule, rest = reply.rpartition(_RULE)
    headings = tuple(
        f"{w[name]}\n- `"
        for w in (words_in(each).sections["footer"] for each in LANGUAGES)
        for name in ("sources", "doubts")
    )
    ours = rest.startswith(headings) or PAUSE_MARK.search(rest.rstrip())
    return response if rule and ours else reply


def fingerprint(result: RunResult | None) -> str:
    """Of the calls that it waits on."""
    calls = result.tool_calls if result else ()
    return digest(" ".join(call.id for call in calls if call.is_pending))[:8]


def _code(text: str) -> str:
    """A Markdown code span, which no name or argument can break out of."""
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{' '.join(text.splitlines())}{pad}{ticks}"
