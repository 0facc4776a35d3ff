"""Every error that Crewyard raises on purpose."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar


class CrewyardError(Exception):
    """The root. `code` is stable; `run_id` is set once a run has begun."""

    code: ClassVar[str] = "error"
    run_id: str | None = None


class UsageError(CrewyardError):
    """The caller asked for something that cannot be done."""

    code = "usage"


@dataclass(frozen=True, slots=True)
class Problem:
    """One fault in a file. The message ends with the likely fix."""

    file: str
    line: int
    field: str
    message: str

    def __str__(self) -> str:
        field = f"{self.field}: " if self.field else ""
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {field}{self.message}"


class ConfigError(UsageError):
    """Files with faults, all of them listed in `problems`."""

    code = "config"

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class MissingExtraError(UsageError):
    """An optional dependency is not installed."""

    code = "missing_extra"

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(feature, extra)

    def __str__(self) -> str:
        feature, extra = self.args
        return (
            f'{feature} needs the "{extra}" extra. '
            f'Install it from your clone of Crewyard: pip install "path/to/clone[{extra}]"'
        )


class MissingKeyError(UsageError):
    """The provider's key is not set, which is the operator's fault and not the request's."""

    code = "missing_key"


class ScenarioNotFound(UsageError):
    """No valid scenario has this id."""

    code = "scenario_not_found"


class RunNotFoundError(UsageError):
    """No such run for this tenant."""

    code = "run_not_found"


class RunConflictError(CrewyardError):
    """The run is not in a state that allows this, or another process has it."""

    code = "run_conflict"


class StorageError(CrewyardError):
    """The database or the home folder cannot be used."""

    code = "storage"


class ModelError(CrewyardError):
    """A model gave no usable answer, after every retry and fallback."""

    code = "model"


class ModelAuthError(ModelError):
    """The provider refused the key."""

    code = "model_auth"


class ModelOutputError(ModelError):
    """The answer was cut short, or did not have the required shape."""

    code = "model_output"


class RunTimeoutError(CrewyardError, TimeoutError):
    """The run passed its deadline."""

    code = "timeout"


class RunCancelledError(CrewyardError):
    """The run was cancelled."""

    code = "cancelled"


class RunParkedError(CrewyardError):
    """Workers kept dying on the run, so none takes it until it is resumed."""

    code = "parked"


class BudgetExceededError(CrewyardError):
    """The run, or its tenant for today, has used up a budget."""

    code = "budget_exceeded"


class GuardrailError(CrewyardError):
    """A guardrail blocked the run or failed, or an output still broke one after the retries."""

    code = "guardrail"


class ProjectError(CrewyardError):
    """A CrewAI project's own code raised. `__cause__` is its exception."""

    code = "project"


class ToolServerError(CrewyardError):
    """An MCP server could not be reached."""

    code = "tool_server"


def error_of(code: str, message: str) -> CrewyardError:
    """The error that a run ended with, in a process that has only its record."""
    kinds = [CrewyardError]
    for kind in kinds:
        kinds += kind.__subclasses__()
    kind = next((kind for kind in kinds if kind.code == code), None)
    if kind is None:
        return CrewyardError(f"The run failed with {message}. The log of its worker says where.")
    if "__init__" in vars(kind):
        kind = UsageError  # its own arguments were not stored
    return kind(message)


class ToolError(Exception):
    """Raise this in a tool to show the model a message. Other exceptions' messages are withheld."""


class OutcomeUnknownError(ToolError):
    """Raise this in a tool whose call may have taken effect, so that it is not made twice."""
