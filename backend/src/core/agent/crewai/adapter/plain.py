"""`to_crewai`: the same agents and tasks as a plain `crewai.Crew`."""

from typing import Any

from crewai import Agent, Crew, Task
from crewai.tools import BaseTool
from crewai.utilities.pydantic_schema_utils import create_model_from_schema
from pydantic import PrivateAttr

from ....config.placeholders import names_in
from ....engine.loop import engine_loop
from ....errors import ToolError
from ....tools.invoke import Invocation
from ....tools.tool import Tool
from ..request import RunOptions, make_request
from ..resolved import ResolvedCrew
from ..template import WorkflowStep
from .objects import build_crew, fill_texts


class _PlainTool(BaseTool):
    _tool: Tool = PrivateAttr()

    def _run(self, **arguments: Any) -> Any:
        tool = self._tool
        if tool.approval:
            return f"{tool.name} did not run: it needs approval, which only Crewyard's runs give."
        required = tool.parameters.get("required", ())
        given = {k: v for k, v in arguments.items() if v is not None or k in required}
        try:
            return engine_loop.wait(Invocation(tool.function).run(tool.check(given)))
        except ToolError as error:
            return str(error)
        except Exception as error:
            return f"{tool.name} failed with {type(error).__name__}."


def plain_crew(resolved: ResolvedCrew) -> Crew:
    template, names = resolved.template, resolved.template.working_agents

    def make_task(step: WorkflowStep, **fields: Any) -> Task:
        config = template.tasks[step.task]
        return Task(
            **fields,
            tools=[_plain_tool(tool) for tool in resolved.tools_of(step)],
            guardrails=list(config.guardrail) if config.guardrail else None,
            guardrail_max_retries=config.guardrail_max_retries,
        )

    def fill_in(inputs: dict[str, Any] | None) -> None:
        """Returning no inputs keeps CrewAI from filling the texts a second time."""
        request = make_request(template, RunOptions(inputs=inputs))
        fill_texts(crew, template, names, request.values)
        for step, task in zip(template.workflow.steps, crew.tasks, strict=True):
            if request.message and "message" not in names_in(template.tasks[step.task].description):
                task.description += f"\n\n{template.wording.prompt('message')}\n{request.message}"

    crew = build_crew(resolved, template.workflow.steps, names, Agent, make_task, Crew)
    crew.before_kickoff_callbacks.append(fill_in)
    return crew


def _plain_tool(tool: Tool) -> BaseTool:
    plain = _PlainTool(
        name=tool.wire_name,
        description=tool.declaration["description"],
        args_schema=create_model_from_schema(tool.parameters),
    )
    plain._tool = tool
    return plain
