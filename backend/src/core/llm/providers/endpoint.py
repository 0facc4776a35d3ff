"""Send requests to one provider, with its address, key and concurrency limit."""

import asyncio
import json
import os
import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from ...config.catalog import Provider
from ...engine.loop import engine_loop, once
from ...errors import MissingKeyError, ModelAuthError, ModelError, ModelOutputError, UsageError
from ...util.retry import MAX_WAIT_SECONDS, RequestFailure, with_retries

if TYPE_CHECKING:
    from .pool import Pool

T = TypeVar("T")

_MAX_REASON_CHARACTERS = 600
_TOO_LONG = re.compile(
    r"context.(length|window|size)|prompt is too long|input token count|range of input length"
    r"|model token limit|prompt ?超长",
    re.IGNORECASE,
)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class EmptyReplyFailure(RequestFailure):
    """The request succeeded, but the model wrote neither text nor a tool call."""


def base_url(provider: Provider) -> str:
    return _getenv(provider.base_url_env) or provider.base_url or ""


def api_key(provider: Provider) -> str:
    return _getenv(provider.api_key_env)


class Endpoint:
    """One is made for each call, so that a changed key or address takes effect at once."""

    def __init__(self, provider: Provider, model_name: str) -> None:
        self._provider, self._model_name = provider, model_name
        self.base_url = base_url(provider)
        self._key = api_key(provider)
        variable = provider.api_key_env
        if not self._key and variable and provider.api_key_required:
            raise MissingKeyError(
                f"{model_name} needs a key. Set {variable}, or name another model."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise MissingKeyError(
                f"{variable} holds characters that no key has. Copy the key again."
            )

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Run `attempt`, which uses `post`, under the retry policy."""
        try:
            return await with_retries(self._model_name, attempt)
        except RequestFailure as failure:
            error = self._explain(failure)
        # Raised out here, so that the provider's own words are not kept as its context.
        raise error

    async def post(self, path: str, body: dict[str, Any], receive: Callable[[Any], None]) -> bool:
        """Send one request. See `Pool.post`."""
        provider = self._provider
        try:
            url, proxy = await once(_route, self.base_url, path)
        except ValueError as error:
            where = provider.base_url_env or "base_url in llm_catalog.yaml"
            raise UsageError(f"{self._model_name}: {error} Check {where}.") from None
        pool = await once(_load_pool)
        size = provider.max_concurrency
        async with engine_loop.shared((provider.name, size), lambda: asyncio.Semaphore(size)):
            data = _encode(body).encode(errors="replace")
            return await pool.post(url, proxy, self._headers(), data, receive)

    def _headers(self) -> dict[str, str]:
        if self._provider.protocol == "anthropic":
            key = {"x-api-key": self._key} if self._key else {}
            return {"anthropic-version": "2023-06-01", **key}
        return {"Authorization": f"Bearer {self._key}"} if self._key else {}

    def _explain(self, failure: RequestFailure) -> ModelError:
        who = f"{self._model_name} at {urlsplit(self.base_url).netloc}"
        if failure.status == 401:
            # The provider's words are left out, as they quote the key, whole or in part.
            variable = self._provider.api_key_env or "the variable that api_key_env names"
            what = "refused the key in" if self._key else "needs a key in"
            # DashScope, Moonshot and Zhipu have an address for each region, with its own keys.
            where = self._provider.base_url_env or "base_url in llm_catalog.yaml"
            return ModelAuthError(
                f"{who} {what} {variable} (HTTP 401). Set it to a valid key, or check {where}."
            )
        reason = str(failure).replace(self._key, "[key]") if self._key else str(failure)
        reason = " ".join(reason.split())[:_MAX_REASON_CHARACTERS].rstrip(".")
        after = f" after {failure.requests} requests" if failure.requests > 1 else ""
        text = f"{who} failed{after}: {reason}."
        if failure.status == 404:
            text += " Check the model's name and the base URL."
        if failure.status == 400 and _TOO_LONG.search(reason):
            text += " Send less, or check the model's context_tokens in llm_catalog.yaml."
        if failure.wait and failure.wait > MAX_WAIT_SECONDS:
            text += f" It asks for a wait of {failure.wait:.0f} s."
        return (ModelOutputError if isinstance(failure, EmptyReplyFailure) else ModelError)(text)


def _getenv(name: str | None) -> str:
    return os.environ.get(name, "").strip() if name else ""


def _load_pool() -> "Pool":
    from .pool import Pool

    return Pool()


def _route(base: str, path: str) -> tuple[str, str | None]:
    """Work out the URL and its proxy once. aiohttp would look the proxy up for every request."""
    from urllib.request import getproxies, proxy_bypass

    try:
        parts = urlsplit(base)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise ValueError("the base URL is not a valid address.") from None
    if not usable or "@" in parts.netloc:
        raise ValueError("the base URL must be like https://host/v1, with no password in it.")
    prefix = parts.path.rstrip("/")
    if path.startswith("/v1/"):
        prefix = prefix.removesuffix("/v1")
    url = parts._replace(path=prefix + path).geturl()
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or parts.hostname in _LOOPBACK or proxy_bypass(parts.netloc):
        return url, None
    if proxy.startswith("socks"):
        raise ValueError("SOCKS proxies are not supported. Set HTTPS_PROXY to an HTTP proxy.")
    return url, proxy if "://" in proxy else f"http://{proxy}"
