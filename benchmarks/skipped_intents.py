"""How many messages of CLINC150 `skip_intent_above` spares the Intent call, and how rightly.

    CREWYARD_TEST_DATA=... python benchmarks/skipped_intents.py [--embeddings local]

The threshold for 95% precision is chosen on the validation split, and judged on the test split.
A skipped message that is out of scope counts as wrong.
"""

import argparse
import json
import os
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from thought import SHOTS, thinker

PRECISION = 0.95
SUGGESTED = 0.9
# The validation split has few out-of-scope messages, so they are weighted to the test's share.
OUT_OF_SCOPE_SHARE = 1000 / 5500


def guesses(mind, rows, intents, chance):
    """For each split: every message's confidence, whether its intent is right, and its weight.

    With fewer than all intents, the messages of the others are out of scope too.
    """
    pool = defaultdict(list)
    for row in rows:
        if row["split"] == "train" and row["label"] != "oos":
            pool[row["label"]].append(row["text"])
    names = chance.sample(sorted(pool), intents)
    examples = tuple((name, tuple(chance.sample(pool[name], SHOTS))) for name in names)
    found = {}
    for split in ("val", "test"):
        inside = [row for row in rows if row["split"] == split and row["label"] in names]
        outside = [row for row in rows if row["split"] == split and row["label"] not in names]
        outside = chance.sample(outside, min(len(outside), 1000))
        found[split] = [
            (guess.confidence, guess.task_type == row["label"], share / len(group))
            for group, share in ((inside, 1 - OUT_OF_SCOPE_SHARE), (outside, OUT_OF_SCOPE_SHARE))
            for row in group
            for guess in [mind.intent_of(row["text"], examples)]
        ]
    return found


def skipping(found, threshold):
    """The share of messages that are skipped, and the share of those that are right."""
    skipped = sum(weight for confidence, _, weight in found if confidence >= threshold)
    right = sum(weight for confidence, ok, weight in found if confidence >= threshold and ok)
    return skipped / sum(weight for *_, weight in found), right / (skipped or 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embeddings", help="local, or a provider/model")
    parser.add_argument("--draws", type=int, default=5, help="random choices of the examples")
    options = parser.parse_args()
    if not (data := os.environ.get("CREWYARD_TEST_DATA")):
        sys.exit("Set CREWYARD_TEST_DATA to the folder that holds intents/.")
    lines = Path(data, "intents", "clinc150", "data.jsonl").read_text().splitlines()
    rows = [json.loads(line) for line in lines]
    if options.embeddings:
        from judged_sets import cache_vectors

        cache_vectors()
    with tempfile.TemporaryDirectory() as folder:
        mind = thinker(folder, embeddings=options.embeddings)
        for intents in (150, 10, 3):
            found = defaultdict(list)
            for draw in range(options.draws):
                for split, each in guesses(mind, rows, intents, random.Random(draw)).items():
                    found[split] += each
            thresholds = (number / 100 for number in range(1, 101))
            chosen = next((t for t in thresholds if skipping(found["val"], t)[1] >= PRECISION), 1)
            for threshold in (chosen, SUGGESTED):
                skipped, right = skipping(found["test"], threshold)
                print(f"{intents} intents, at {threshold}: {skipped:.1%} skip, {right:.1%} rightly")


if __name__ == "__main__":
    main()
