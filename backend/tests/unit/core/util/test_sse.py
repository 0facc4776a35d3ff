from hypothesis import given
from hypothesis import strategies as st

from core.util.sse import EventSplitter

lines = st.lists(st.text("a:{字\u2028b", min_size=1).map(str.encode), min_size=1, max_size=3)


@given(st.lists(lines, max_size=4), st.sampled_from([b"\n", b"\r\n", b"\r"]), st.integers(1, 20))
def test_events_survive_any_cutting(events, newline, size):
    blocks = ([b": ping", b"event: x", *(b"data: " + line for line in event)] for event in events)
    data = (newline * 2).join(newline.join(block) for block in blocks)
    chunks = [data[i : i + size] for i in range(0, len(data), size)]
    splitter = EventSplitter()
    read = [event.field(b"data") for chunk in (*chunks, b"") for event in splitter.feed(chunk)]
    assert read == [b"\n".join(event) for event in events]


def test_only_the_unfinished_event_counts_as_buffered():
    splitter = EventSplitter()
    (event,) = splitter.feed(b"id: 7\r\ndata:\r\n\r\ndata: a\nda")
    assert (event.field(b"id"), event.field(b"data")) == (b"7", b"")
    assert event.encode() == b"id: 7\ndata:\n\n"
    assert splitter.buffered_bytes == len(b"data: a\nda")
