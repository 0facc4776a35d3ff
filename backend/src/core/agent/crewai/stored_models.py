"""Each agent's model, as it is stored with a run."""

from collections.abc import Callable, Mapping
from typing import Any

from ...llm.chat import ChatModel


def stored_models(models: Mapping[str, ChatModel]) -> dict[str, Any]:
    return {
        agent: {"name": model.name, "context_tokens": model.context_tokens}
        for agent, model in models.items()
    }


def restored_models(
    stored: Mapping[str, Any], model_named: Callable[[str], ChatModel]
) -> dict[str, ChatModel]:
    """Prompts are cut to the context, so under another size the journal would not answer them."""

    def restored(name: str, context_tokens: int) -> ChatModel:
        model = model_named(name)
        return model if model.context_tokens == context_tokens else _Sized(model, context_tokens)

    return {agent: restored(**described) for agent, described in stored.items()}


class _Sized:
    def __init__(self, model: ChatModel, context_tokens: int) -> None:
        self.name, self.capabilities = model.name, model.capabilities
        self.price, self.complete = model.price, model.complete
        self.context_tokens = context_tokens
