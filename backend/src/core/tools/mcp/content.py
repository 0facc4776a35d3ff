"""A tool's result, as text for a model."""

import json
from typing import Any

from mcp import types


def result_text(result: types.CallToolResult) -> str:
    parts = [_block_text(block) for block in result.content]
    structured = result.structuredContent
    if structured is not None and not _repeats(structured, parts):
        parts.append(json.dumps(structured, ensure_ascii=False))
    return "\n".join(parts)


def _block_text(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ImageContent | types.AudioContent):
        return _binary(block.type, block.mimeType, block.data)
    if isinstance(block, types.ResourceLink):
        return f"[link: {block.name}, {block.uri}]"
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return resource.text
    return _binary(f"file {resource.uri}", resource.mimeType, resource.blob)


def _binary(what: str, media_type: str | None, base64: str) -> str:
    size = len(base64.rstrip("=")) * 3 // 4
    return f"[{what}: {media_type or 'unknown type'}, {size:,} bytes, not shown]"


def _repeats(structured: dict[str, Any], parts: list[str]) -> bool:
    """Most servers send a value both ways, and wrap one that is no object in "result"."""
    values = [_parsed(part) for part in parts]
    if structured in values:
        return True
    wrapped = bool(parts) and structured.keys() == {"result"}
    return wrapped and structured["result"] in (*parts, *values, parts, values)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
