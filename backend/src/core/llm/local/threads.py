"""How many threads llama.cpp gets.

Its threads wait for each other hundreds of times a token, so one of them without a core of its
own makes it ten to a hundred times slower, while half of the cores give most of the speed.
"""

import math
import os
import time
from pathlib import Path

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
