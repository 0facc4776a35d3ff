"""What the agents are told of a project unasked: its map, and the parts of files that matter."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from .tree import ARCHITECTURE, PLAN, Tree

MAX_MAP_CHARS = 12_000
_MAX_SURVEYED = 2000
_NAMES_IN_A_FOLDER = (200, 60, 20, 8, 3, 0)
_BEFORE, _AFTER, _HEAD = 8, 30, 15
_NAME = re.compile(r"[^\W\d]\w{2,}")

DEFINITION = re.compile(
    r"\s{0,8}(?:(?:export|default|public|private|protected|static|async|pub|abstract|final) )*"
    r"(?:def|class|function|func|fn|interface|struct|enum|impl|trait|type|module|object|\(def\w*) "
    r"|(?:export )?const \w+ = |#{2,3} \S|<(?:template|script|style)\b"
)


def survey(tree: Tree, languages: Mapping[str, Sequence[str]]) -> tuple[list[str], str]:
    """The map's lines, and the languages that make up a fifth or more of the code."""
    files = [f for f in tree.all_files() if f not in (PLAN, ARCHITECTURE) and tree.lists(f)]
    known = {mark.lower(): name for name, marks in languages.items() for mark in marks}
    names = (file.rpartition("/")[2].lower() for file in files[:_MAX_SURVEYED])
    found = (known.get(name) or known.get(f".{name.rpartition('.')[2]}") for name in names)
    counts = Counter(filter(None, found))
    main = [name for name, count in counts.most_common(3) if count >= counts.total() / 5]
    return _map(tree, files), ", ".join(main)


def _map(tree: Tree, files: Sequence[str]) -> list[str]:
    """A line for each folder. To fit, it names fewer files, and then folds deep folders up."""
    folders: dict[str, list[str]] = defaultdict(list)
    for file in files:
        folders[file.rpartition("/")[0]].append(file)
    deepest = max((folder.count("/") + 1 for folder in folders), default=1)
    forms = [*((deepest, n) for n in _NAMES_IN_A_FOLDER), *((d, 0) for d in range(deepest, 0, -1))]

    def lines(depth: int, names: int, shows: bool) -> Iterable[str]:
        counts = Counter[str]()
        for folder, own in folders.items():
            counts["/".join(folder.split("/")[:depth])] += len(own)
        for folder, count in sorted(counts.items()):
            own = folders.get(folder, [])
            most = names if folder else max(names, _NAMES_IN_A_FOLDER[2])
            shown = list(islice(filter(tree.shows, own) if shows else own, most))
            more = [f"({count - len(shown):,} more files)"] if count > most else []
            yield f"{folder or '.'}/: " + ", ".join([*(f.rpartition("/")[2] for f in shown), *more])

    fits = (form for form in forms if sum(map(len, lines(*form, False))) <= MAX_MAP_CHARS)
    return list(lines(*next(fits, forms[-1]), True))


def relevant_ranges(
    path: str, lines: Sequence[str], about: str, most: int
) -> list[tuple[int, int]]:
    """First and last lines, from 1. They are around the line numbers that the text gives for this
    file, and then around its words, the rarest first. With neither, it is the file's start."""
    name = re.escape(path.rpartition("/")[2])
    places = re.findall(
        rf"{name}\W{{1,3}}(?:line |L|第 ?)?(\d{{1,7}})|line (\d{{1,7}}) (?:of|in) \S*{name}", about
    )
    scores = {int(after or before): 1000.0 for after, before in places}
    asked = set(_NAME.findall(re.sub(rf"\S*{name}", " ", about)))
    held = [asked.intersection(_NAME.findall(line[:500])) for line in lines]
    counts = Counter(word for words in held for word in words)
    for number, (line, words) in enumerate(zip(lines, held, strict=True), 1):
        # A name from code says more than a word that a comment happens to share.
        weights = (
            math.log(len(lines) / counts[w]) * (1 if w.isalpha() and w.islower() else 3)
            for w in words
        )
        if score := sum(weights) * (4 if DEFINITION.match(line) else 1):
            scores[number] = scores.get(number, 0) + score
    chosen = set(range(1, _HEAD + 1))
    for number in sorted(scores, key=lambda n: -scores[n])[:most]:
        around = range(max(1, number - _BEFORE), min(len(lines), number + _AFTER) + 1)
        if len(wider := chosen.union(around)) <= most:
            chosen = wider
    if len(chosen) == _HEAD:
        return [(1, most)]
    firsts, lasts = ([n for n in sorted(chosen) if n + step not in chosen] for step in (-1, 1))
    return list(zip(firsts, lasts, strict=True))
