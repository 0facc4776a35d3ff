"""Whatever is packed comes back as it was."""

import json
import random
from dataclasses import replace

import pytest

from core.db.packing import Packer, unpack
from core.db.records import Entry
from core.util.hashing import canonical_json, digest

# The last four look like the format's own marks.
PARTS = [
    *({"role": "user", "content": "好" * size} for size in (1, 200, 300, 5000)),
    *({"n": value} for value in (1, 1.0, True, None)),
    "text",
    {"stored": "m1"},
    {"first": 1, "of": ["a", 0]},
    {"packed": True},
    {"content": '"packed":true'},
]


@pytest.mark.parametrize("seed", range(40))
def test_entries_come_back_whole_in_any_order_and_with_any_commits_lost(seed):
    chance, packer = random.Random(seed), Packer()
    messages, originals, stored, blobs = [], [], [], {}
    for number in range(30):
        kept = chance.choice([len(messages)] * 3 + [chance.randint(0, len(messages))])
        messages = messages[:kept] + chance.choices(PARTS, k=chance.randint(0, 3))
        request = {"messages": messages} | {k: chance.choice(PARTS) for k in ("tools", "other")}
        body, kind = canonical_json(request), chance.choice(["model"] * 4 + ["history", "tool"])
        entry = Entry("run", digest(body), number, kind, chance.choice("aab"), "m", body, 0)
        entry.result = {name: chance.choices(PARTS, k=2) for name in ("sent", "turns")}
        packed = packer.pack(entry)
        if chance.random() < 0.8:
            packer.committed(entry, packed)
            blobs |= packed.blobs
            originals.append(entry)
            stored.append(replace(entry, request=packed.request, result=json.loads(packed.result)))
    unpack(chance.sample(stored, len(stored)), blobs)
    assert [(e.request, canonical_json(e.result)) for e in stored] == [
        (e.request, canonical_json(e.result)) for e in originals
    ]
