"""Where a host can step in around an agent's model and tool calls."""

from collections.abc import Sequence
from typing import Any

Messages = Sequence[dict[str, Any]]


class CallHooks:
    """These do nothing. The CrewAI adapter's subclass runs the hooks that the host registered.

    Any of them may raise a `CrewyardError`, which fails the run.
    """

    holds_text = False
    """A hook may still change the answer, so none of it may be streamed."""

    def of_agent(self, name: str) -> "CallHooks":
        """The same hooks, for the calls of a coworker to which the task's agent delegates."""
        return self

    async def before_model(self, messages: Messages) -> Messages:
        """The messages to send. It is not called when the journal has the reply."""
        return messages

    async def after_model(self, step: str, messages: Messages, text: str) -> str:
        return text

    async def before_tool(
        self, step: str, tool: Any, arguments: dict[str, Any]
    ) -> dict[str, Any] | None:
        """The arguments to call the tool with, or None to block the call."""
        return arguments

    async def still_allows(self, tool: Any, arguments: dict[str, Any]) -> bool:
        """Whether a call that `before_tool` passed in an earlier attempt may run now."""
        return True

    async def after_tool(self, step: str, tool: Any, arguments: dict[str, Any], text: str) -> str:
        return text


NO_HOOKS = CallHooks()
