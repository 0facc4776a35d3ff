"""For testing a service that runs a crew."""

from typing import TYPE_CHECKING

from ._loader import exporter

if TYPE_CHECKING:
    from core.llm.scripted import ScriptedModel, call
    from core.tools.context import tool_context

__all__ = ["ScriptedModel", "call", "tool_context"]
__getattr__, __dir__ = exporter(
    __name__,
    {"ScriptedModel": "llm.scripted", "call": "llm.scripted", "tool_context": "tools.context"},
)
