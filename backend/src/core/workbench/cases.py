"""Eval cases: the shape of their file, checking a result against one, and saving a run as one."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import Field, JsonValue, NonNegativeFloat, NonNegativeInt, PositiveInt

from ..agent.crewai.conversation import Conversation
from ..agent.crewai.durable.tool_calls import tool_key
from ..agent.crewai.result import Grounding, RunResult
from ..agent.crewai.schema import IntentName, one_or_more
from ..config.schema import SchemaText, Section, Text, load
from ..config.settings import DEFAULT_TENANT
from ..config.wording import packaged_wording
from ..config.yaml_reader import MAX_BYTES, YamlDocument, parse_yaml, read_yaml
from ..db import runs
from ..db.blobs import read_blob
from ..db.database import Database
from ..db.records import RunRecord
from ..engine.lifecycle import require_run
from ..errors import ConfigError, StorageError, UsageError
from ..knowledge.results import short_ref
from ..util.text import read_text, replace_file, write_text

MAX_REPEATS = 100

Texts = Annotated[tuple[Text, ...], one_or_more(Text)]


class Expectations(Section):
    status: (
        Literal["completed", "needs_clarification", "awaiting_approval", "awaiting_input"] | None
    ) = None
    intent: IntentName | None = None
    grounding: Grounding | None = None
    """With "supported", a quoted fallback fails the case."""
    tools: Texts = ()
    """Each must have been called, and not have failed."""
    no_tools: Annotated[tuple[Text, ...] | Literal[True], one_or_more(Text, keep=True)] = ()
    """None of these may have been asked for. With true, no tool at all."""
    contains: Texts = ()
    """Each must be in the response, in any letter case."""
    not_contains: Texts = ()
    cites: Texts = ()
    """Each must be part of some citation's source_ref."""
    max_cost_usd: NonNegativeFloat | None = None
    max_model_calls: NonNegativeInt | None = None
    rubric: Text | None = None
    """A statement about the response, for a model to judge."""


class Exchange(Section):
    user: Text
    assistant: Text


class Case(Section):
    name: Text
    message: Text | None = None
    inputs: dict[str, str] = Field(default_factory=dict)
    json_inputs: dict[str, JsonValue] | None = None
    """For a durable app: the inputs that are numbers, lists and the like, and not text."""
    tenant: Text | None = None
    user_id: Text | None = None
    metadata: dict[str, JsonValue] | None = None
    user_agent: Text | None = None
    files: Texts | None = None
    """They come with the message. The paths are relative to this file."""
    output_schema: SchemaText | None = None
    today: date | None = None
    """The date that the agents are told. Default: the real one, or in a replay the recorded one."""
    risk_profile: Text | None = None
    history: tuple[Exchange, ...] = ()
    """What was said earlier in the session."""
    expect: Expectations


class CasesFile(Section):
    docs: Texts = ()
    """Files and folders to answer from, relative to this file."""
    collection: Text | None = None
    """In place of docs: a collection that `knowledge add` has filled."""
    scenario: Text | None = None
    """The id of the scenario to run the cases on."""
    judge: Text | None = None
    """The model that judges rubrics. Default: that of the last step's agent."""
    repeats: Annotated[PositiveInt, Field(le=MAX_REPEATS)] = 1
    cases: Annotated[tuple[Case, ...], Field(min_length=1)]


def read_cases(path: Path) -> tuple[CasesFile, YamlDocument]:
    document = read_yaml(path)
    file = load(document, CasesFile)
    if file.docs and file.collection:
        document.report(("collection",), "cannot be given together with docs. Remove one.")
    first: dict[str, int] = {}
    for index, case in enumerate(file.cases):
        if first.setdefault(case.name, index) != index:
            document.report(("cases", index, "name"), "is taken by an earlier case. Rename one.")
        if case.expect == Expectations():
            document.report(("cases", index, "expect"), "expects nothing, so it could never fail.")
    if document.problems:
        raise ConfigError(document.problems)
    return file, document


def as_list_item(case: Case, indent: int) -> str:
    data = case.model_dump(mode="json", exclude_defaults=True)
    if case.output_schema:
        data["output_schema"] = json.loads(case.output_schema)
    text = yaml.safe_dump([data], allow_unicode=True, sort_keys=False, width=100)
    return "".join(" " * indent + line + "\n" for line in text.rstrip("\n").split("\n"))


def unmet(expect: Expectations, result: RunResult) -> Iterator[tuple[str, str]]:
    """Each key that does not hold, with what happened instead. The rubric is judged elsewhere."""
    intent = result.intent.type if result.intent else None
    asked_for = [call.name for call in result.tool_calls]
    called = [call.name for call in result.tool_calls if call.status != "failed"]
    response, usage = result.response.casefold(), result.usage
    sources = [citation.source_ref for citation in result.citations]
    if expect.status and result.status != expect.status:
        yield "status", f"was {result.status}, not {expect.status}"
    if expect.intent and intent != expect.intent:
        yield "intent", f"was {intent}, not {expect.intent}"
    if expect.grounding and result.grounding != expect.grounding:
        yield "grounding", f"was {result.grounding}, not {expect.grounding}"
    for name in (name for name in expect.tools if not _is_among(name, called)):
        yield "tools", f"{name} was not called, or failed (called: {', '.join(called) or 'none'})"
    for name in (
        name for name in asked_for if expect.no_tools is True or _is_among(name, expect.no_tools)
    ):
        yield "no_tools", f"{name} was called"
    for text in (text for text in expect.contains if not _has(response, text)):
        yield "contains", f'"{text}" is not in the response'
    for text in (text for text in expect.not_contains if _has(response, text)):
        yield "not_contains", f'"{text}" is in the response'
    for text in (text for text in expect.cites if not any(text in ref for ref in sources)):
        yield "cites", f"{text} is not cited (cited: {', '.join(sources) or 'nothing'})"
    if expect.max_model_calls is not None and usage.model_calls > expect.max_model_calls:
        yield "max_model_calls", f"{usage.model_calls} calls were made"
    if expect.max_cost_usd is not None and usage.cost_usd is None:
        yield "max_cost_usd", "the cost is unknown"
    elif expect.max_cost_usd is not None and (usage.cost_usd or 0) > expect.max_cost_usd:
        yield "max_cost_usd", f"it cost ${usage.cost_usd:.6f}"


