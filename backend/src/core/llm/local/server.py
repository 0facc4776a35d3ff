"""Run llama.cpp in this process: one copy of each model, answering one request at a time."""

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
from ...util.threads import call_native, lock_per_process, start_thread
from .files import gguf_file, locate

_Chunk = dict[str, Any]

# Each slot remembers one system prompt's tokens. Together they share one context's memory.
_SLOTS = 6
# Cancelling takes effect between batches; smaller ones suffer more on a busy machine.
_BATCH_TOKENS = 256
_MAX_PROMPT_THREADS = 16
_MAX_OUTPUT_THREADS = 8
_SAMPLE_SECONDS = 0.1

_servers: dict[object, "LlamaServer"] = {}
_inherited: list["LlamaServer"] = []
_servers_lock = lock_per_process()


@dataclass
class _Generation:
    body: dict[str, Any]
    send: Callable[[_Chunk | CrewyardError | None], None]
    """Called with each chunk, and at the end with an error or None."""
    cancelled: threading.Event = field(default_factory=threading.Event)


class LlamaServer:
    def __init__(self, model_id: str, context_tokens: int) -> None:
        self._model_id, self._context_tokens = model_id, context_tokens
        self._queue: queue.SimpleQueue[_Generation] = queue.SimpleQueue()
        self._llama: Any = None
        self._llama_lock = threading.Lock()
        self._closed = False
        self._slots: dict[str, int] = {}
        # A daemon, so that Ctrl-C does not wait for a download.
        start_thread(self._serve, "crewyard-local-model")

    async def stream(self, body: dict[str, Any]) -> AsyncGenerator[_Chunk]:
        """The chunks of a chat completion. Closing the generator stops the generation."""
        loop = asyncio.get_running_loop()
        received: asyncio.Queue[_Chunk | CrewyardError | None] = asyncio.Queue()

        def send(item: _Chunk | CrewyardError | None) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(received.put_nowait, item)

        generation = _Generation(body, send)
        self._queue.put(generation)
        try:
            while (item := await received.get()) is not None:
                if isinstance(item, CrewyardError):
                    raise item
                yield item
        finally:
            generation.cancelled.set()

    def close(self) -> None:
        """llama.cpp's threads must have ended before the C++ runtime is torn down."""
        self._closed = True
        with self._llama_lock:
            self._llama = None

    def _serve(self) -> None:
        while True:
            generation = self._queue.get()
            try:
                if self._llama is None and not generation.cancelled.is_set():
                    self._load()
                self._generate(generation)
                generation.send(None)
            except CrewyardError as error:
                generation.send(error)
            # Any error must reach the caller, and must not end this thread.
            except Exception as error:
                generation.send(ModelError(f"The local model {self._model_id} failed: {error}"))

    def _generate(self, generation: _Generation) -> None:
        def should_stop() -> bool:
            return self._closed or generation.cancelled.is_set()

        def on_chunk(chunk: _Chunk) -> bool:
            generation.send(chunk)
            return should_stop()

        # Progress chunks are what lets a request be stopped while its prompt is being read.
        body = generation.body | {
            "stream": True,
            "return_progress": True,
            "id_slot": self._slot(generation.body),
        }
        with self._llama_lock:
            if not should_stop():
                call_native(self._llama.handle_chat_completions, body, on_chunk)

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
            feature = "A local model, the default when no key such as OPENAI_API_KEY is set,"
            raise MissingExtraError(feature, "local")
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
        # llama.cpp always listens on a port. It goes unused, and the key is never shared.
        params.hostnames, params.port, params.n_threads_http = ["127.0.0.1"], 0, 1
        params.api_keys = [secrets.token_urlsafe(32)]
        params.ui = params.endpoint_slots = False
        with self._llama_lock:
            try:
                self._llama = None if self._closed else llama.Server(params)
            except RuntimeError:
                raise ModelError(
                    f"llama.cpp cannot load {path}. The file may be damaged or of too new an "
                    f"architecture, or {self._context_tokens:,} tokens of context may not fit "
                    "in memory. Delete a damaged download to fetch it again."
                ) from None


def server_for(model_id: str, context_tokens: int) -> LlamaServer:
    key = (locate(model_id), context_tokens)
    with _servers_lock():
        if key not in _servers:
            _servers[key] = LlamaServer(model_id, context_tokens)
        return _servers[key]


def choose_threads() -> tuple[int, int]:
    """The threads for reading a prompt, and for output. This blocks while it samples the load.

    llama.cpp's threads wait for each other hundreds of times a token, so one without a core of
    its own makes it ten to a hundred times slower. Half of the cores give most of the speed.
    """
    if hasattr(os, "sched_getaffinity"):
        allowed = os.sched_getaffinity(0)
    else:
        allowed = set(range(os.cpu_count() or 1))
    cores = max(1, int(min(len(allowed), cgroup_quota())))
    half = max(1, cores // 2)
    free = min(cores, round(_idle_cores(allowed)))
    return min(max(half, free), _MAX_PROMPT_THREADS), min(half, _MAX_OUTPUT_THREADS)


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
    """How many cores are idle, or 0 where the system does not report it."""
    if not (before := _ticks(allowed)):
        return 0
    time.sleep(_SAMPLE_SECONDS)
    idle = 0.0
    for name, after in _ticks(allowed).items():
        elapsed = [new - old for new, old in zip(after, before.get(name, after), strict=True)]
        idle += (elapsed[3] + elapsed[4]) / max(1, sum(elapsed))
    return idle


def _ticks(allowed: set[int]) -> dict[str, list[int]]:
    """Each core's CPU times: user, nice, system, idle, iowait, irq, softirq and steal."""
    names = {f"cpu{number}" for number in allowed}
    words = _words(Path("/proc/stat"))
    return {w: list(map(int, words[i + 1 : i + 9])) for i, w in enumerate(words) if w in names}


def _words(path: Path) -> list[str]:
    try:
        return path.read_text(errors="replace").split()
    except OSError:
        return []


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
    _inherited.extend(_servers.values())
    _servers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
