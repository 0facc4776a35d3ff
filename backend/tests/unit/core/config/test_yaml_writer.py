import random
import re

import pytest

from core.config.yaml_reader import parse_yaml
from core.config.yaml_writer import with_text
from core.errors import UsageError

FILE = """\
# head
plain:  # one
  text: some words  # two
  last: 1
folded:
  text: >-  # three
      folded
      lines

  # four
  last: 2
literal:
  text: |
    kept
     lines
quoted:
  text: "a # b
    c"
flow: {text: 中文, last: 3}  # five
base: &base
  text: shared
merged:
  <<: *base
listed:
  text:
  - first  # six
  - second
end:
  text: no line end"""
KEYS = [
    *((name, "text") for name in ("plain", "folded", "literal", "quoted", "flow", "merged", "end")),
    ("listed", "text", 0),
    ("listed", "text", 1),
]
PIECES = [
    *" \n\t:-'\"{}[],&*!|>%@`\\",
    ": ",
    "\n\n",
    "word ",
    "x" * 60,
    "中文。",
    "😀",
    "no",
    "12",
    "\x85",
    "\u2028",
    " #",
]


def test_any_text_reads_back_and_nothing_else_changes():
    chance = random.Random(1)
    for _ in range(300):
        value = "".join(chance.choices(PIECES, k=chance.randint(1, 12))).strip() or "x"
        key, wanted = chance.choice(KEYS), parse_yaml(FILE, "f").data
        text = with_text(parse_yaml(FILE, "f"), key, value)
        got = parse_yaml(text, "f").data
        holders = (
            (got[key[0]], wanted[key[0]])
            if len(key) == 2
            else (got[key[0]]["text"], wanted[key[0]]["text"])
        )
        assert holders[0].pop(key[-1]).strip() == value
        holders[1].pop(key[-1])
        assert got == wanted
        comments = r"# (?:head|one|two|three|four|five|six)"
        assert re.findall(comments, text) == re.findall(comments, FILE)


def test_a_text_that_others_share_is_refused():
    with pytest.raises(UsageError, match="an anchor shares it"):
        with_text(parse_yaml(FILE, "f"), ("base", "text"), "new")
