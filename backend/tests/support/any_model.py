"""A provider that can play any CrewAI agent, and never gives the same text twice.

Each text is a hash of its request and a serial number. Without the numbers, two runs have the same
result only if all their requests were the same.
"""

import hashlib
import itertools
import json
import re

from support.crews import text_of, tool_results
from support.model_server import Raw, Reply

_SERIAL = re.compile(r"~\d+~")
_CHANGING = re.compile(
    r"~\d+~|call_\d+|0x[\da-f]+|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|\d{4}-\d\d-\d\d[T \d:.]*"
)
_NEVER_CALLED = ("ask_question_to_coworker", "search_memory", "save_to_memory")
_serials = itertools.count(1)


def without_serials(value):
    return json.loads(_CHANGING.sub("", json.dumps(value, sort_keys=True)))


def any_model(body, **reply):
    """It calls each tool that it is offered once, and then answers."""
    if "input" in body:
        return _embeddings(body)
    seen = _CHANGING.sub("", text_of(body))
    mark = (
        hashlib.sha256(seen.encode())
        .hexdigest()[:6]
        .translate(str.maketrans("0123456789", "ghijklmnop"))
    )
    text = f"said {mark}~{next(_serials)}~"
    tools = [tool["function"] for tool in body.get("tools", ())]
    tools = [tool for tool in tools if tool["name"] not in _NEVER_CALLED]
    if (done := len(tool_results(body))) < len(tools):
        asked = tools if "all at once" in seen else tools[done : done + 1]
        return Reply(tool_calls=[(t["name"], _arguments(t, text)) for t in asked], **reply)
    if schema := body.get("response_format", {}).get("json_schema", {}).get("schema"):
        return Reply(json.dumps(_filled(schema, schema, text)), **reply)
    if (tool := re.search(r"Tool Name: (\w+)", seen)) and "Observation: done" not in seen:
        action = f'Action: {tool[1]}\nAction Input: {{"what": "{text}"}}'
        return Reply(f"Thought: I need it\n{action}", **reply)
    return Reply(f"Final Answer: {text}" if "Final Answer:" in seen else text, **reply)


def _arguments(tool, text):
    arguments = _filled(tool["parameters"], tool["parameters"], text)
    if "coworker" in arguments:
        arguments["coworker"] = re.search(r"coworkers: ([^,\n]+)", tool["description"])[1]
    return arguments


def _filled(schema, root, text):
    if "$ref" in schema:
        return _filled(root["$defs"][schema["$ref"].rpartition("/")[2]], root, text)
    if options := schema.get("anyOf"):
        return None if {"type": "null"} in options else _filled(options[0], root, text)
    if "enum" in schema:
        return schema["enum"][0]
    kind = schema.get("type", "string")
    if isinstance(kind, list):
        return None
    if kind == "object":
        return {n: _filled(each, root, text) for n, each in schema.get("properties", {}).items()}
    if kind == "array":
        return (
            []
            if schema["items"].get("type") == "integer"
            else [_filled(schema["items"], root, text)]
        )
    return {"string": text, "integer": 1, "number": 0.5, "boolean": True}[kind]


def _embeddings(body):
    texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
    data = [{"object": "embedding", "index": i, "embedding": [1.0] * 8} for i in range(len(texts))]
    usage = {"prompt_tokens": 7, "total_tokens": 7}
    return Raw(200, {"object": "list", "model": body["model"], "data": data, "usage": usage})
