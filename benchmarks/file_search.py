"""`file_search` and `grep_search` in a tree of 50,000 files, against git and `find`.

    python benchmarks/file_search.py

Cold is the first search of a new process, which walks the tree and compiles every .gitignore. Warm
is a later search of the same turn. The system's file cache is warm for both, and for the peers.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from core.coding.project.tools import ProjectTools
from core.coding.project.tree import Tree
from core.coding.rules import load_rules

FILES, FOLDERS, IGNORE_FILES, ROUNDS = 50_000, 5_000, 100, 5
WORDS = ["user", "order", "cart", "auth", "api", "view", "store", "util", "test", "page", "订单"]
WANTED = "billing/payment_gateway.py"
QUERIES = {"exact": "payment_gateway", "misspelt": "paymnet_gatway.py", "initials": "pmtgtw"}
PATTERNS = {"grep, a name": r"\bcharge_card\(", "grep, a runaway pattern": r"^(\w+\s*)+card\(\)$"}


def plant(root):
    dice, folders = random.Random(1), [root]
    for number in range(FOLDERS):
        folders.append(dice.choice(folders) / f"{dice.choice(WORDS)}{number}")
        folders[-1].mkdir()
    for number in range(FILES - 1):
        name = f"{'_'.join(dice.sample(WORDS, 2))}{number}.{dice.choice(['py', 'ts', 'vue', 'md'])}"
        lines = (" ".join(dice.choices(WORDS[:-1], k=7)) for _ in range(dice.randrange(10, 200)))
        (dice.choice(folders) / name).write_text("\n".join(lines) + " 订单" * (number % 10 == 0))
    (folders[-1] / WANTED).parent.mkdir()
    (folders[-1] / WANTED).write_text("charge_card()\n")
    forms = ("*.tmp{}", "build{}/", "/out{}", "**/cache{}/*.bin")
    (root / ".gitignore").write_text("".join(f"{forms[n % 4].format(n)}\n" for n in range(150)))
    for number, folder in enumerate(dice.sample(folders[1:], IGNORE_FILES)):
        (folder / ".gitignore").write_text("".join(f"{form.format(number)}\n" for form in forms))
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)


def searcher(root):
    rules = load_rules(None)
    tools = ProjectTools(Tree(root, rules.files), rules.wording)

    def search(query):
        if query in PATTERNS.values():
            assert tools.grep_search(query).endswith(f"{WANTED}:1: charge_card()")
        else:
            assert tools.file_search(query).split("\n")[0].endswith(WANTED)

    return search


def seconds(work):
    """By the clock, and of CPU."""
    began, used = time.perf_counter(), sum(os.times()[:4])
    work()
    return time.perf_counter() - began, sum(os.times()[:4]) - used


def main():
    with tempfile.TemporaryDirectory() as folder:
        plant(root := Path(folder).resolve())
        run = partial(subprocess.run, cwd=root, check=True, capture_output=True)
        git = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
        warm = searcher(root)
        warm(WANTED)
        measures = {
            "git ls-files": partial(seconds, partial(run, git)),
            "find": partial(seconds, partial(run, ["find", ".", "-iname", "*payment_gateway*"])),
            "git grep": partial(
                seconds, partial(run, ["git", "grep", "--untracked", "-i", "charge_card"])
            ),
        }
        for kind, query in (QUERIES | PATTERNS).items():
            cold = partial(run, [sys.executable, Path(__file__).resolve(), root, query])
            measures[f"cold, {kind}"] = lambda cold=cold: json.loads(cold().stdout)
            measures[f"warm, {kind}"] = partial(seconds, partial(warm, query))
        rounds = [{name: measure() for name, measure in measures.items()} for _ in range(ROUNDS)]
    peer = statistics.median(each["git ls-files"][0] for each in rounds)
    print(f"Medians of {ROUNDS}, at a load of {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    for name in measures:
        clock, cpu = map(statistics.median, zip(*(each[name] for each in rounds), strict=True))
        print(f"{name:30} {clock:.2f} s  {cpu:.2f} s of CPU  {clock / peer:.2f} x git ls-files")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(json.dumps(seconds(partial(searcher(Path(sys.argv[1])), sys.argv[2]))))
    else:
        main()
