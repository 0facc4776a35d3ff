"""Lay a scenario over a crew."""

from dataclasses import replace

from ...config.placeholders import literal
from ...errors import ConfigError
from ...scenarios.config import ScenarioConfig
from .resolved import ResolvedCrew
from .template import CrewAITemplate


# MERGED from agent.crewai.scenario: Lay a scenario over a crew.
def apply_scenario(template: CrewAITemplate, scenario: ScenarioConfig) -> CrewAITemplate:
    """Its agent takes the place of the execution step's. The organization step writes the reply,
    so it is held to the same instructions. A scenario's texts have no placeholders."""
    steps, given = template.workflow.steps, scenario.agent
    name = next((step.agent for step in steps if step.kind == "execution"), None)
    if name is None or not any(step.kind == "organization" for step in steps):
        message = "needs a crew with an execution step and an organization step."
        raise ConfigError([scenario.origin("agent").problem(message)])
    instructions = "\n".join(f"- {line}" for line in given.instructions)
    system_prompt = (given.system_prompt or "").strip()
    texts = {"role": given.role, "goal": given.goal, "backstory": instructions or given.goal}
    agent = template.agents[name].model_copy(
        update={
            **{field: literal(text) for field, text in texts.items()},
            "system_prompt": literal(system_prompt) or None,
            "tools": tuple(tool for tool in scenario.tools if tool in template.tools),
        }
    )
    origins = {
        f"agents.{name}.role": scenario.origin("agent", "role"),
        f"agents.{name}.goal": scenario.origin("agent", "goal"),
        f"agents.{name}.backstory": scenario.origin("agent", "instructions"),
        f"agents.{name}.system_prompt": scenario.origin("agent", "system_prompt"),
        f"agents.{name}.tools": scenario.origin("tools"),
        "workflow.rules": scenario.origin(
            "agent", "system_prompt" if system_prompt else "instructions"
        ),
        "workflow.output": scenario.origin("output", "type"),
    }
    changes = {"rules": system_prompt or instructions or None, "output": scenario.output.type}
    return replace(
        template,
        agents={**template.agents, name: agent},
        workflow=template.workflow.model_copy(update=changes),
        origins={**template.origins, **origins},
    )


def with_scenario(blueprint: ResolvedCrew, scenario: ScenarioConfig) -> ResolvedCrew:
    """The scenario's rules for a run. Its agent is in the blueprint's template already."""
    template = blueprint.template
    steps = (step for step in template.workflow.steps if step.kind == "execution")
    # A scenario is there to be tried, on the local model too.
    capable = "tools" in blueprint.models[next(steps).agent].capabilities
    return replace(
        blueprint,
        unusable_tools=[] if capable else [n for n in scenario.tools if n in blueprint.tools],
        scenario=scenario.id,
        top_k=scenario.rag.top_k,
        audited=scenario.audit.enabled,
        missing_tools=[name for name in scenario.tools if name not in template.tools],
    )
