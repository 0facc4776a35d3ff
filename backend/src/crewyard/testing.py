"""A scripted model, for testing a service that runs a crew."""

from typing import TYPE_CHECKING

from ._loader import exporter

if TYPE_CHECKING:
    from core.llm.scripted import ScriptedModel, call

__all__ = ["ScriptedModel", "call"]
__getattr__, __dir__ = exporter(__name__, dict.fromkeys(__all__, "llm.scripted"))
