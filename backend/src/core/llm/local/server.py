"""How many threads llama.cpp gets.

Its threads wait for each other hundreds of times a token, so one of them without a core of its
own makes it ten to a hundred times slower, while half of the cores give most of the speed.
"""

import asyncio
import atexit
import contextlib
import importlib.util
import math
import os
import queue
import secrets
import threading
import time
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...config.settings import load_settings
from ...errors import CrewyardError, MissingExtraError, ModelError
from .files import gguf_file, locate

# MERGED from llm.local.threads: How many threads llama.cpp gets. Its threads wait for each other hundreds of times a token, so one of them without a core of its own makes it ten to a hundred times slower, while half of the cores give most of the speed.
_MOST_FOR_PROMPTS = 16
_MOST_FOR_OUTPUT = 8
_SAMPLE_SECONDS = 0.1


def choose_threads() -> tuple[int, int]:
    """For reading a prompt, and for writing. This blocks while it samples the machine's load."""
    if hasattr(os, "sched_getaffinity"):
        allowed = os.sched_getaffinity(0)
    else:
        allowed = set(range(os.cpu_count() or 1))
    cores = max(1, int(min(len(allowed), cgroup_quota())))
    half = max(1, cores // 2)
    free = min(cores, round(_idle_cores(allowed)))
    return min(max(half, free), _MOST_FOR_PROMPTS), min(half, _MOST_FOR_OUTPUT)


def cgroup_quota(
    root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> float:
    """The cores' worth of time that a container may use: the least of its groups' limits."""
    own = Path(next((line[4:] for line in _words(membership) if line.startswith("0::/")), ""))
    limits = [_words(root / group / "cpu.max") for group in (own, *own.parents)]
    limits.append(_words(root / "cpu/cpu.cfs_quota_us") + _words(root / "cpu/cpu.cfs_period_us"))
    shares = [int(w[0]) / int(w[1]) for w in limits if len(w) == 2 and w[0].isdigit()]
    return min(shares, default=math.inf)


def _idle_cores(allowed: set[int]) -> float:
    """None counts as idle where the system does not say."""
    if not (before := _ticks(allowed)):
        return 0
    time.sleep(_SAMPLE_SECONDS)
    idle = 0.0
    for name, after in _ticks(allowed).items():
        spent = [new - old for new, old in zip(after, before.get(name, after), strict=True)]
        idle += (spent[3] + spent[4]) / max(1, sum(spent))
    return idle


def _ticks(allowed: set[int]) -> dict[str, list[int]]:
    """By core: user, nice, system, idle, waiting for the disk, and three more."""
    names = {f"cpu{number}" for number in allowed}
    words = _words(Path("/proc/stat"))
    return {w: list(map(int, words[i + 1 : i + 9])) for i, w in enumerate(words) if w in names}


def _words(path: Path) -> list[str]:
    try:
        return path.read_text(errors="replace").split()
    except OSError:
        return []


# MERGED from llm.local.server: llama.cpp in this process: one copy of each model, answering one request at a time.
Chunk = dict[str, Any]

# Each slot remembers one system prompt's tokens. Together they share one context's memory.
_SLOTS = 6
# Cancelling takes effect between batches; smaller ones suffer more on a busy machine.
_BATCH_TOKENS = 256

_servers: dict[object, "Server"] = {}
_inherited: list["Server"] = []
_finding = threading.Lock()


@dataclass
class _Job:
    body: dict[str, Any]
    send: Callable[[Chunk | CrewyardError | None], None]
    """Is given each chunk, and then an error or None."""
    abandoned: threading.Event = field(default_factory=threading.Event)


class Server:
    def __init__(self, model_id: str, context_tokens: int) -> None:
        self._model_id, self._context_tokens = model_id, context_tokens
        self._jobs: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._llama: Any = None
        self._in_llama = threading.Lock()
        self._closed = False
        self._slots: dict[str, int] = {}
        # A daemon, so that Ctrl-C does not wait for a download.
        threading.Thread(target=self._work, name="crewyard-local-model", daemon=True).start()

    async def stream(self, body: dict[str, Any]) -> AsyncGenerator[Chunk]:
        """The chunks of a chat completion. Closing the generator stops the generation."""
        loop = asyncio.get_running_loop()
        received: asyncio.Queue[Chunk | CrewyardError | None] = asyncio.Queue()

        def send(item: Chunk | CrewyardError | None) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(received.put_nowait, item)

        job = _Job(body, send)
        self._jobs.put(job)
        try:
            while (item := await received.get()) is not None:
                if isinstance(item, CrewyardError):
                    raise item
                yield item
        finally:
            job.abandoned.set()

    def close(self) -> None:
        """llama.cpp's threads must have ended before the C++ runtime is torn down."""
        self._closed = True
        with self._in_llama:
            self._llama = None

    def _work(self) -> None:
        while True:
            job = self._jobs.get()
            try:
                if self._llama is None and not job.abandoned.is_set():
                    self._load()
                self._answer(job)
                job.send(None)
            except CrewyardError as error:
                job.send(error)
            # Whatever went wrong, the caller must hear of it, and the next job must be served.
            except Exception as error:
                job.send(ModelError(f"The local model {self._model_id} failed: {error}"))

    def _answer(self, job: _Job) -> None:
        def unwanted() -> bool:
            return self._closed or job.abandoned.is_set()

        def on_chunk(chunk: Chunk) -> bool:
            job.send(chunk)
            return unwanted()

        # Progress chunks are what lets a request be stopped while its prompt is being read.
        body = job.body | {"stream": True, "return_progress": True, "id_slot": self._slot(job.body)}
        with self._in_llama:
            if not unwanted():
                self._llama.handle_chat_completions(body, on_chunk)

    def _slot(self, body: dict[str, Any]) -> int:
        """The slot that last saw this system prompt, else the one unused for longest."""
        first = body["messages"][0]
        prefix = first["content"] if first["role"] == "system" else ""
        if prefix not in self._slots:
            full = len(self._slots) == _SLOTS
            spare = self._slots.pop(next(iter(self._slots))) if full else len(self._slots)
            self._slots[prefix] = spare
        self._slots[prefix] = self._slots.pop(prefix)
        return self._slots[prefix]

    def _load(self) -> None:
        if importlib.util.find_spec("xllamacpp") is None:
            raise MissingExtraError("A local model", "local")
        path = gguf_file(self._model_id)
        threads = load_settings().local_threads
        for_prompts, for_output = (threads, threads) if threads else choose_threads()
        _read_ahead(path)
        import xllamacpp

        llama: Any = xllamacpp
        params = llama.CommonParams()
        params.model.path = str(path)
        params.verbosity = -1
        params.warmup = False
        params.fit_params = False
        params.n_ctx = self._context_tokens
        params.n_batch = params.n_ubatch = _BATCH_TOKENS
        params.cpuparams_batch.n_threads, params.cpuparams.n_threads = for_prompts, for_output
        params.n_parallel, params.kv_unified = _SLOTS, True
        # Otherwise idle slots are emptied into a cache that skips prompts with a short prefix.
        params.cache_idle_slots, params.cache_ram_mib = False, 0
        params.prefill_assistant = False
        # It cannot be told not to listen. We never use the port, and nobody learns the key.
        params.hostnames, params.port, params.n_threads_http = ["127.0.0.1"], 0, 1
        params.api_keys = [secrets.token_urlsafe(32)]
        params.ui = params.endpoint_slots = False
        with self._in_llama:
            try:
                self._llama = None if self._closed else llama.Server(params)
            except RuntimeError:
                raise ModelError(
                    f"llama.cpp cannot load {path}. The file may be damaged or of too new an "
                    f"architecture, or {self._context_tokens:,} tokens of context may not fit "
                    "in memory. Delete a damaged download to fetch it again."
                ) from None


def server_for(model_id: str, context_tokens: int) -> Server:
    key = (locate(model_id), context_tokens)
    with _finding:
        if key not in _servers:
            _servers[key] = Server(model_id, context_tokens)
        return _servers[key]


def _read_ahead(path: Path) -> None:
    """xllamacpp holds the GIL while it loads, so the waiting for the disk is done here."""
    buffer = bytearray(2**24)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


@atexit.register
def _close_all() -> None:
    for server in list(_servers.values()):
        server.close()


def _after_fork() -> None:
    """A child has none of the servers' threads, and freeing one would wait for them for ever."""
    global _finding
    _finding = threading.Lock()
    _inherited.extend(_servers.values())
    _servers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
