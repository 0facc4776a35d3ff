"""Each file of a config folder, with the model that checks it."""

from typing import Any

from ..agent.crewai.loading.shapes import AgentConfig, TaskConfig, WorkflowFile
from ..agent.crewai.loading.team_files import TeamAgent, TeamTask
from ..coding.rules import CommandWords, FileRules
from ..config.catalog import LLMCatalog, UserAgentCatalog
from ..config.wording import WordingFile
from ..knowledge.routing import Routing
from ..search.domain.policy import Policy
from ..thought.templates import ThoughtTemplates
from ..tools.allowlist import ToolsFile

FORMATS: dict[str, Any] = {
    "crewai/agents.yaml": dict[str, AgentConfig],
    "crewai/tasks.yaml": dict[str, TaskConfig],
    "crewai/workflow.yaml": WorkflowFile,
    "crewai/tools.yaml": ToolsFile,
    "database/llm_catalog.yaml": LLMCatalog,
    "database/user_agent_catalog.yaml": UserAgentCatalog,
    "knowledge/routing.yaml": Routing,
    "react/thought_templates.yaml": ThoughtTemplates,
    "runtime/wording.yaml": WordingFile,
    "search/agents.yaml": dict[str, TeamAgent],
    "search/tasks.yaml": dict[str, TeamTask],
    "search/policy.yaml": Policy,
    "coding/agents.yaml": dict[str, TeamAgent],
    "coding/tasks.yaml": dict[str, TeamTask],
    "coding/commands.yaml": CommandWords,
    "coding/project.yaml": FileRules,
    "coding/wording.yaml": WordingFile,
}
