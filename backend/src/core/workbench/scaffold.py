"""`crewyard init`: a config folder to edit, with JSON Schemas for the editor."""

import json
import shutil
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from ..agent.crewai.importers.json_project import find_json_crew
from ..config.folder import STATIC_ROOT, find_yaml
from ..errors import UsageError
from ..scenarios.loader import ScenarioConfig
from ..search.sources.listing import SOURCES_FILE
from ..util.text import replace_file
from .cases import CasesFile
from .check import FORMATS

_SAMPLES = "scenarios/samples"
_PRESETS = STATIC_ROOT.with_name("presets")


class Scaffold(BaseModel):
    folder: str
    created: list[str] = []
    kept: list[str] = []


def scaffold(folder: Path, preset: str | None = None) -> Scaffold:
    """YAML that is there already is never touched. The schemas are always written afresh."""
    if find_yaml(folder / "agents.yaml") or find_json_crew(folder):
        raise UsageError(
            f'"{folder}" already holds a crew, which a new crewai folder in it would hide. '
            "Name another folder."
        )
    report, replaced = Scaffold(folder=str(folder)), _preset_files(folder, preset)
    try:
        _write_schema(folder, "cases", CasesFile)
        for relative, shape in FORMATS.items():
            name = relative.removesuffix(".yaml").replace("/", "-")
            source = replaced.get(relative, STATIC_ROOT / relative)
            _copy(source, folder / relative, _write_schema(folder, name, shape), report)
        if (sources := folder / SOURCES_FILE).exists():
            report.kept.append(str(sources))
        else:
            replace_file(sources, (STATIC_ROOT / SOURCES_FILE).read_bytes())
            report.created.append(str(sources))
        schema = _write_schema(folder, "scenario", ScenarioConfig)
        # Only once, so that a scenario that was deleted stays deleted.
        if not (folder / "scenarios").exists():
            _copy_scenarios(folder, schema, report)
    except OSError as error:
        raise UsageError(f"Cannot write {folder}: {error.strerror}.") from None
    return report


def _copy_scenarios(folder: Path, schema: str, report: Scaffold) -> None:
    """All or none, since a later `init` adds nothing to them."""
    try:
        for path in sorted((STATIC_ROOT / "scenarios").glob("*.yaml")):
            _copy(path, folder / "scenarios" / path.name, schema, report)
        for path in filter(Path.is_file, (STATIC_ROOT / _SAMPLES).rglob("*")):
            replace_file(folder / path.relative_to(STATIC_ROOT), path.read_bytes())
    except BaseException:
        shutil.rmtree(folder / "scenarios", ignore_errors=True)
        raise


def _preset_files(folder: Path, preset: str | None) -> dict[str, Path]:
    """A preset's files fit only each other, so none may be there already in another form."""
    found = (_PRESETS / preset).glob("*.yaml") if preset else ()
    files = {f"crewai/{path.name}": path for path in found}
    if taken := next(filter(None, (find_yaml(folder / name) for name in sorted(files))), None):
        raise UsageError(f'"{taken}" is there already. Name another folder for the preset.')
    return files


def _copy(source: Path, path: Path, schema: str, report: Scaffold) -> None:
    if found := find_yaml(path):
        report.kept.append(str(found))
        return
    text = source.read_text(encoding="utf-8")
    replace_file(path, f"# yaml-language-server: $schema=../{schema}\n{text}".encode())
    report.created.append(str(path))


def _write_schema(folder: Path, name: str, shape: Any) -> str:
    relative = f"schemas/{name}.schema.json"
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema |= TypeAdapter(shape).json_schema()
    replace_file(
        folder / relative, f"{json.dumps(schema, indent=2, ensure_ascii=False)}\n".encode()
    )
    return relative
