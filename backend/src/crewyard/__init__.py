"""Run CrewAI crews inside your own service. Each name is imported when it is first used."""

from typing import TYPE_CHECKING

from ._loader import exporter

if TYPE_CHECKING:
    from core.agent.crewai.crew import Crew as Crew
    from core.agent.crewai.durable.runner import durable as durable
    from core.agent.crewai.durable.tool_calls import recorded as recorded
    from core.agent.crewai.factory import create_crew as create_crew
    from core.agent.crewai.result import Citation as Citation
    from core.agent.crewai.result import Doubt as Doubt
    from core.agent.crewai.result import RunResult as RunResult
    from core.agent.crewai.template_loader import CrewAITemplate as CrewAITemplate
    from core.agent.crewai.template_loader import load_crewai_template as load_crewai_template
    from core.coding.assistant import CodingAssistant as CodingAssistant
    from core.coding.state import CodingResult as CodingResult
    from core.config.initial.init_data import init_data as init_data
    from core.engine.budget import Budget as Budget
    from core.engine.budget import Usage as Usage
    from core.engine.events import Event as Event
    from core.errors import BudgetExceededError as BudgetExceededError
    from core.errors import ConfigError as ConfigError
    from core.errors import CrewyardError as CrewyardError
    from core.errors import GuardrailError as GuardrailError
    from core.errors import MissingExtraError as MissingExtraError
    from core.errors import MissingKeyError as MissingKeyError
    from core.errors import ModelAuthError as ModelAuthError
    from core.errors import ModelError as ModelError
    from core.errors import ModelOutputError as ModelOutputError
    from core.errors import OutcomeUnknownError as OutcomeUnknownError
    from core.errors import ProjectError as ProjectError
    from core.errors import RunCancelledError as RunCancelledError
    from core.errors import RunConflictError as RunConflictError
    from core.errors import RunNotFoundError as RunNotFoundError
    from core.errors import RunParkedError as RunParkedError
    from core.errors import RunTimeoutError as RunTimeoutError
    from core.errors import ScenarioNotFound as ScenarioNotFound
    from core.errors import StorageError as StorageError
    from core.errors import ToolError as ToolError
    from core.errors import ToolServerError as ToolServerError
    from core.errors import UsageError as UsageError
    from core.knowledge.store import Knowledge as Knowledge
    from core.llm.model import Model as Model
    from core.llm.types import ChatModel as ChatModel
    from core.llm.types import ModelReply as ModelReply
    from core.llm.types import ModelRequest as ModelRequest
    from core.llm.types import ToolRequest as ToolRequest
    from core.runtime.server.app import create_app as create_app
    from core.scenarios.loader import ScenarioConfig as ScenarioConfig
    from core.scenarios.loader import ValidationResult as ValidationResult
    from core.scenarios.loader import get_scenario as get_scenario
    from core.scenarios.loader import list_scenarios as list_scenarios
    from core.scenarios.loader import validate_scenario as validate_scenario
    from core.search.models import Shortlist as Shortlist
    from core.search.service import asearch as asearch
    from core.search.service import search as search
    from core.thought.result import Thought as Thought
    from core.thought.thinker import think as think
    from core.tools.context import RunContext as RunContext
    from core.tools.context import ask_user as ask_user
    from core.tools.context import run_context as run_context
    from core.tools.executor import ToolCall as ToolCall
    from core.tools.tool import tool as tool

_NAMES = {
    "agent.crewai.crew": "Crew",
    "agent.crewai.durable.runner": "durable",
    "agent.crewai.durable.tool_calls": "recorded",
    "agent.crewai.factory": "create_crew",
    "agent.crewai.result": "Citation Doubt RunResult",
    "agent.crewai.template_loader": "CrewAITemplate load_crewai_template",
    "coding.assistant": "CodingAssistant",
    "coding.state": "CodingResult",
    "config.initial.init_data": "init_data",
    "engine.budget": "Budget Usage",
    "engine.events": "Event",
    "errors": (
        "BudgetExceededError ConfigError CrewyardError GuardrailError MissingExtraError "
        "MissingKeyError ModelAuthError ModelError ModelOutputError RunCancelledError "
        "RunConflictError RunNotFoundError RunParkedError RunTimeoutError StorageError "
        "ToolError ToolServerError UsageError OutcomeUnknownError ScenarioNotFound ProjectError"
    ),
    "knowledge.store": "Knowledge",
    "llm.model": "Model",
    "llm.types": "ChatModel ModelReply ModelRequest ToolRequest",
    "runtime.server.app": "create_app",
    "scenarios.loader": (
        "ScenarioConfig ValidationResult get_scenario list_scenarios validate_scenario"
    ),
    "search.models": "Shortlist",
    "search.service": "search asearch",
    "thought.result": "Thought",
    "thought.thinker": "think",
    "tools.context": "RunContext ask_user run_context",
    "tools.executor": "ToolCall",
    "tools.tool": "tool",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}

__all__ = sorted(_MODULES)  # pyright: ignore[reportUnsupportedDunderAll]
__getattr__, __dir__ = exporter(__name__, _MODULES)
