"""Check what a crew's files say about each other, and work out the steps."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast, get_args

from ...config.schema import suggest
from ...config.yaml_reader import Key
from .files import PACKAGED, CrewFiles
from .importers.stock import KEPT_BY_EXEC
from .schema import (
    AgentConfig,
    CrewAICrewKeys,
    IntentType,
    StepConfig,
    StepKind,
    TaskConfig,
    WorkflowFile,
    leaves_folder,
)
from .template import MANAGER, WorkflowStep

# Enough of a word to match "analyst" with "analysis".
_STEM_LETTERS = 5
_NAME_WEIGHT = 3
_BUILT_IN_INTENTS: tuple[str, ...] = get_args(IntentType)


def resolve_steps(files: CrewFiles) -> list[WorkflowStep]:
    """Faults go to each document's problems. They are looked for even in entries that failed
    their own checks, so that one pass reports everything."""
    _check_task_references(files)
    _check_tools(files)
    if files.workflow is None or not files.tasks:
        return []
    document, steps = files.documents["workflow"], []
    listed = files.workflow.steps or tuple(StepConfig(task=name) for name in files.tasks)
    own = [name for name in files.workflow.intents if name not in _BUILT_IN_INTENTS]
    for index, config in enumerate(listed):
        at: Key = ("steps", index)
        if config.task not in files.tasks:
            fix = suggest(config.task, files.tasks)
            document.report((*at, "task"), f'no task "{config.task}" in tasks.yaml.{fix}')
        elif any(step.task == config.task for step in steps):
            document.report((*at, "task"), f'"{config.task}" is listed twice. Remove one.')
        else:
            step, knows_intent = _step(files, config, at), any(s.kind == "intent" for s in steps)
            if config.when and not knows_intent and len(steps) == index:
                document.report((*at, "when"), "needs a step of kind intent before it.")
            if step.kind == "execution" and knows_intent and not files.workflow.steps:
                step = step.model_copy(update={"intents": ("question", "action", *own)})
            steps.append(step)
    _check_order(files, steps)
    _check_intents(files, files.workflow, steps)
    if isinstance(files.workflow, CrewAICrewKeys):
        _check_for_crewai(files, files.workflow, steps)
    return steps


def _step(files: CrewFiles, config: StepConfig, at: Key) -> WorkflowStep:
    named_for_a_kind = not files.stock and config.task in get_args(StepKind)
    return WorkflowStep(
        task=config.task,
        agent=_agent_for(files, config, at),
        kind=config.kind or cast(StepKind, config.task if named_for_a_kind else "plain"),
        intents=config.when.intent if config.when else None,
    )


def _agent_for(files: CrewFiles, config: StepConfig, at: Key) -> str:
    tasks = files.documents["tasks"]
    own = _raw(files, "tasks", config.task).get("agent")
    if not files.agents or (files.tasks[config.task] is None and not own):
        return ""
    if named := config.agent or (own and str(own).strip()):
        if named not in files.agents:
            document, key = (files.documents["workflow"], at) if config.agent else (tasks, ())
            message = f'no agent "{named}".{suggest(named, files.agents)}'
            document.report((*(key or (config.task,)), "agent"), message)
        return named
    if config.task in files.agents:
        return config.task
    if getattr(files.workflow, "process", None) == "hierarchical":
        return getattr(files.workflow, "manager_agent", None) or MANAGER
    if not files.stock:
        fix = f'Add "agent: NAME".{suggest(config.task, files.agents)}'
        tasks.report((config.task,), f"has no agent. {fix}")
        return ""
    if None in (*files.agents.values(), *files.tasks.values()):
        return ""
    agent, how = _guess_agent(
        config.task,
        cast(dict[str, TaskConfig], files.tasks),
        cast(dict[str, AgentConfig], files.agents),
    )
    message = (
        f'names no agent, so it goes to "{agent}" ({how}). To choose, list the tasks under '
        f'"steps:" in workflow.yaml beside this file: "- {{task: {config.task}, agent: NAME}}".'
    )
    files.warnings.append(tasks.problem((config.task,), message))
    return agent


def _check_task_references(files: CrewFiles) -> None:
    document = files.documents["tasks"]
    for name in files.tasks:
        for key, other in _listed(files, "tasks", name, "context"):
            if other not in files.tasks:
                document.report(key, f'no task "{other}".{suggest(other, files.tasks)}')
        raw = _raw(files, "tasks", name)
        if "description" in raw and not raw.get("expected_output"):
            message = "is missing or empty. Say what a good output looks like."
            found = files.warnings if files.stock else document.problems
            found.append(document.problem((name, "expected_output"), message))
        path = raw.get("output_file")
        if isinstance(path, str) and leaves_folder(path):
            message = "must stay inside the output folder. Write a relative path with no '..'."
            document.report((name, "output_file"), message)


def _check_tools(files: CrewFiles) -> None:
    if files.tools is None:
        return
    allowed, servers = files.tools.tools or {}, files.tools.mcp_servers or {}
    for name, entry in allowed.items():
        if entry and entry.mcp and entry.mcp not in servers:
            message = f'no server "{entry.mcp}" under mcp_servers.{suggest(entry.mcp, servers)}'
            files.documents["tools"].report(("tools", name, "mcp"), message)
    named = set[str]()
    for file, owners in (("agents", files.agents), ("tasks", files.tasks)):
        document = files.documents[file]
        for key, name in (
            item for owner in owners for item in _listed(files, file, owner, "tools")
        ):
            named.add(name)
            if name in allowed:
                continue
            if files.stock:
                files.warnings.append(document.problem(key, left_out_message(name)))
            else:
                document.report(key, not_allowed_message(name, list(allowed)))
    document = files.documents["tools"]
    if files.stock and Path(document.file).parent != PACKAGED:
        for name, entry in allowed.items():
            if name not in named and entry and (entry.python or entry.builtin or entry.mcp):
                message = "is not used, as no agent or task has it in its tools. Add it to one."
                files.warnings.append(document.problem(("tools", name), message))


def left_out_message(name: str) -> str:
    return (
        f'the tool "{name}" lives in the project\'s Python, and is left out unless it is passed to '
        f'create_crew(tools=...), or listed in tools.yaml as {name}: {{python: "module:{name}"}}.'
        f"{KEPT_BY_EXEC}"
    )


def not_allowed_message(name: str, allowed: list[str]) -> str:
    return f'the tool "{name}" is not in tools.yaml. List it there.{suggest(name, allowed)}'


def _check_order(files: CrewFiles, steps: list[WorkflowStep]) -> None:
    tasks, workflow = files.documents["tasks"], files.documents["workflow"]
    order = [step.task for step in steps]
    alongside: list[str] = []
    for index, step in enumerate(steps):
        task = files.tasks[step.task]
        for key, other in _listed(files, "tasks", step.task, "context"):
            if other in files.tasks and other not in order[:index]:
                tasks.report(key, f'"{other}" does not run before this task. Move it earlier.')
            elif other in alongside and task and task.async_execution:
                message = f'"{other}" runs alongside this task. Make one of them not async.'
                tasks.report(key, message)
        alongside = [*alongside, step.task] if task and task.async_execution else []
        if task and task.async_execution and (step.kind == "intent" or step.intents):
            message = 'cannot be true for the intent step, or for a step with "when". Remove it.'
            tasks.report((step.task, "async_execution"), message)
        if task and task.output_schema and step.kind == "intent":
            tasks.report((step.task, "output_schema"), "the intent step has a shape of its own.")
        if task and task.tools and not step.uses_tools:
            tasks.report((step.task, "tools"), f"a step of kind {step.kind} calls no tools.")
    for name, agent in files.agents.items():
        own = [step for step in steps if step.agent == name]
        if agent and agent.tools and own and not any(step.uses_tools for step in own):
            message = "are never used: steps of kind intent and organization call no tools."
            files.warnings.append(files.documents["agents"].problem((name, "tools"), message))
    for name in files.tasks:
        if name not in order:
            message = f'never runs. Add "- task: {name}" to the steps in workflow.yaml.'
            files.warnings.append(tasks.problem((name,), message))
    answer = files.workflow and files.workflow.answer
    if answer and answer not in order:
        workflow.report(("answer",), f'no step runs a task "{answer}".{suggest(answer, order)}')


def _check_intents(files: CrewFiles, workflow: WorkflowFile, steps: list[WorkflowStep]) -> None:
    document, declared = files.documents["workflow"], workflow.intents
    known = list(dict.fromkeys((*_BUILT_IN_INTENTS, *declared)))
    for index, config in enumerate(workflow.steps):
        for name in (n for n in (config.when.intent if config.when else ()) if n not in known):
            fix = suggest(name, known)
            document.report(("steps", index, "when", "intent"), f'cannot be "{name}".{fix}')
    if declared and not any(step.kind == "intent" for step in steps):
        document.report(("intents",), "need a step of kind intent.")
    for name, intent in declared.items():
        at, same = ("intents", name), next(n for n in known if n.lower() == name.lower())
        if same != name:
            document.report(at, f'differs from "{same}" only by its capitals. Rename it.')
        elif name not in _BUILT_IN_INTENTS and not intent.description:
            document.report(at, 'has no description. Add "description: ...".')
        elif name not in _BUILT_IN_INTENTS and not any(
            step.uses_tools and name in (step.intents or [name]) for step in steps
        ):
            message = f'no step works on it. Add it to a step\'s "when: {{intent: [{name}]}}".'
            files.warnings.append(document.problem(at, message))
    if workflow.skip_intent_above and not any(intent.examples for intent in declared.values()):
        document.report(("skip_intent_above",), 'needs intents that have "examples".')
    elif workflow.skip_intent_above and workflow.executor == "crewai":
        document.report(("skip_intent_above",), "has no effect on CrewAI's executor. Remove it.")


def _check_for_crewai(files: CrewFiles, crew: CrewAICrewKeys, steps: list[WorkflowStep]) -> None:
    agents, tasks, workflow = (files.documents[name] for name in ("agents", "tasks", "workflow"))
    managed = crew.process == "hierarchical"
    needs = {
        "manager_agent": (managed, "process: hierarchical"),
        "manager_llm": (managed, "process: hierarchical"),
        "planning_llm": (crew.planning, "planning: true"),
    }
    for key, (is_met, needed) in needs.items():
        if getattr(crew, key) and not is_met:
            workflow.report((key,), f'has no effect without "{needed}".')
    if (manager := crew.manager_agent) and manager not in files.agents:
        fix = suggest(manager, files.agents)
        workflow.report(("manager_agent",), f'no agent "{manager}".{fix}')
    elif manager and _raw(files, "agents", manager).get("tools"):
        agents.report((manager, "tools"), "a manager has no tools. Give them to another agent.")
    if manager and crew.manager_llm:
        workflow.report(("manager_llm",), f'set the llm of "{manager}" in agents.yaml instead.')
    for name, agent in files.agents.items():
        if agent and agent.system_prompt:
            message = "is not taken by CrewAI's executor. Use the backstory, or system_template."
            agents.report((name, "system_prompt"), message)
    last = [task and task.async_execution for task in (files.tasks[s.task] for s in steps[-2:])]
    if last == [True, True]:
        message = "CrewAI's executor lets a crew end with one async task at most."
        tasks.report((steps[-1].task, "async_execution"), message)


def _raw(files: CrewFiles, file: str, name: str) -> dict[str, Any]:
    value = files.documents[file].data[name]
    return value if isinstance(value, dict) else {}


def _listed(files: CrewFiles, file: str, name: str, field: str) -> Iterator[tuple[Key, str]]:
    values = _raw(files, file, name).get(field)
    for index, value in enumerate(values if isinstance(values, list) else ()):
        if isinstance(value, str | int):
            yield (name, field, index), str(value).strip()


def _guess_agent(
    task: str, tasks: Mapping[str, TaskConfig], agents: Mapping[str, AgentConfig]
) -> tuple[str, str]:
    """The agent for a task that a CrewAI project assigned in Python, and how it was chosen."""
    names = list(agents)
    if len(names) == 1:
        return names[0], "the only agent"
    if len(names) == len(tasks):
        return names[list(tasks).index(task)], "paired by order"
    wanted = _words(task, tasks[task].description)
    offered = {name: _words(f"{name} {agent.role}", agent.goal) for name, agent in agents.items()}
    holders = Counter(word for words in offered.values() for word in words)

    def fit(name: str) -> float:
        words = offered[name]
        shared = sum(wanted[w] * words[w] * math.log(len(names) / holders[w]) for w in words)
        return shared / math.sqrt(words.total() or 1)

    return max(names, key=fit), "a guess from their wording, as the counts differ"


def _words(name: str, text: str) -> Counter[str]:
    def stems(source: str) -> set[str]:
        found = re.findall(r"[a-z]{4,}|[\u3400-\u9fff]", source.lower())
        return {word[:_STEM_LETTERS] for word in found} - {"task", "agent"}

    return Counter(dict.fromkeys(stems(text), 1) | dict.fromkeys(stems(name), _NAME_WEIGHT))
