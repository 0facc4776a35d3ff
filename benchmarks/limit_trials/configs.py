"""Limits on configuration and the workbench's files."""

import json
from pathlib import Path

from core.agent.crewai import files
from core.agent.crewai.durable import entry_point
from core.agent.crewai.importers import crew_class
from core.agent.crewai.template_loader import load_crewai_template
from core.config import catalog, thought_templates, yaml_reader
from core.config.settings import load_settings
from core.scenarios import loader
from core.search.sources import listing
from core.workbench import cases, recording

from .inputs import (
    crew_of,
    loading,
    sparse,
    write,
)
from .registry import MB, limit


@limit("A YAML or JSON file", yaml_reader.MAX_BYTES, "larger than", far=1000)
def config_size(size):
    sparse("crewai/agents.yaml", size)
    return loading()


@limit("Nesting in such a file", yaml_reader.MAX_DEPTH, "nested deeper", far=20_000)
def config_depth(size):
    return loading(agents="[" * size + "]" * size)


@limit("Its values, with aliases expanded", yaml_reader.MAX_VALUES, "expands to", far=10**20)
def alias_values(size):
    levels = len(str(size)) - 2
    nested = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(levels))
    return loading(agents=f"a0: &a0 x\n{nested}b: [{f'*a{levels},' * (size // 10**levels)}]")


@limit("Its text, with aliases expanded", yaml_reader.MAX_EXPANDED_CHARACTERS, "expands", 5000)
def alias_text(size):
    return loading(agents=f"a: &a {'x' * MB}\nb: [{'*a,' * (size // MB)}]")


limit("Agents in a crew, and tasks", files.MAX_ENTRIES, "more than the limit")(crew_of)


@limit("Rounds of tool calls in a task", 1000, "max_iter: must be less")
def rounds(size):
    return crew_of(1, f"  max_iter: {size}\n")


@limit("Retries after a guardrail", 10, "guardrail_max_retries: must be less")
def retries(size):
    return loading(tasks=f"intent:\n  description: D\n  guardrail_max_retries: {size}")


@limit("A whole number in a catalog", catalog._MAX_INTEGER, "too large", far=10**20)
def catalog_number(size):
    write(catalog.LLM_CATALOG, f"providers: [{{name: p, max_concurrency: {size}}}]")
    return lambda: catalog.read_catalog_files(Path.cwd()).checked()


@limit("Scenario files", loader.MAX_FILES, "scenarios are read")
def scenario_files(size):
    for number in range(size):
        write(f"scenarios/{number}.yaml", f"id: s{number}")
    return lambda: str(loader.list_scenarios(Path.cwd()).errors[0])


@limit("A scenario's passages", 100, "top_k: must be less")
def scenario_passages(size):
    config = {"rag": {"enabled": True, "top_k": size}}
    return lambda: "\n".join(map(str, loader.validate_scenario(config).errors))


@limit("Examples of task types", thought_templates.MAX_EXAMPLES, "examples. Remove", far=9)
def examples(size):
    listed = ",".join(f"e{n}" for n in range(size))
    write(thought_templates.TEMPLATES_FILE, f"task_types: {{own: {{examples: [{listed}]}}}}")
    return lambda: thought_templates.load_thought_templates(Path.cwd())


@limit("Goes at each case", cases.MAX_REPEATS, "repeats: must be less")
def repeats(size):
    path = write("cases.yaml", f"repeats: {size}")
    return lambda: cases.read_cases(path)


@limit("A recording", recording.MAX_BYTES, "larger than", far=100)
def recorded(size):
    path = sparse("cases.recording.json", size)
    return lambda: recording.read_recording(path)


@limit("Sources", listing.MAX_SOURCES, "at most", far=5)
def source_count(size):
    listed = [{"name": f"s{n}", "type": "knowledge"} for n in range(size)]
    write(listing.SOURCES_FILE, json.dumps({"sources": listed}))
    return lambda: listing.read_sources(Path.cwd())


@limit("Its `.env`, under `exec`", entry_point.MAX_ENV_BYTES, "larger than", far=1000)
def env_size(size):
    write("main.py", "")
    sparse(".env", size)
    entry = entry_point.EntryPoint("main.py", Path.cwd())
    return lambda: entry_point.exec_runner(entry, load_settings(), output_to_stderr=False)


@limit("A CrewAI project's `crew.py`", crew_class.MAX_SOURCE_BYTES, "cannot be read as", far=100)
def crew_source(size):
    write("app/config/agents.yaml", "a: {role: R, goal: G, backstory: B}")
    write("app/config/tasks.yaml", "t: {description: D, expected_output: E, agent: a}")
    write("app/crew.py", "@CrewBase\nclass C: pass\n#".ljust(size, "x"))
    return lambda: " ".join(map(str, load_crewai_template(Path("app/config").absolute()).warnings))
