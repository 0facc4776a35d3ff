"""Turn past runs into eval cases, and add them to a file."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from ..agent.crewai.conversation import Conversation
from ..agent.crewai.durable.tool_calls import tool_key
from ..agent.crewai.result import RunResult
from ..config.settings import DEFAULT_TENANT
from ..config.wording import packaged_wording
from ..config.yaml_reader import MAX_BYTES, parse_yaml
from ..db import runs
from ..db.blobs import read_blob
from ..db.database import Database
from ..db.feedback import Feedback, read_feedback
from ..db.records import ANSWERED, PAUSED, Entry, RunRecord
from ..engine.lifecycle import require_run
from ..errors import StorageError, UsageError
from ..knowledge.results import short_ref
from ..thought.task_types import clip_middle
from ..util.text import read_text, replace_file, write_text
from .cases import Case, Exchange, read_cases
from .expectations import Expectations
from .replay import workbench_prompt
from .selection import RunFilter

_QUOTED_CHARS = 1500


def save_case(database: Database, run_id: str, path: Path) -> Case:
    """Add it to the file, leaving every line that is there as it is."""
    if run_id in _runs_in(path):
        raise UsageError(f'{path} already has the case "run {run_id}".')
    case = _case_from(database, run_id, path)
    _append(path, [case], {})
    return case


def save_rated(database: Database, chosen: RunFilter, path: Path) -> tuple[list[Case], int]:
    """Add the badly rated runs that the file lacks. A file has one scenario and one collection, so
    this also gives the number of runs that were passed over for having others."""
    chosen = replace(chosen, rating="bad", statuses=(*ANSWERED, *PAUSED, "failed"))
    known = _runs_in(path)
    with database.read() as connection:
        found = [run for run in chosen.find(connection, "crew", len(known)) if run.id not in known]
        set_ups = {
            key: _set_up(runs.read_config(connection, key))
            for key in {run.config_hash for run in found}
        }
    if not found:
        return [], 0
    wanted = set_ups[found[0].config_hash]
    if path.exists():
        file = read_cases(path)[0]
        wanted = {"scenario": file.scenario} | (
            {} if file.docs else {"collection": file.collection}
        )
    fitting = [run for run in found if wanted.items() <= set_ups[run.config_hash].items()]
    cases = [_case_from(database, run.id, path) for run in reversed(fitting[: chosen.last])]
    _append(path, cases, {key: value for key, value in wanted.items() if value})
    return cases, len(found) - len(fitting)


def _set_up(stored: dict) -> dict[str, str | None]:
    scenario, knowledge = stored.get("scenario"), stored.get("knowledge")
    is_here = knowledge and not (scenario or knowledge["elsewhere"])
    return {
        "scenario": scenario,
        "collection": knowledge["collection"] if knowledge and is_here else None,
    }


def _runs_in(path: Path) -> set[str]:
    cases = read_cases(path)[0].cases if path.exists() else ()
    return {case.run or case.name.removeprefix("run ") for case in cases}


def _append(path: Path, cases: Sequence[Case], top: dict[str, str]) -> None:
    """`top` is for a new file."""
    if not cases:
        return None
    if not path.exists():
        head = yaml.safe_dump(top, allow_unicode=True) if top else ""
        return _write(path, f"{head}cases:\n{_as_list_items(cases, 2)}")
    document = read_cases(path)[1]
    lines = read_text(path, MAX_BYTES).rstrip("\n").split("\n")
    start = document.line(("cases",))
    end = min(
        (n - 1 for key, n in document.lines.items() if len(key) == 1 and n > start),
        default=len(lines),
    )
    dash = next(filter(None, (re.match(r" *(?=-)", line) for line in lines[start:end])), None)
    items = _as_list_items(cases, len(dash[0]) if dash else 2)
    text = "\n".join(lines[:end]) + "\n" + items + "".join(f"{line}\n" for line in lines[end:])
    if parse_yaml(text, str(path)).problems:
        raise UsageError(f'The cases in {path} are not a list of "- " lines. Add this:\n{items}')
    return _write(path, text.replace("\n", "\r\n") if b"\r" in path.read_bytes() else text)


def _write(path: Path, text: str) -> None:
    if len(text.encode()) > MAX_BYTES:
        limit = f"the limit of {MAX_BYTES >> 20} MB"
        raise UsageError(f"{path} would grow past {limit}. Name another file, or fewer runs.")
    write_text(path, text)


def _as_list_items(cases: Sequence[Case], indent: int) -> str:
    items = [case.model_dump(mode="json", exclude_defaults=True) for case in cases]
    for item in (item for item in items if item.get("output_schema")):
        item["output_schema"] = json.loads(item["output_schema"])
    text = yaml.safe_dump(items, allow_unicode=True, sort_keys=False, width=100)
    return "".join(" " * indent + line + "\n" for line in text.rstrip("\n").split("\n"))


def _case_from(database: Database, run_id: str, path: Path) -> Case:
    with database.read() as connection:
        (record,) = runs.as_shown(connection, [require_run(connection, run_id, None)])
        entries = runs.read_entries(connection, run_id)
        stored = runs.read_config(connection, record.config_hash)
        rated = read_feedback(connection, [run_id]).get(run_id)
    if rated and rated.rating == "bad":
        expect = _something_better(record, rated)
    elif record.result is None or record.status not in (*ANSWERED, *PAUSED):
        raise UsageError(f"Run {run_id} is {record.status}, so it has no result to expect.")
    else:
        expect = _the_same(RunResult.model_validate(record.result), stored, entries)
    inputs = record.request["inputs"]
    history = next((entry.result for entry in entries if entry.kind == "history"), None)
    earlier = Conversation(history or record.request.get("history") or (), packaged_wording())
    return Case(
        name=f"run {run_id}",
        run=run_id,
        message=record.request["message"] or None,
        inputs={name: value for name, value in inputs.items() if isinstance(value, str)},
        json_inputs={n: v for n, v in inputs.items() if not isinstance(v, str)} or None,
        tenant=None if record.tenant_id == DEFAULT_TENANT else record.tenant_id,
        risk_profile=record.request.get("risk_profile"),
        context=record.request.get("context"),
        user_id=record.user_id,
        metadata=record.request.get("metadata") or None,
        user_agent=stored.get("user_agent"),
        files=tuple(_saved_files(database, record, path)) or None,
        output_schema=record.request.get("output_schema"),
        today=record.request.get("today"),
        history=tuple(Exchange(user=t.user_text, assistant=t.answered) for t in earlier.turns),
        expect=expect,
    )


def _something_better(record: RunRecord, rated: Feedback) -> Expectations:
    """Nothing that a badly rated run did is known to be right."""
    if record.status == "failed" or not record.result:
        return Expectations(status="completed")
    said = {"response": record.result["response"], "comment": rated.comment or ""}
    quoted = {
        k: json.dumps(clip_middle(v, _QUOTED_CHARS), ensure_ascii=False) for k, v in said.items()
    }
    return Expectations(
        rubric=workbench_prompt("mends_complaint" if rated.comment else "beats_earlier", **quoted)
    )


def _the_same(result: RunResult, stored: dict, entries: Sequence[Entry]) -> Expectations:
    calls = [call.name for call in result.tool_calls if call.status != "failed"]
    # An eval approves nothing, so it gets no further than the first call that needs approval.
    guarded = stored.get("approval") or [
        name for name, tool in stored.get("tools", {}).items() if tool["approval"] is True
    ]
    keys = set(map(tool_key, guarded))
    pause = next((i for i, name in enumerate(calls) if tool_key(name) in keys), None)
    asks = any(entry.kind == "input" or "answers" in entry.from_people for entry in entries)
    files = (re.split("[:#]", short_ref(citation.source_ref))[0] for citation in result.citations)
    status = "awaiting_input" if asks else result.status
    return Expectations(
        status=status if pause is None else "awaiting_approval",
        intent=result.intent.type if result.intent else None,
        grounding=result.grounding if pause is None else None,
        tools=tuple(dict.fromkeys(calls if pause is None else calls[: pause + 1])),
        cites=tuple(dict.fromkeys(files)) if pause is None else (),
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
