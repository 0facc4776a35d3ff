"""What the transports and the session have in common."""

from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.shared.message import SessionMessage

MAX_MESSAGE_BYTES = 32 * 2**20
TOO_LARGE = f"it sent a message of over {MAX_MESSAGE_BYTES // 2**20} MB"
UNANSWERED = -39000
"""The code of an error made here, in place of an answer. It is outside JSON-RPC's own range."""

Incoming = MemoryObjectReceiveStream[SessionMessage | Exception]
Outgoing = MemoryObjectSendStream[SessionMessage]


class NoAnswerError(Exception):
    """The server is gone or cannot be understood. The message is a clause about it."""


def error_reply(request_id: types.RequestId, text: str, code: int = UNANSWERED) -> SessionMessage:
    error = types.ErrorData(code=code, message=text)
    reply = types.JSONRPCError(jsonrpc="2.0", id=request_id, error=error)
    return SessionMessage(types.JSONRPCMessage(reply))


def encode(message: SessionMessage) -> bytes:
    return message.message.model_dump_json(by_alias=True, exclude_none=True).encode()
