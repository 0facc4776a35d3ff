"""`file_search` in a tree of 50,000 files, against `git ls-files` and `find`.

    python benchmarks/file_search.py

Nothing is indexed, so every search walks the tree, as the peers do. Cold is the first search of a
new process, which also reads and compiles every .gitignore. The system's file cache is warm.
"""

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


def plant(root):
    dice, folders = random.Random(1), [root]
    for number in range(FOLDERS):
        folders.append(dice.choice(folders) / f"{dice.choice(WORDS)}{number}")
        folders[-1].mkdir()
    for number in range(FILES - 1):
        name = f"{'_'.join(dice.sample(WORDS, 2))}{number}.{dice.choice(['py', 'ts', 'vue', 'md'])}"
        (dice.choice(folders) / name).touch()
    (folders[-1] / WANTED).parent.mkdir()
    (folders[-1] / WANTED).touch()
    forms = ("*.tmp{}", "build{}/", "/out{}", "**/cache{}/*.bin")
    (root / ".gitignore").write_text("".join(f"{forms[n % 4].format(n)}\n" for n in range(150)))
    for number, folder in enumerate(dice.sample(folders[1:], IGNORE_FILES)):
        (folder / ".gitignore").write_text("".join(f"{form.format(number)}\n" for form in forms))
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)


def searcher(root):
    rules = load_rules(None)
    tools = ProjectTools(Tree(root, rules.files), rules.wording)

    def search(query):
        assert tools.file_search(query).split("\n")[0].endswith(WANTED)

    return search


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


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
        }
        for kind, query in QUERIES.items():
            cold = partial(run, [sys.executable, Path(__file__).resolve(), root, query])
            measures[f"cold, {kind}"] = lambda cold=cold: float(cold().stdout)
            measures[f"warm, {kind}"] = partial(seconds, partial(warm, query))
        rounds = [{name: measure() for name, measure in measures.items()} for _ in range(ROUNDS)]
    peer = statistics.median(each["git ls-files"] for each in rounds)
    for name in measures:
        median, worst = (pick(each[name] for each in rounds) for pick in (statistics.median, max))
        print(f"{name:16} {median:.2f} s (worst {worst:.2f})  {median / peer:.1f} x git ls-files")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(seconds(partial(searcher(Path(sys.argv[1])), sys.argv[2])))
    else:
        main()
