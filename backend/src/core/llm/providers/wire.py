"""What the providers' wire protocols share: their interface, tool calls and error bodies."""

import re
import uuid
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Any, Protocol

import jiter

from ...config.catalog import Quirk
from ...util.retry import RequestFailure, is_transient
from ..structured import strict_schema
from ..types import Message, ModelRequest, Tokens, ToolRequest

# Sent with a 429 by OpenAI, Moonshot and Zhipu, though waiting will not help.
_OUT_OF_CREDIT = (
    "insufficient_quota",
    "credit_balance_exhausted",
    "exceeded_current_quota_error",
    *("1113", "1304", "1308", "1309", "1310"),
)
# DashScope calls its limit on tokens a minute insufficient_quota, and links to this heading.
_PER_MINUTE = "#token-limit"
# A daily quota of Gemini's, and a spend limit of Anthropic's.
_FINAL_DETAILS = re.compile(r"PerDay|spend_limit_reached")
# Groq answers 400 to a sample that it cannot parse, though the next may well be good.
_GARBLED = ("tool_use_failed", "json_validate_failed", "output_parse_failed")
# The status to assume for an error that arrives inside a 200 and states none.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "invalid_prompt": 400,
    "context_length_exceeded": 400,
}


@dataclass(frozen=True, slots=True)
class Target:
    """The model that a request is written for."""

    name: str
    model_id: str
    quirks: tuple[Quirk, ...]
    repeats_system: bool = False
    """The same tools and system prompt were sent a moment ago, so caching them would pay."""

    def own_state(self, message: Message) -> dict[str, Any]:
        """Reasoning and signatures go back only to the model that wrote them."""
        state = message.get("provider_state") or {}
        return state if state.get("model") == self.name else {}


class ReplyReader(Protocol):
    """Collects one reply, from a whole body or from a stream's events."""

    text: str
    finish_reason: str | None

    def feed(self, event: Any) -> None: ...

    def tokens(self) -> Tokens: ...

    def tool_calls(self) -> tuple[ToolRequest, ...]: ...

    def state(self) -> dict[str, Any]:
        """The reasoning and signatures that must be sent back with this turn."""
        ...


class WireProtocol(Protocol):
    """A protocol's module. `unsupported` names features that the model lacks or has refused."""

    @property
    def PATH(self) -> str: ...

    @property
    def SETTINGS(self) -> Sequence[str]:
        """Those of a request that it has a field for."""
        ...

    def request_body(
        self, request: ModelRequest, target: Target, unsupported: Set[str], stream: bool
    ) -> dict[str, Any]: ...

    def new_reader(self) -> ReplyReader: ...


def provider_failure(body: Any, status: int | None = None) -> RequestFailure:
    """Read an error's body. There is no status for an error that came inside a 200."""
    if isinstance(body, list) and body:
        body = body[0]
    error = body.get("error") or body if isinstance(body, dict) else body
    if not isinstance(error, dict):
        error = {"message": error}
    text = str(error.get("message") or error.get("detail") or "no reason given")
    if error.get("param") and str(error["param"]) not in text:
        text += f" ({error['param']})"
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
        text += f": {metadata['raw']}"
    labels = [str(error.get(field)) for field in ("status_code", "code", "type")]
    if status is None:
        stated = (int(x) for x in labels if len(x) == 3 and x.isdecimal() and x[0] in "45")
        status = next(stated, _STATUS_OF_TYPE.get(labels[-1]) or _STATUS_OF_TYPE.get(labels[1]))
    if status == 400 and ("API key not valid" in text or "pass a valid API key" in text):
        status = 401  # Gemini refuses a key with a 400.
    transient = status is None or is_transient(status) or labels[1] in _GARBLED
    out_of_credit = any(label in _OUT_OF_CREDIT for label in labels) and _PER_MINUTE not in text
    # Gemini sends no Retry-After. Its details hold the wait, rounded down, and the quota's name.
    details = str(error.get("details"))
    failure = RequestFailure(
        f"HTTP {status}: {text}" if status else text,
        retry=transient and not out_of_credit and not _FINAL_DETAILS.search(details),
        status=status,
    )
    if delay := re.search(r"'retryDelay': '(\d{1,9})[.\d]*s'", details):
        failure.wait = int(delay[1]) + 1
    return failure


def answer_schema(request: ModelRequest) -> dict[str, Any] | None:
    """The schema to enforce. None while tools may be called, as a format often prevents calls."""
    schema = None if request.tools and request.may_call_tools else request.schema
    return schema if schema and schema.get("type") == "object" else None


def answer_format(request: ModelRequest, unsupported: Set[str]) -> dict[str, Any] | None:
    """The best of OpenAI's forms of structured output that the model takes."""
    schema = answer_schema(request)
    if schema and "json_schema" not in unsupported:
        strict = strict_schema(schema, allow_optional=False)
        name = ascii_name(schema.get("title") or "answer")
        declared = {"name": name, "schema": strict or schema, "strict": strict is not None}
        return {"type": "json_schema", **declared}
    # Providers refuse json_object unless a message has the word in it.
    mentions_json = ("json" in (m.get("content") or "").lower() for m in request.messages)
    if schema and "json_object" not in unsupported and any(mentions_json):
        return {"type": "json_object"}
    return None


def data_url(file: dict[str, Any]) -> str:
    return f"data:{file['media_type']};base64,{file['data']}"


def tool_requests(calls: Iterable[tuple[Any, Any, Any]]) -> tuple[ToolRequest, ...]:
    """Build requests from (id, name, arguments). A missing or repeated id is replaced."""
    requests: dict[str, ToolRequest] = {}
    for call_id, name, arguments in calls:
        if not name:
            raise ValueError("a tool call has no name")
        if not isinstance(call_id, str) or not call_id or call_id in requests:
            call_id = f"call_{uuid.uuid4().hex[:24]}"
        requests[call_id] = ToolRequest(id=call_id, name=name, arguments=parse_arguments(arguments))
    return tuple(requests.values())


def parse_arguments(text: str) -> dict[str, Any] | str:
    try:
        value = jiter.from_json(text.strip().encode() or b"{}", allow_inf_nan=False)
    except ValueError:
        return text
    return {} if value is None else value if isinstance(value, dict) else text


def token_count(value: Any) -> int | None:
    """The value as a count of tokens, or None if it is not a plausible one."""
    return int(value) if type(value) in (int, float) and 0 <= value < 2**31 else None


def ascii_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", text)[:64]
