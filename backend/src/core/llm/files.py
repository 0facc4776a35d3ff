"""The files that a request names, in the form that its model takes."""

import base64
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..config.wording import Wording
from ..engine.files import PDF, File, RunFiles
from .types import Message, ModelRequest


def takes_bytes(capabilities: Collection[str], file: Mapping[str, Any]) -> bool:
    return "hash" in file and ("pdf" if file["media_type"] == PDF else "images") in capabilities


async def with_contents(request: ModelRequest, files: RunFiles, wording: Wording) -> ModelRequest:
    """Give each file its `data` in base64, and the `text` that can stand in for it."""
    if not any("files" in message for message in request.messages):
        return request
    messages = [
        message | {"files": [await _loaded(file, files, wording) for file in message["files"]]}
        if "files" in message
        else message
        for message in request.messages
    ]
    return replace(request, messages=messages)


def as_taken_by(capabilities: Collection[str], request: ModelRequest) -> ModelRequest:
    """After `with_contents`: the files that such a model cannot take become part of the text."""
    if not any("files" in message for message in request.messages):
        return request
    return replace(request, messages=[_inlined(capabilities, each) for each in request.messages])


def without_files(messages: Sequence[Message]) -> list[Message]:
    return [{key: value for key, value in each.items() if key != "files"} for each in messages]


async def _loaded(file: File, files: RunFiles, wording: Wording) -> dict[str, Any]:
    data, text = await files.read(file.get("hash")), await files.read(file.get("text_hash"))
    if text is None:
        words = wording.prompt("file_unseen", name=file["name"])
    else:
        words = wording.prompt("file_text", name=file["name"], text=text.decode())
    return {**file, "text": words, "data": data and base64.b64encode(data).decode()}


def _inlined(capabilities: Collection[str], message: Message) -> Message:
    kept, texts = [], []
    for file in message.get("files", ()):
        if file["data"] and takes_bytes(capabilities, file):
            kept.append(file)
        else:
            texts.append(file["text"])
    plain = without_files([message])[0] | {"content": "\n\n".join([*texts, message["content"]])}
    return plain | {"files": kept} if kept else plain
