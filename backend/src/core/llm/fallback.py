"""Several models tried in turn."""

import logging

from ..errors import ModelError, UsageError
from .chat import ChatModel, ModelReply, ModelRequest, OnText

_log = logging.getLogger("crewyard")


class FallbackChain:
    """Has the first model's name, size and price, and turns to the others when it fails."""

    def __init__(self, first: ChatModel, *others: ChatModel) -> None:
        self._first, self._others = first, others
        self.name = first.name
        self.capabilities = first.capabilities

    @property
    def context_tokens(self) -> int:
        return self._first.context_tokens

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return self._first.price(input_tokens, output_tokens)

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        try:
            return await self._first.complete(request, on_text)
        except ModelError as error:
            failures: list[Exception] = [error]
        for model in self._others:
            if request.tools and "tools" not in model.capabilities:
                failures.append(ModelError(f"{model.name} cannot call tools."))
                continue
            _log.warning("%s failed; trying %s", self.name, model.name)
            try:
                return await model.complete(request, on_text)
            except (ModelError, UsageError) as error:
                failures.append(error)
        raise type(failures[0])("\nFallback: ".join(map(str, failures)))
