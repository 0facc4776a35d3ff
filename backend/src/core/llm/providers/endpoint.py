"""Send requests to one provider, with its address, key and concurrency limit."""

import asyncio
import json
import os
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from ...config.catalog import Provider
from ...config.model_settings import VARIABLE_IN_HEADER, checked_headers
from ...engine.loop import engine_loop, in_pool, once
from ...errors import MissingKeyError, ModelAuthError, ModelError, ModelOutputError, UsageError
from ...util.network import ProxySettingError, Route, route_to
from ...util.recent import Recent
from ...util.retry import MAX_WAIT_SECONDS, RequestFailure, with_retries
from ..model import Model
from . import breaker, clouds

if TYPE_CHECKING:
    from .pool import Pool

T = TypeVar("T")

_MAX_REASON_CHARACTERS = 600
_BREAKER_POLL_SECONDS = 0.1
_TOO_LONG = re.compile(
    r"context.(length|window|size)|prompt is too long|input token count|range of input length"
    r"|model token limit|prompt ?超长",
    re.IGNORECASE,
)
# Other names for the catalog's variables, which CrewAI projects and the makers' own clients use.
_OTHER_NAMES = {
    "OPENAI_BASE_URL": ("OPENAI_API_BASE",),
    "ANTHROPIC_BASE_URL": ("ANTHROPIC_API_BASE",),
    "GEMINI_API_KEY": ("GOOGLE_API_KEY",),
    "AZURE_OPENAI_API_KEY": ("AZURE_API_KEY",),
    "AZURE_OPENAI_ENDPOINT": ("AZURE_ENDPOINT", "AZURE_API_BASE"),
    "OLLAMA_BASE_URL": ("OLLAMA_API_BASE", "OLLAMA_HOST"),
    "VLLM_BASE_URL": ("HOSTED_VLLM_API_BASE",),
    "VLLM_API_KEY": ("HOSTED_VLLM_API_KEY",),
}
_OPENAIS_HOSTS = re.compile(
    r"(^|\.)(api\.openai\.com|(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn))$"
)
_MAKERS_HOSTS = re.compile(
    r"(^|\.)(anthropic\.com|generativelanguage\.googleapis\.com|deepseek\.com|moonshot\.(ai|cn)"
    r"|bigmodel\.cn|z\.ai|aliyuncs\.com|mistral\.ai|x\.ai|openai\.com)$"
)
_BEDROCKS_GPT = re.compile(r"openai\.gpt-\d")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class EmptyReplyFailure(RequestFailure):
    """The request succeeded, but the model wrote neither text nor a tool call."""


def base_url(provider: Provider) -> str:
    variable, url = _found(provider.base_url_env)
    if variable in _OTHER_NAMES["OLLAMA_BASE_URL"]:  # such as 0.0.0.0, or host:11434
        host = url.replace("0.0.0.0", "localhost").rstrip("/").removesuffix("/v1")
        host = host if "://" in host else f"http://{host}{'' if ':' in host else ':11434'}"
        return f"{host}/v1"
    default = clouds.default_address(provider.cloud) if provider.cloud else ""
    return url or provider.base_url or default


def api_key(provider: Provider) -> str:
    return _found(provider.api_key_env)[1]


