"""A first look at a project, for prompts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

from .documents import ARCHITECTURE, PLAN
from .tree import Tree

_LOOKED_AT = 2000
_LISTED = 100


def survey(tree: Tree, languages: Mapping[str, Sequence[str]]) -> tuple[list[str], str]:
    """Its shallowest files, and the languages that a fair share of its code is in."""
    nearest = islice(tree.files(), _LOOKED_AT)
    files = [file for file in nearest if file not in (PLAN, ARCHITECTURE) and tree.shows(file)]
    known = {mark.lower(): name for name, marks in languages.items() for mark in marks}
    names = (file.rpartition("/")[2].lower() for file in files)
    found = (known.get(name) or known.get(f".{name.rpartition('.')[2]}") for name in names)
    counts = Counter(filter(None, found))
    main = [name for name, count in counts.most_common(3) if count >= counts.total() / 5]
    return sorted(files[:_LISTED]), ", ".join(main)
