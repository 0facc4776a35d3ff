"""Files by a part of their path, or by a near miss."""

import re
from collections.abc import Iterator
from itertools import islice

from rapidfuzz import fuzz, process

from .tree import Tree

MAX_RESULTS = 10
_MAX_QUERY_CHARS = 200
_NEAR = 70


def search(tree: Tree, query: str) -> list[str]:
    wanted = query.strip().lower().replace("\\", "/").removeprefix("./")[:_MAX_QUERY_CHARS]
    wanted = wanted.removeprefix(f"{tree.root.as_posix().lower()}/")
    paths, seen = tree.all_files(), set[int]()
    ranked = (
        n for n in _ranked([p.lower() for p in paths], wanted) if not (n in seen or seen.add(n))
    )
    return list(islice(filter(tree.shows, (paths[n] for n in ranked)), MAX_RESULTS))


def _ranked(paths: list[str], query: str) -> Iterator[int]:
    """Best first. Each way of matching is tried only if those before it found too little."""
    if not (words := re.findall(r"[^\s*?]+", query)):
        return
    names, last = [path.rpartition("/")[2] for path in paths], words[-1].rpartition("/")[2]

    def closeness(n: int) -> tuple[bool, bool, int, int]:
        name = names[n]
        return (
            last not in (name, name.rpartition(".")[0]),
            last not in name,
            len(name),
            len(paths[n]),
        )

    found = range(len(paths))
    for word in words:
        found = [n for n in found if word in paths[n]]
    yield from sorted(found, key=closeness)
    typed = "".join(words).rpartition("/")[2]
    known = names if "." in typed else [name.rpartition(".")[0] or name for name in names]
    near = process.extract(typed, known, scorer=fuzz.ratio, score_cutoff=_NEAR, limit=None)
    by_path = "/" in query
    near.sort(key=lambda m: (-m[1], -fuzz.partial_ratio(query, paths[m[2]]) if by_path else 0))
    yield from (match[2] for match in near)
    # As in an editor, "usrsvc" finds user_service.py.
    letters = re.compile("".join(f"[^{c}]*+{c}" for c in map(re.escape, "".join(words))))
    for texts in (names, paths) if by_path or len(words) > 1 else (names,):
        yield from sorted((n for n, text in enumerate(texts) if letters.match(text)), key=closeness)
