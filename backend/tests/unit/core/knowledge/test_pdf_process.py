"""PDFium runs in a process of its own, under limits."""

import os
import signal
import subprocess
import sys
import threading
from mmap import PAGESIZE
from pathlib import Path

import pytest

from core.errors import UsageError
from core.knowledge.formats import pdf as reader
from support.documents import packed_pdf, pdf
from support.waiting import wait_until

linux = pytest.mark.skipif(sys.platform != "linux", reason="It needs RLIMIT_DATA and /proc.")


@pytest.fixture(scope="module")
def slow():
    return packed_pdf([b"q Q " * 2**18] * 60)


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for listed in lists for child in unless_ended(listed).split()]


def unless_ended(path):
    try:
        return Path(path).read_bytes()
    except OSError:
        return b""


def command_of(pid):
    return unless_ended(f"/proc/{pid}/cmdline")


def reader_of(pid):
    found = []

    def has_begun():
        found[:] = [child for child in children(pid) if b"pdf_program" in command_of(child)]
        return found

    wait_until(has_begun)
    return found[0]


@linux
def test_a_pdf_that_unpacks_past_the_limit_is_left_out(docs, write, monkeypatch):
    monkeypatch.setattr(reader, "_MAX_MEMORY", 64 * 2**20)
    write("in/good.pdf", pdf(["The walrus sleeps."]))
    bomb = write("in/bomb.pdf", packed_pdf([b" " * 2**20] * 70))
    [fault] = docs.add(Path(bomb).parent).skipped
    assert fault.file.endswith("bomb.pdf") and "limit of 64 MB of memory" in fault.reason
    assert docs.search("walrus").snippets


def test_a_slow_pdf_is_refused(slow, monkeypatch):
    monkeypatch.setattr(reader, "_MAX_SECONDS", 0.2)
    with pytest.raises(UsageError, match=r"more than the limit of 0\.2 s"):
        list(reader.read_pdf(slow))


@linux
@pytest.mark.parametrize(("number", "says"), [(signal.SIGSEGV, "crashed"), (signal.SIGINT, "stop")])
def test_the_host_outlives_its_reader(slow, number, says):
    def strike():
        pid = reader_of(os.getpid())
        # A signal during an import may be swallowed. Only the unpacked stream takes this much.
        wait_until(lambda: int(unless_ended(f"/proc/{pid}/statm").split()[1]) * PAGESIZE > 50e6)
        os.kill(pid, number)

    threading.Thread(target=strike).start()
    with pytest.raises(UsageError, match=says):
        list(reader.read_pdf(slow))


@linux
def test_a_reader_does_not_outlive_its_host():
    """Its input stays open, so nothing else would end it."""
    start = (
        "import os, subprocess, sys; "
        "subprocess.run([sys.executable, '-P', sys.argv[1], '', str(os.getpid()), *['9' * 9] * 3])"
    )
    source, sink = os.pipe()
    with subprocess.Popen([sys.executable, "-c", start, reader._PROGRAM], stdin=source) as host:
        child = reader_of(host.pid)
        host.kill()
    wait_until(lambda: not command_of(child))
    os.close(source)
    os.close(sink)


def test_a_server_that_embeds_python_still_reads_pdfs(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/usr/bin/uwsgi")
    [document] = reader.read_pdf(pdf(["Hello."]))
    assert document.blocks[0].text == "Hello."
