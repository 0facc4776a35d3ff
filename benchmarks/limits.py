"""Each limit of docs/reference/limits.md, just past it and far past it; then ten times the usual.

Every trial has a process of its own, which is ended if it passes the cap on memory or time. The
figures leave out the making of the input. It needs Linux, and contacts only its own servers.
The trials on PostgreSQL need its programs, as the tests do.

    python benchmarks/limits.py
    python benchmarks/limits.py --only Word
"""

import argparse
import contextlib
import ctypes
import gc
import importlib
import logging
import multiprocessing
import os
import re
import resource
import sys
import tempfile
import time
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "backend" / "tests"))

from limit_trials import (  # noqa: F401
    coding,
    configs,
    database,
    documents,
    growth,
    models,
    runs,
    searches,
    server,
    service,
    web,
)
from limit_trials.registry import GROWTH, LIMITS, REFUSALS, pdf_readers

ROOT = Path(__file__).parents[1]
CAP_MB, CAP_SECONDS = 2048, 60
WORST_RATIO = 30
# The peak of the processes that read PDFs for a trial, as the one that watches it has seen.
READERS_MB = multiprocessing.RawValue("d")


def megabytes(field, pid="self"):
    with contextlib.suppress(OSError):
        if found := re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(action):
    """What it returned or raised, its seconds and CPU seconds, and the MB that it added."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    READERS_MB.value = 0
    before, started, cpu = megabytes("VmRSS"), time.perf_counter(), cpu_seconds()
    try:
        result = action()
    except REFUSALS as error:
        result = f"refused: {error}"
    seconds, cpu = time.perf_counter() - started, cpu_seconds() - cpu
    kept = result if isinstance(result, str | int) else None
    return kept, seconds, cpu, max(megabytes("VmHWM") - before, 0) + READERS_MB.value


def child(prepare, sizes, folder, pipe):
    os.environ["CREWYARD_HOME"] = f"{folder}/home"
    try:
        results = []
        for number, size in enumerate(sizes):
            Path(folder, str(number)).mkdir()
            os.chdir(Path(folder, str(number)))
            with contextlib.ExitStack() as stack:
                made = prepare(size)
                action = stack.enter_context(made) if hasattr(made, "__enter__") else made
                results.append(measure(action))
        pipe.send(results)
    except Exception:
        pipe.send(traceback.format_exc())


def capped(prepare, sizes):
    """A measurement for each size, or else what went wrong."""
    ours, theirs = multiprocessing.Pipe()
    with tempfile.TemporaryDirectory() as folder:
        process = multiprocessing.get_context("fork").Process(
            target=child, args=(prepare, sizes, folder, theirs)
        )
        process.start()
        deadline = time.monotonic() + CAP_SECONDS
        try:
            while not ours.poll(0.02):
                if not process.is_alive() and not ours.poll():
                    return f"the process died with status {process.exitcode}"
                readers = sum(megabytes("VmHWM", pid) for pid in pdf_readers(process.pid))
                READERS_MB.value = max(READERS_MB.value, readers)
                if megabytes("VmRSS", process.pid) + readers > CAP_MB:
                    return f"passed the cap of {CAP_MB} MB"
                if time.monotonic() > deadline:
                    return f"passed the cap of {CAP_SECONDS} s"
            return ours.recv()
        finally:
            process.kill()
            process.join()


def try_limit(trial):
    results = capped(trial.prepare, trial.sizes)
    if isinstance(results, str):
        print(f"{trial.name:60} FAILED: {results}")
        return False
    verdicts = [trial.verdict(result[0]) for result in results]
    cells = (
        f"{verdict or 'WRONG':8}{seconds:6.2f} s {peak:5.0f} MB"
        for verdict, (_, seconds, _, peak) in zip(verdicts, results, strict=True)
    )
    print(f"{trial.name:60}", "   ".join(cells))
    for verdict, (result, *_) in zip(verdicts, results, strict=True):
        if not verdict:
            print(f"    it gave: {str(result)[:300]}")
    return all(verdicts)


def try_growth(name, usual, prepare):
    figures = []
    for size in (usual, 10 * usual):
        # A small first go pays for imports and caches.
        results = capped(prepare, (usual // 10, size))
        if isinstance(fault := results if isinstance(results, str) else results[1][0], str):
            print(f"{name:40} FAILED: {fault}")
            return False
        figures.append(results[1][2:])
    (cpu, peak), (more_cpu, more_peak) = figures
    print(
        f"{name:40}{usual:8,} {cpu:6.3f} s {peak:4.0f} MB   {more_cpu:6.3f} s {more_peak:4.0f} MB"
        f"   {more_cpu / cpu:5.1f} {more_peak / max(peak, 1):5.1f}"
    )
    return more_cpu / cpu <= WORST_RATIO


def untried():
    table = (ROOT / "docs/reference/limits.md").read_text("utf-8").partition("\n## ")[0]
    rows = re.findall(r"^\|[^|]*\| ([^|]+) \| \d", table, re.MULTILINE)
    return [row for row in rows if row not in {t.name.partition(": ")[0] for t in LIMITS}]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="trials whose name matches this pattern")
    only = parser.parse_args().only
    for name in [name for name in os.environ if name.startswith("CREWYARD_")]:
        del os.environ[name]
    sys.stdout.reconfigure(line_buffering=True)
    logging.disable(logging.WARNING)
    started = time.monotonic()
    for module in runs.SLOW_IMPORTS:
        importlib.import_module(module)
    gc.freeze()

    print(f"{'Limit':60} {'Just past':28}Far past")
    passed = [try_limit(trial) for trial in LIMITS if re.search(only, trial.name)]
    print(f"\n{'Input':40}{'Usual':>8} {'CPU, memory':19}{'Ten times':19}Ratios (of 1 MB or more)")
    passed += [try_growth(*trial) for trial in GROWTH if re.search(only, trial[0])]
    if rows := untried():
        print("\nNot tried:", *rows, sep="\n  ")
    print(f"{sum(passed)} of {len(passed)} passed in {time.monotonic() - started:.0f} s")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
