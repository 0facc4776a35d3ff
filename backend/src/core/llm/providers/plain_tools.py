"""Tools as a provider that has refused their schemas may take them, and their arguments back."""

import contextlib
import json
import re
from dataclasses import replace
from typing import Any

from ..structured import Schema, plain_schema
from ..types import Message, ModelRequest, ToolRequest

_MAX_DESCRIPTION = 1024
_MAX_NAME = 60
_FILLER = "unused"
"""An argument for a tool that has none."""


class PlainTools:
    """With `closed`, no object is without properties: a free one becomes JSON in a string."""

    def __init__(self, request: ModelRequest, closed: bool) -> None:
        self._closed = closed
        self._schemas = {tool["name"]: plain_schema(tool["parameters"]) for tool in request.tools}
        tools = [self._declared(tool) for tool in request.tools]
        self.request = replace(
            request, tools=tools, messages=list(map(self._sent, request.messages))
        )

    def restored(self, call: ToolRequest) -> ToolRequest:
        """A call that the model made, in the tool's own terms."""
        if (schema := self._schemas.get(call.name)) is None or isinstance(call.arguments, str):
            return call
        given = call.arguments
        if self._closed and not schema["properties"]:
            given = {name: value for name, value in given.items() if name != _FILLER}
        return call.model_copy(update={"arguments": self._mapped(given, schema, back=True)})

    def _declared(self, tool: dict[str, Any]) -> dict[str, Any]:
        schema, text = self._schemas[tool["name"]], tool["description"]
        if self._closed and not schema["properties"]:
            filler = {"type": "string", "description": "Leave this out."}
            schema = schema | {"properties": {_FILLER: filler}}
        schema = self._on_the_wire(schema, is_root=True)
        if len(text) > _MAX_DESCRIPTION:  # the schema's own description has no such limit
            schema = schema | {"description": f"{text} {schema.get('description', '')}".strip()}
        return tool | {"description": text[:_MAX_DESCRIPTION], "parameters": schema}

    def _on_the_wire(self, schema: Schema, is_root: bool = False) -> Schema:
        if self._is_text(schema) and not is_root:
            about = f"{schema.get('description', '')} A JSON object, written as a string."
            return {"type": "string", "description": about.strip()}
        sent, names = dict(schema), _wire_names(schema)
        if "properties" in schema:
            fields = schema["properties"].items()
            # The model may need a renamed property's real name to know what is meant.
            told = ((n, part if names[n] == n else {"description": n} | part) for n, part in fields)
            sent["properties"] = {names[name]: self._on_the_wire(part) for name, part in told}
        if "required" in schema:
            sent["required"] = [names[name] for name in schema["required"]]
        if "items" in schema:
            sent["items"] = self._on_the_wire(schema["items"])
        if "anyOf" in schema:
            sent["anyOf"] = [self._on_the_wire(option) for option in schema["anyOf"]]
        return sent

    def _sent(self, message: Message) -> Message:
        def sent(call: dict[str, Any]) -> dict[str, Any]:
            schema = self._schemas.get(call["name"], {})
            return call | {"arguments": self._mapped(call["arguments"], schema, back=False)}

        calls = message.get("tool_calls")
        return message | {"tool_calls": list(map(sent, calls))} if calls else message

    def _mapped(self, value: Any, schema: Schema, back: bool, is_root: bool = True) -> Any:
        for option in schema.get("anyOf", ()):
            value = self._mapped(value, option, back, False)
        if self._is_text(schema) and not is_root:
            with contextlib.suppress(TypeError, ValueError, RecursionError):
                if isinstance(free := json.loads(value) if back else value, dict):
                    return free if back else json.dumps(free, ensure_ascii=False)
        if isinstance(value, list) and "items" in schema:
            return [self._mapped(item, schema["items"], back, False) for item in value]
        if not (isinstance(value, dict) and (fields := schema.get("properties"))):
            return value
        names, mapped = _wire_names(schema), {}
        own = {wire: name for name, wire in names.items()} if back else {}
        for key, item in value.items():
            name = own.get(key) or str(key)
            mapped[name if back else names.get(name, name)] = self._mapped(
                item, fields.get(name, {}), back, False
            )
        return mapped

    def _is_text(self, schema: Schema) -> bool:
        return self._closed and schema.get("type") == "object" and not schema.get("properties")


def _wire_names(schema: Schema) -> dict[str, str]:
    """Each property's name in letters, digits and underscores, and unlike any other's."""
    fields, names = schema.get("properties", {}), dict[str, str]()
    for name in sorted(fields):
        wire = re.sub(r"[^A-Za-z0-9_]+|^(?=\d)", "_", name)[:_MAX_NAME]
        base = wire = wire if wire == name else wire.rstrip("_") or "argument"
        while wire != name and (wire in fields or wire in names.values()):
            wire = f"{base}_{len(names)}" if wire == base else f"{wire}_"
        names[name] = wire
    return names
