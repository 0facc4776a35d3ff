"""Read server-sent events from a stream of bytes."""

from typing import NamedTuple


class ServerSentEvent(NamedTuple):
    lines: list[bytes]

    def field(self, name: bytes) -> bytes:
        """The value of a field such as `data` or `id`, or empty if the event has none."""
        prefix = name + b":"
        values = [line[len(prefix) :].strip() for line in self.lines if line.startswith(prefix)]
        return b"\n".join(values) if any(values) else b""

    def encode(self) -> bytes:
        return b"\n".join(self.lines) + b"\n\n"


class EventSplitter:
    """Turns a stream's chunks, however they are cut, into whole events."""

    def __init__(self) -> None:
        self._partial_line = bytearray()
        self._lines: list[bytes] = []
        self._after_cr = False
        self.buffered_bytes = 0
        """The size of the event that is still arriving, for a caller that limits it."""

    def feed(self, chunk: bytes) -> list[ServerSentEvent]:
        """Return the events that this chunk completes. An empty chunk ends the stream."""
        # A CRLF may be cut in two, and must still count as one line break.
        text = (chunk.removeprefix(b"\n") if self._after_cr else chunk) if chunk else b"\n\n"
        self._after_cr = chunk.endswith(b"\r")
        events = []
        for piece in text.splitlines(keepends=True):
            content = piece.rstrip(b"\r\n")
            self._partial_line += content
            self.buffered_bytes += len(piece)
            if len(content) == len(piece):
                break
            if self._partial_line:
                self._lines.append(bytes(self._partial_line))
                self._partial_line.clear()
            else:
                if self._lines:
                    events.append(ServerSentEvent(self._lines))
                self._lines, self.buffered_bytes = [], 0
        return events
