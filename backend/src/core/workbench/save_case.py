"""Keep a past run as an eval case."""

import re
from pathlib import Path

from ..agent.crewai.result import RunResult
from ..config.settings import DEFAULT_TENANT
from ..config.text import read_text, write_text
from ..config.yaml_reader import MAX_BYTES, parse_yaml
from ..db import run_reads
from ..db.database import Database
from ..engine.lifecycle import require_run
from ..errors import UsageError
from .cases import Case, Exchange, Expectations, as_list_item, read_cases


def save_case(database: Database, run_id: str, path: Path) -> Case:
    """Add it to the file, leaving every line that is there as it is."""
    case = _case_from(database, run_id)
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


def _case_from(database: Database, run_id: str) -> Case:
    with database.read() as connection:
        record = require_run(connection, run_id, None)
        entries = run_reads.read_entries(connection, run_id)
        tools = run_reads.read_config(connection, record.config_hash)["tools"]
    if record.result is None or record.status in ("failed", "cancelled", "running"):
        raise UsageError(f"Run {run_id} is {record.status}, so it has no result to expect.")
    result = RunResult.model_validate(record.result)
    calls = [call.name for call in result.tool_calls if call.status != "failed"]
    # An eval approves nothing, so it gets no further than the first call that needs approval.
    pause = next((i for i, name in enumerate(calls) if tools[name]["approval"] is True), None)
    files = (Path(citation.source_ref.split(":")[0]).name for citation in result.citations)
    history = next((entry.result for entry in entries if entry.kind == "history"), None)
    return Case(
        name=f"run {run_id}",
        message=record.request["message"] or None,
        inputs=record.request["inputs"],
        tenant=None if record.tenant_id == DEFAULT_TENANT else record.tenant_id,
        risk_profile=record.request["risk_profile"],
        history=tuple(
            Exchange(user=asked, assistant=said)
            for asked, said in history or record.request["history"] or ()
        ),
        expect=Expectations(
            status=result.status if pause is None else "awaiting_approval",
            intent=result.intent.type if result.intent else None,
            grounding=result.grounding if pause is None else None,
            tools=tuple(dict.fromkeys(calls if pause is None else calls[: pause + 1])),
            cites=tuple(dict.fromkeys(files)) if pause is None else (),
        ),
    )
