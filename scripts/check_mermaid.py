"""Hold the coding assistant's check on diagrams against Mermaid's own parser.

    python scripts/check_mermaid.py FOLDER [MUTANTS] [SEED]

FOLDER is where "npm install mermaid jsdom" was run.
"""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

from core.coding.mermaid.diagram import Diagram, merged
from core.coding.mermaid.grammar import with_links
from core.coding.source import split_lines

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "backend" / "tests"))

from support.diagrams import INVALID, SAVED, VALID  # noqa: E402

TOKEN = re.compile(r"\w+|\s+|[-=.<>]+|.")
ODD = [*"\"'`[](){}<>|&;:#%@*/\\-=.,~!?+$^ \t\n1ox中é😀，（", "%%", "#35;", "direction TB", "<br>"]
WORDS = "end End class style default graph click call note state title as o x v loop in".split()  # noqa: SIM905


def mutant(dice: random.Random) -> str:
    header, *lines = split_lines(dice.choice(VALID))
    if dice.random() < 0.7:
        lines = dice.sample(lines, min(len(lines), dice.randint(1, 3)))
    tokens = TOKEN.findall("\n".join([header, *lines]))
    for _ in range(dice.randint(0, 3)):
        at = dice.randrange(len(tokens) + 1)
        new = dice.choice([ODD, ODD, WORDS, tokens or ODD, [""]])
        tokens[at : at + dice.randint(0, 1)] = [dice.choice(new)]
    return "\n".join(merged([], "".join(tokens))) + "\n"


def rendered(dice: random.Random) -> str:
    def label() -> str:
        return "".join(dice.choices(ODD + WORDS, k=dice.randint(1, 6)))

    return "\n".join(with_links([], [(label(), label()), ("App", label())])) + "\n"


def accepts(text: str) -> bool:
    return Diagram(split_lines(text)).fault() is None


def main(folder: str, mutants: str = "50000", seed: str = "1") -> int:
    dice = random.Random(seed)
    tried = {mutant(dice) for _ in range(int(mutants))} | {rendered(dice) for _ in range(1000)}
    good = [*VALID, *SAVED, *sorted(filter(accepts, tried))]
    parser = ["node", HERE / "mermaid_parse.mjs"]
    texts = json.dumps([*good, *INVALID])
    done = subprocess.run(
        parser, input=texts, cwd=folder, capture_output=True, text=True, check=True
    )
    errors = json.loads(done.stdout)
    wrong = [(text, error) for text, error in zip(good, errors, strict=False) if error]
    wrong += [(text, "we refuse it") for text in VALID if not accepts(text)]
    wrong += [
        (t, "it is valid") for t, e in zip(INVALID, errors[len(good) :], strict=True) if not e
    ]
    for text, error in sorted(wrong, key=lambda pair: len(pair[0]))[:25]:
        print(repr(text[:200]), "\n   ", repr(error[-110:]))
    print(f"{len(tried):,} tried, {len(good):,} accepted, {len(wrong)} disagreements")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
