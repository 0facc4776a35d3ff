"""Server-sent events."""


class EventSplitter:
    """Turns a stream's bytes, however they are cut up, into the data of its events."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> list[bytes]:
        """The events that this chunk completes. An empty chunk is the end of the stream."""
        chunk = chunk or b"\n\n"
        self._unfinished += chunk
        if b"\n" not in chunk:
            return []
        *lines, rest = bytes(self._unfinished).split(b"\n")
        self._unfinished[:] = rest
        events = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:].strip())
            elif line in (b"", b"\r"):
                if any(self._data):
                    events.append(b"\n".join(self._data))
                self._data = []
        return events
