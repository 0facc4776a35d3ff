"""What a provider may refuse in a request, how to tell from its error, and what is sent instead.

A feature is a name for one such thing. The protocols' modules leave out those of their own bodies.
"""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from itertools import permutations
from typing import Any

from ...util.hashing import canonical_json
from ..types import Message, ModelRequest, without_system_role

# In the order in which they are tried. One that would not change the request is passed over.
_FEATURES = [
    (feature, re.compile(pattern, re.IGNORECASE))
    for features, pattern in (
        ("tools", r"enable-auto-tool-choice|does not support (tools|function)|support tool use"),
        (
            "tool_schemas open_objects",
            r"schema for function|function_?declarations|function\.(parameters|description)"
            r"|input_schema|tools\[\d+]\.(parameters|description)|property keys should match",
        ),
        (
            "call_ids",
            r"(tool_calls\[\d+]\.id|tool_call_id)': string too long|tool call id was .* must be",
        ),
        ("earlier_thinking", r"different conversation|encrypted.content.*(verif|decrypt)"),
        ("encrypted_reasoning", r"encrypted.content|\binclude\b"),
        ("phase", r"\bphase\b"),
        ("top_level_cache cache", r"cache_control"),
        ("system_role", r"(system|developer)\W.{0,30}not (supported|enabled|allowed)"),
        ("system_role", r"does not support 'system'|only supports? user and assistant"),
        ("turn_order system_role", r"role '\w+' after role|must alternate|successive user"),
        # DashScope's thinking models only stream. OpenAI does not stream to unverified customers.
        ("whole_replies", r"only support stream|non-streaming|非流式"),
        ("streams", r"verified to stream"),
        ("stream_options", r"stream_options"),
        ("limit_name", r"(unsupported|unrecognized|unknown|extra).*max_(completion_)?tokens"),
        (
            "json_schema json_object",
            r"response.?(format|schema|mime)|output_(config\.)?format|json.?(schema|object|mode)"
            r"|structured.output|grammar|text\.format|output format",
        ),
    )
    for feature in features.split()
]
_SETTINGS = {
    "temperature": re.compile(r"\btemperature\b", re.IGNORECASE),
    "seed": re.compile(r"\b(random_)?seed\b"),
    "reasoning_effort": re.compile(r"effort\b|\breasoning\b|\bthinking\b", re.IGNORECASE),
}
_ONLY_RESPONSES = re.compile(r"v1/responses|responses api|not a chat model", re.IGNORECASE)
_NO_RESPONSES = re.compile(
    r"(not support|unsupported).*(responses|operation)|(responses|operation).*(not supp|unsupp)",
    re.IGNORECASE,
)
_ABOUT_THE_LIMIT = re.compile(r"max_(completion_|output_|new_)?tokens|in the (completion|output)")
# These errors are about one request, so their feature is not taken to be refused for later ones.
ABOUT_ONE_REQUEST = re.compile(
    r"invalid schema(?! for function)|format\.schema|different conversation|id': string too long"
    r"|grammar is too large|too complex|too many (optional )?parameters|context|verified\.|decrypt",
    re.IGNORECASE,
)
_LEAST_LIMIT = 256

WARNINGS = {
    "tool_schemas": "refused the tools' schemas, so it was given simpler ones.",
    "open_objects": "refused the tools' schemas, so it was given simpler ones.",
    "earlier_thinking": "refused its own earlier reasoning, so it went on without that.",
    "cache": "refused prompt caching, so nothing was cached.",
    "system_role": "takes no system prompt, so that was put in the user's message.",
    "streams": "refused to stream, so its reply came in one piece.",
    "json_schema": "refused the answer's JSON Schema, so the answer was only checked afterwards.",
    "reasoning_with_tools": (
        "ran with its reasoning switched off, as it takes tools in no other way on Chat "
        "Completions. Use an address that serves the Responses API."
    ),
}


def refused_features(
    request: ModelRequest, protocol: str, status: int | None, text: str
) -> Iterator[str]:
    """What the error may be about, the likeliest first. `request` is as it was sent."""
    about_reasoning = bool(request.tools) and "reasoning_effort" in text
    if protocol == "chat_completions" and status in (400, 404) and _ONLY_RESPONSES.search(text):
        yield "tools_on_chat" if about_reasoning else "chat_completions"
    if protocol == "responses" and (status in (404, 405, 501) or _NO_RESPONSES.search(text)):
        yield "responses"
    if status == 404 and "support tool use" in text:  # OpenRouter's
        yield "tools"
    if status not in (400, 422):
        return
    yield from (feature for feature, pattern in _FEATURES if pattern.search(text))
    if request.max_tokens and _ABOUT_THE_LIMIT.search(text):
        yield from (f"limit {lower}" for lower in _lower_limit(request.max_tokens, text))
    if about_reasoning and ("tool" in text or "reasoning_effort" not in request.settings):
        yield from ("reasoning_with_tools", "chat_completions")
    for name, pattern in _SETTINGS.items():
        if name in request.settings and pattern.search(text):
            yield setting_feature(name, request.settings[name])
    for name, value in request.settings.get("extra_body", {}).items():
        if re.search(rf"\b{re.escape(name)}\b", text):
            yield setting_feature(name, value)
    if protocol == "anthropic" and re.search("schema|output_config", text, re.IGNORECASE):
        yield "json_schema"


def setting_feature(name: str, value: Any) -> str:
    """With its value, as the model may take another."""
    return f"setting {name}={canonical_json(value)}"


def warning_for(feature: str) -> str | None:
    kind, _, detail = feature.partition(" ")
    if kind == "setting":
        return f"does not take {detail.partition('=')[0]} as it was set, so it ran without."
    return WARNINGS.get(feature)


def without(request: ModelRequest, refused: Set[str]) -> ModelRequest:
    """The request without those features that are the same in every protocol."""
    messages = request.messages
    if "earlier_thinking" in refused:
        messages = [{k: v for k, v in m.items() if k != "provider_state"} for m in messages]
    if "system_role" in refused:
        messages = without_system_role(messages)
    if "turn_order" in refused:
        messages = list(_alternating(messages))
    settings = _allowed(request.settings, refused)
    if "extra_body" in settings:
        settings["extra_body"] = _allowed(settings["extra_body"], refused)
    limits = (int(f.partition(" ")[2]) for f in refused if f.startswith("limit "))
    limit = request.max_tokens and min([request.max_tokens, *limits])
    return replace(request, messages=messages, settings=settings, max_tokens=limit)


def _allowed(settings: Any, refused: Set[str]) -> dict[str, Any]:
    return {k: v for k, v in settings.items() if setting_feature(k, v) not in refused}


def _alternating(messages: Sequence[Message]) -> Iterator[Message]:
    """Some chat templates want the assistant to speak before each message of the user's."""
    for before, message in zip([None, *messages], messages, strict=False):
        if before and message["role"] == "user" and before["role"] in ("user", "tool"):
            yield {"role": "assistant", "content": "..."}
        yield message


def _lower_limit(limit: int, text: str) -> Iterator[int]:
    """From the figures in the error: the model's own maximum, or its context less the input."""
    found = {int(number.replace(",", "")) for number in re.findall(r"\b\d[\d,]{2,11}\b", text)}
    found -= {limit, 400, 422, *(number + limit for number in found)}
    rooms = [a - b for a, b in permutations(found, 2)] if len(found) > 1 else found
    lower = max((room for room in rooms if 0 < room < limit), default=0 if rooms else limit // 2)
    if lower >= _LEAST_LIMIT:
        yield lower
