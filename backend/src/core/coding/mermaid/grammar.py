"""What is known of one type of diagram, and the pieces that the types share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

MAX_STATEMENT_CHARS = 2000

LETTER = r"A-Za-z_À-ÖØ-öø-ÿА-я\u3041-\u3096\u30a1-\u30fa\u4e00-\u9fcc\uac00-\ud7a3"
WORD = rf"[{LETTER}0-9]"
QUOTED = r'" ?[^"`\s][^"`\n]*+"'
_PROPERTY = r"(?:fill|stroke|color|opacity|font|background|border|text|r[xy])(?:-[a-z]{3,})?"
_WORD_IN_CSS = r"(?!style|class|graph|subgraph|flow|inter|default|click|call|href)[a-z]{4,}|red"
_COLOUR = rf"\#[0-9A-Fa-f]{{3,8}}|{_WORD_IN_CSS}"
CSS = rf"{_PROPERTY}: ?(?:{_COLOUR}|[0-9.]++(?:px|em|%)?(?:(?:, ?| )[0-9]++)*+)"
STYLES = rf"(?>{CSS})(?:, ?(?>{CSS}))*+"
DIRECTION = r"direction (?:TB|BT|LR|RL)"
ACCESSIBLE = r"acc(?:Title|Descr) ?: ?\S.*"


@dataclass(frozen=True)
class Grammar:
    """The common part of a type's syntax: whatever fits it, Mermaid accepts. Patterns are matched
    against whole statements, with single spaces."""

    header: str
    statements: Mapping[str, tuple[str, ...]]
    """By the block that they are directly in. Those under "*" may be in any that has no entry."""
    opens: Mapping[str, str] = field(default_factory=dict)
    """How each block begins, loosely, so that it is seen even in a form that we do not know."""
    closes: str = r"\}"
    names: str = ""
    """Finds the names of a statement's parts, once its labels are taken out."""
    labels: str = r'"[^"]*"|:.*'

    def allows(self, block: str, statement: str) -> bool:
        patterns = self.statements.get(block) or self.statements["*"]
        return any(re.fullmatch(pattern, statement) for pattern in patterns)

    def opened_by(self, statement: str) -> str | None:
        return next((name for name, p in self.opens.items() if re.fullmatch(p, statement)), None)

    def names_in(self, statement: str) -> list[str]:
        return re.findall(self.names, re.sub(self.labels, " ", statement[:MAX_STATEMENT_CHARS]))


def unless(keywords: str, flags: str = "") -> str:
    """Mermaid's lexers end a keyword wherever an ASCII word ends."""
    return rf"(?!(?{flags}:{'|'.join(keywords.split())})(?![A-Za-z0-9_]))"


@dataclass(frozen=True, slots=True)
class Statement:
    line: int
    indent: int
    text: str
    block: str
    """The kind of block that it is directly in, if any."""