class Endpoint:
    """One is made for each call, so that a changed key or address takes effect at once."""

    def __init__(
        self,
        provider: Provider,
        model_name: str,
        own: Model | None = None,
        catalogs_headers: Mapping[str, str] | None = None,
        agents_headers: Mapping[str, str] | None = None,
    ) -> None:
        """An address in `own` may be a tenant's, so it gets no key or header of the catalog's."""
        self._provider, self._model_name = provider, model_name
        self._own = own = own or Model()
        self.base_url = own.base_url or base_url(provider)
        self._key = own.api_key or ("" if own.base_url else api_key(provider))
        self._signs_in = provider.cloud and not (self._key or own.base_url)
        is_own = own.api_key or own.base_url
        self._key_source = "the Model's api_key" if is_own else _found(provider.api_key_env)[0]
        self._address_source = (
            "the Model's base_url"
            if own.base_url
            else provider.base_url_env or "base_url in llm_catalog.yaml"
        )
        self._secrets = [self._key, *(own.headers or {}).values()]
        listed = {} if own.base_url else self._filled(catalogs_headers or {})
        self._headers = {**listed, **(agents_headers or {}), **(own.headers or {})}
        self._host = urlsplit(self.base_url).netloc if "[" not in self.base_url else ""
        self.identity = (self.base_url, hash(self._key))
        """Accounts at one address differ in what they may do, and in what they have cached."""
        self._require_usable()

    @property
    def is_makers(self) -> bool:
        """Whether a model's own maker answers here."""
        return _MAKERS_HOSTS.search(self._host) is not None

    def protocol_for(self, model_id: str) -> str:
        """The one to try first. A gateway may speak only Chat Completions."""
        provider = self._provider
        if provider.protocol != "openai":
            return provider.protocol
        if provider.cloud and "claude" in model_id.lower():
            return "anthropic"
        on_bedrock = provider.cloud == "aws" and _BEDROCKS_GPT.search(model_id)
        return (
            "responses" if on_bedrock or _OPENAIS_HOSTS.search(self._host) else "chat_completions"
        )

    def _require_usable(self) -> None:
        provider, name = self._provider, self._model_name
        if not self.base_url and provider.cloud:
            variable = clouds.address_variable(provider.cloud) or self._address_source
            raise UsageError(f"{name} has no address. Set {variable}.")
        needs_key = provider.api_key_env and provider.api_key_required and not self._signs_in
        if needs_key and not (self._key or self._own.base_url):
            raise MissingKeyError(
                f"{name} needs a key. Set {self._key_source}, or name another model."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise MissingKeyError(
                f"{self._key_source} holds characters that no key has. Copy the key again."
            )

    def _filled(self, headers: Mapping[str, str]) -> Mapping[str, str]:
        def value_of(variable: re.Match[str]) -> str:
            if not (value := _found(variable[1])[1]):
                raise MissingKeyError(f"{self._model_name} needs {variable[1]} for a header.")
            self._secrets.append(value)
            return value

        try:
            return checked_headers(
                {name: VARIABLE_IN_HEADER.sub(value_of, text) for name, text in headers.items()}
            )
        except ValueError as error:
            raise UsageError(f"{self._model_name}: the header {error}") from None

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Run `attempt`, which uses `post`, under the retry policy."""
        try:
            return await with_retries(self._model_name, attempt)
        except RequestFailure as failure:
            error = self._explain(failure)
        # Raised out here, so that the provider's own words are not kept as its context.
        raise error

    async def post(
        self,
        path: str,
        body: dict[str, Any],
        receive: Callable[[Any], None],
        on_sent: Callable[[], None] = lambda: None,
    ) -> bool:
        """Send one request, once it has a slot and the model is not down. See `Pool.post`."""
        provider, base, is_messages = self._provider, self.base_url, path == "/v1/messages"
        try:
            if provider.cloud:
                base, path, body = clouds.routed(provider.cloud, base, path, body)
            url, route = await once(_route, base, path)
        except ProxySettingError as error:
            raise UsageError(f"{self._model_name}: {error}") from None
        except ValueError as error:
            raise UsageError(f"{self._model_name}: {error} Check {self._address_source}.") from None
        pool = await once(_load_pool)
        # Slow servers of tenants' own must not hold up the calls on the host's key.
        size, whose = provider.max_concurrency, (provider.name, bool(self._own.base_url))
        slots = engine_loop.shared((whose, size), lambda: asyncio.Semaphore(size))
        async with self._turn(slots):
            data = _encode(body).encode(errors="replace")
            headers = {"anthropic-version": "2023-06-01"} if is_messages else {}
            if self._key:
                headers |= clouds.key_headers(provider.cloud, self._key, is_messages)
            elif self._signs_in and (cloud := provider.cloud):
                sign = partial(clouds.identity_headers, cloud, provider.api_key_env, url, data)
                headers |= await in_pool("identity", sign)
            given = {name.lower() for name in self._headers}
            headers = {k: v for k, v in headers.items() if k.lower() not in given} | self._headers
            return await pool.post(url, route, headers, data, receive, on_sent)

    @asynccontextmanager
    async def _turn(self, slots: asyncio.Semaphore) -> AsyncIterator[None]:
        known: Recent[breaker.Breaker] = engine_loop.shared(breaker.Breaker, Recent)
        ours = known.use((self.identity, self._model_name), breaker.Breaker)
        patience = 0 if breaker.has_fallback.get() else breaker.WAIT_SECONDS
        give_up_at = time.monotonic() + patience
        while True:
            async with slots:
                if ours.lets_through():
                    try:
                        yield
                    except RequestFailure as failure:
                        ours.note(failure)
                        failure.retry &= not (ours.is_open and breaker.has_fallback.get())
                        raise
                    ours.note(None)
                    return
            if time.monotonic() >= give_up_at:
                raise ours.held_back()
            await asyncio.sleep(_BREAKER_POLL_SECONDS)

    def _explain(self, failure: RequestFailure) -> ModelError:
        who = f"{self._model_name} at {urlsplit(self.base_url).netloc}"
        if failure.status == 401:
            # The provider's words are left out, as they quote the key, whole or in part.
            source = self._key_source or "the variable that api_key_env names"
            what = "refused the key in" if self._key else "needs a key in"
            what = "refused the cloud's identity, and has no key in" if self._signs_in else what
            # DashScope, Moonshot and Zhipu have an address for each region, with its own keys.
            return ModelAuthError(
                f"{who} {what} {source} (HTTP 401). Set it to a valid key, or check "
                f"{self._address_source}."
            )
        reason = str(failure)
        for secret in filter(None, self._secrets):
            reason = (
                reason.replace(secret, "[key]")
                if len(secret) > 3 or secret == self._key
                else reason
            )
        reason = " ".join(reason.split())[:_MAX_REASON_CHARACTERS].rstrip(".")
        were_sent = failure.requests > 1 and not isinstance(failure, breaker.HeldBack)
        after = f" after {failure.requests} requests" if were_sent else ""
        text = f"{who} failed{after}: {reason}."
        if failure.status == 404:
            text += " Check the model's name and the base URL."
        if failure.status == 400 and _TOO_LONG.search(reason):
            text += " Send less, or check the model's context_tokens in llm_catalog.yaml."
        if failure.wait and failure.wait > MAX_WAIT_SECONDS:
            text += f" It asks for a wait of {failure.wait:.0f} s."
        return (ModelOutputError if isinstance(failure, EmptyReplyFailure) else ModelError)(text)


def _found(name: str | None) -> tuple[str | None, str]:
    """The first of the variable's names that is set, and its value."""
    for each in (name, *_OTHER_NAMES.get(name, ())) if name else ():
        if value := os.environ.get(each, "").strip():
            return each, value
    return name, ""


@cache
def _load_pool() -> "Pool":
    from .pool import Pool

    return Pool()


def _route(base: str, path: str) -> tuple[str, Route]:
    """Work out the URL and its proxy once. aiohttp would look the proxy up for every request."""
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
    return url, route_to(url)
