"""`to_crewai`: the same agents and tasks as a plain `crewai.Crew`."""

from typing import Any

from crewai import Agent, Crew, Task
from crewai.tools import BaseTool
from crewai.utilities.pydantic_schema_utils import create_model_from_schema
from pydantic import PrivateAttr

from ....config.placeholders import fill, names_in
from ....engine.loop import engine_loop
from ....errors import ToolError
from ....tools.invoke import Invocation
from ....tools.tool import Tool
from ..request import RunOptions, make_request
from ..resolved import ResolvedCrew
from ..template import AGENT_TEXTS, TASK_TEXTS
from .llm import llm_for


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


def plain_crew(blueprint: ResolvedCrew) -> Crew:
    template = blueprint.template
    agents = {
        name: Agent(
            **template.agents[name].model_dump(
                include={*AGENT_TEXTS, "max_iter", "allow_delegation"}
            ),
            llm=llm_for(blueprint.models[name]),
            max_retry_limit=0,
        )
        for name in template.working_agents
    }
    tasks: dict[str, Task] = {}
    for step in template.workflow.steps:
        config = template.tasks[step.task]
        tasks[step.task] = Task(
            name=step.task,
            description=config.description,
            expected_output=config.expected_output or "",
            agent=agents[step.agent],
            context=[tasks[name] for name in template.context_of(step)],
            tools=[_plain_tool(tool) for tool in blueprint.tools_of(step)],
            async_execution=config.async_execution,
            markdown=config.markdown,
            guardrails=list(config.guardrail) if config.guardrail else None,
            guardrail_max_retries=config.guardrail_max_retries,
        )

    def fill_in(inputs: dict[str, Any] | None) -> None:
        """Returning no inputs keeps CrewAI from filling the texts a second time."""
        request = make_request(template, RunOptions(inputs=inputs))
        for name, agent in agents.items():
            for field in AGENT_TEXTS:
                setattr(agent, field, fill(getattr(template.agents[name], field), request.values))
        for name, task in tasks.items():
            config = template.tasks[name]
            for field in TASK_TEXTS:
                setattr(task, field, fill(getattr(config, field) or "", request.values))
            if request.message and "message" not in names_in(config.description):
                task.description += f"\n\n{template.wording.prompt('message')}\n{request.message}"

    crew = Crew(agents=list(agents.values()), tasks=list(tasks.values()), tracing=False)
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