def _is_among(tool: str, names: Iterable[str]) -> bool:
    return tool_key(tool) in map(tool_key, names)


def _has(response: str, text: str) -> bool:
    """ "14" is not in "140"."""
    before, after = (
        (r"(?<!\d)" if text[0].isdigit() else ""),
        (r"(?!\d)" if text[-1].isdigit() else ""),
    )
    return re.search(before + re.escape(text.casefold()) + after, response) is not None


def save_case(database: Database, run_id: str, path: Path) -> Case:
    """Add it to the file, leaving every line that is there as it is."""
    case = _case_from(database, run_id, path)
    if not path.exists():
        write_text(path, f"cases:\n{as_list_item(case, 2)}")
        return case
    file, document = read_cases(path)
    if any(other.name == case.name for other in file.cases):
        raise UsageError(f'{path} already has the case "{case.name}".')
    lines = read_text(path, MAX_BYTES).rstrip("\n").split("\n")
    start = document.line(("cases",))
    end = min(
        (n - 1 for key, n in document.lines.items() if len(key) == 1 and n > start),
        default=len(lines),
    )
    dash = next(filter(None, (re.match(r" *(?=-)", line) for line in lines[start:end])), None)
    item = as_list_item(case, len(dash[0]) if dash else 2)
    text = "\n".join(lines[:end]) + "\n" + item + "".join(f"{line}\n" for line in lines[end:])
    if parse_yaml(text, str(path)).problems:
        raise UsageError(f'The cases in {path} are not a list of "- " lines. Add this:\n{item}')
    write_text(path, text.replace("\n", "\r\n") if b"\r" in path.read_bytes() else text)
    return case


def _case_from(database: Database, run_id: str, path: Path) -> Case:
    with database.read() as connection:
        (record,) = runs.as_shown(connection, [require_run(connection, run_id, None)])
        entries = runs.read_entries(connection, run_id)
        stored = runs.read_config(connection, record.config_hash)
    if record.result is None or record.status in ("failed", "cancelled", "running", "interrupted"):
        raise UsageError(f"Run {run_id} is {record.status}, so it has no result to expect.")
    result = RunResult.model_validate(record.result)
    calls = [call.name for call in result.tool_calls if call.status != "failed"]
    # An eval approves nothing, so it gets no further than the first call that needs approval.
    guarded = stored.get("approval") or [
        name for name, tool in stored.get("tools", {}).items() if tool["approval"] is True
    ]
    keys = set(map(tool_key, guarded))
    pause = next((i for i, name in enumerate(calls) if tool_key(name) in keys), None)
    inputs = record.request["inputs"]
    asks = any(entry.kind == "input" or "answers" in entry.from_people for entry in entries)
    files = (re.split("[:#]", short_ref(citation.source_ref))[0] for citation in result.citations)
    history = next((entry.result for entry in entries if entry.kind == "history"), None)
    earlier = Conversation(history or record.request.get("history") or (), packaged_wording())
    return Case(
        name=f"run {run_id}",
        message=record.request["message"] or None,
        inputs={name: value for name, value in inputs.items() if isinstance(value, str)},
        json_inputs={n: v for n, v in inputs.items() if not isinstance(v, str)} or None,
        tenant=None if record.tenant_id == DEFAULT_TENANT else record.tenant_id,
        risk_profile=record.request.get("risk_profile"),
        user_id=record.user_id,
        metadata=record.request.get("metadata") or None,
        user_agent=stored.get("user_agent"),
        files=tuple(_saved_files(database, record, path)) or None,
        output_schema=record.request.get("output_schema"),
        today=record.request.get("today"),
        history=tuple(Exchange(user=t.user_text, assistant=t.answered) for t in earlier.turns),
        expect=Expectations(
            status="awaiting_approval"
            if pause is not None
            else "awaiting_input"
            if asks
            else result.status,
            intent=result.intent.type if result.intent else None,
            grounding=result.grounding if pause is None else None,
            tools=tuple(dict.fromkeys(calls if pause is None else calls[: pause + 1])),
            cites=tuple(dict.fromkeys(files)) if pause is None else (),
        ),
    )


def _saved_files(database: Database, record: RunRecord, cases: Path) -> Iterator[str]:
    """Write the run's files beside the cases. Of a document, the run has kept only the text."""
    for number, file in enumerate(record.request.get("files", ()), 1):
        name = re.sub(r"[^\w.-]", "_", file["name"]).lstrip(".")[-80:]
        name += "" if "hash" in file or name.endswith(".txt") else ".txt"
        relative = f"{cases.stem}-files/{record.id}-{number}/{name}"
        with database.read() as connection:
            data = read_blob(connection, record.tenant_id, file.get("hash") or file["text_hash"])
        try:
            replace_file(cases.parent / relative, data or b"")
        except OSError as error:
            raise StorageError(f"Cannot write {error.filename}: {error.strerror}.") from None
        yield relative
