"""How a model is asked: the settings that an agent, a catalog entry and a run have in common."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, JsonValue

from .schema import Section

ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
VARIABLE_IN_HEADER = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,100}")
_SECRET_HEADER = re.compile(r"auth|key$|token$|secret|cookie|password", re.IGNORECASE)
_OWN_HEADERS = {"host", "content-length", "content-type", "connection", "transfer-encoding"}
# With these, data could replace the prompt or give the model tools that nobody granted.
_OWN_FIELDS = {"model", "messages", "input", "system", "instructions", "stream"}
_OWN_FIELDS |= {"tools", "functions", "mcp_servers"}


def checked_headers(headers: Mapping[str, str]) -> Mapping[str, str]:
    """Raises ValueError, which never quotes a value."""
    for name, value in headers.items():
        if not (isinstance(name, str) and _HEADER_NAME.fullmatch(name)):
            raise ValueError("has a name that is not only letters, digits and hyphens.")
        if name.lower() in _OWN_HEADERS:
            raise ValueError(f'cannot set "{name}".')
        if not (isinstance(value, str) and value.isascii() and value.isprintable()):
            raise ValueError(f'"{name}" must be one line of ASCII text.')
    return headers


def _without_secrets(headers: Mapping[str, str]) -> Mapping[str, str]:
    for name, value in checked_headers(headers).items():
        if _SECRET_HEADER.search(name) and not VARIABLE_IN_HEADER.search(value):
            raise ValueError(
                f'"{name}" looks like a key, and this file is stored. Put it on the model in '
                'llm_catalog.yaml, with "${VARIABLE}" for its value.'
            )
    return headers


def _only_extras(body: dict[str, Any]) -> dict[str, Any]:
    if own := body.keys() & _OWN_FIELDS:
        raise ValueError(f'cannot set "{min(own)}", which Crewyard fills in.')
    return body


class ModelSettings(Section):
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    reasoning_effort: ReasoningEffort | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    headers: Annotated[dict[str, str], AfterValidator(_without_secrets)] | None = None
    """More HTTP headers for each request."""
    extra_body: Annotated[dict[str, JsonValue], AfterValidator(_only_extras)] | None = None
    """More fields for each request, in the provider's own terms."""


def overlaid_settings(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """A later layer wins. Mappings are merged, key by key."""
    merged: dict[str, Any] = {}
    for name, value in (item for layer in layers for item in layer.items()):
        is_nested = isinstance(value, Mapping) and isinstance(merged.get(name), Mapping)
        merged[name] = overlaid_settings(merged[name], value) if is_nested else value
    return merged
