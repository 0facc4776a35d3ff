"""Task types on CLINC150 and on the packaged templates, and what a thought costs.

    CREWYARD_TEST_DATA=... python benchmarks/thought.py [--split val] [--embeddings local]

Tune on `--split val`. The test split, the default, is for reporting.
"""

import argparse
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import bm25s
import Stemmer
import yaml

from core.config.initial.init_data import open_database
from core.config.settings import load_settings
from core.config.thought_templates import GENERAL, TEMPLATES_FILE
from core.knowledge.store import Knowledge
from core.thought.thinker import Thinker

REQUESTS = Path(__file__).parent.parent / "backend" / "tests" / "support" / "requests.yaml"
SHOTS = 10


def thinker(folder, **templates):
    """Through a templates file, as a user would give it."""
    config = Path(tempfile.mkdtemp(dir=folder))
    (config / TEMPLATES_FILE).parent.mkdir()
    (config / TEMPLATES_FILE).write_text(yaml.safe_dump(templates))
    settings = load_settings(config_dir=config, database_url=f"sqlite:///{folder}/thought.db")
    return Thinker(settings, open_database(settings))


def bm25_labels(examples, texts):
    """The peer: each intent's examples are one document."""
    options = {"stopwords": None, "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    index = bm25s.BM25()
    index.index(bm25s.tokenize(list(map(" ".join, examples.values())), **options), show_progress=0)
    asked = bm25s.tokenize(texts, **options)
    return index.retrieve(asked, list(examples), k=1, show_progress=False).documents[:, 0]


def clinc(folder, rows, split, embeddings, draws):
    pool = defaultdict(list)
    for row in rows:
        if row["split"] == "train" and row["label"] != "oos":
            pool[row["label"]].append(row["text"])
    inside = [row for row in rows if row["split"] == split and row["label"] != "oos"]
    outside = [row["text"] for row in rows if row["split"] == split and row["label"] == "oos"]
    texts, labels = [row["text"] for row in inside], [row["label"] for row in inside]
    floor = thinker(folder).templates.min_confidence
    options = {"extend": False, "embeddings": embeddings, "min_confidence": 0}
    figures = defaultdict(list)
    for draw in range(draws):
        chance = random.Random(draw)
        examples = {label: chance.sample(pool[label], SHOTS) for label in sorted(pool)}
        types = {label: {"examples": each} for label, each in examples.items()}
        think = thinker(folder, task_types=types, **options).think
        thoughts = [think(text) for text in texts]
        right = [
            thought.task_type == label for thought, label in zip(thoughts, labels, strict=True)
        ]
        sure = [thought.confidence >= floor for thought in thoughts]
        # A task type's name is read as an example. Numbers in place of names leave only the ten.
        numbers = {label: f"t{number}" for number, label in enumerate(types)}
        nameless = {numbers[label]: task for label, task in types.items()}
        blind = thinker(folder, task_types=nameless, **options).think
        peer = zip(bm25_labels(examples, texts), labels, strict=True)
        for name, values in {
            "in-scope accuracy": right,
            "  with the intents' names hidden": [
                blind(row["text"]).task_type == numbers[row["label"]] for row in inside
            ],
            "  bm25s, same examples": [guess == label for guess, label in peer],
            "mean confidence": [thought.confidence for thought in thoughts],
            f"accuracy, counting under {floor} as wrong": map(min, right, sure),
            "out of scope and left general": [think(t).confidence < floor for t in outside],
        }.items():
            figures[name].append(statistics.fmean(values))
    print(f"CLINC150 {split}: {len(texts)} in scope, {SHOTS} examples an intent, {draws} draws")
    for name, values in figures.items():
        print(f"  {name:42}{statistics.fmean(values):.3f}  ({min(values):.3f}-{max(values):.3f})")


def packaged(folder, embeddings):
    think = thinker(folder, embeddings=embeddings).think
    print("Packaged task types, on model-labelled requests")
    for language, types in yaml.safe_load(REQUESTS.read_text(encoding="utf-8")).items():
        pairs = [(think(text).task_type, name) for name, texts in types.items() for text in texts]
        right = sum(guess == name for guess, name in pairs)
        unsure = sum(guess == GENERAL != name for guess, name in pairs)
        print(f"  {language}: {right} of {len(pairs)} right, {unsure} left general")


def cost(folder, data, texts, embeddings):
    open_database(load_settings(database_url=f"sqlite:///{folder}/thought.db"))
    started = time.process_time()
    mind = thinker(folder, embeddings=embeddings)
    print(f"Building a thinker: {time.process_time() - started:.3f} s of CPU")
    started = time.process_time()
    for text in texts:
        mind.think(text)
    each = (time.process_time() - started) / len(texts) * 1000
    print(f"A thought with no documents: {each:.3f} ms of CPU")
    scifact = data / "retrieval" / "scifact"
    documents = Knowledge("scifact", database_url=f"sqlite:///{folder}/thought.db")
    documents.add(sorted(scifact.glob("corpus*.jsonl")))
    claims = (scifact / "queries.jsonl").read_text().splitlines()[:200]
    seconds = []
    for line in claims:
        started = time.perf_counter()
        mind.think_and_record(json.loads(line)["text"], knowledge=documents)
        seconds.append(time.perf_counter() - started)
    passages, p95 = sum(f.passages for f in documents.files()), statistics.quantiles(seconds, n=20)
    print(
        f"A thought with its search of {passages:,} passages and its audit row: "
        f"first {seconds[0]:.3f} s, median {statistics.median(seconds):.3f} s, p95 {p95[-1]:.3f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--embeddings", help="local, or a provider/model")
    parser.add_argument("--draws", type=int, default=5, help="random choices of the examples")
    options = parser.parse_args()
    if not (data := os.environ.get("CREWYARD_TEST_DATA")):
        sys.exit("Set CREWYARD_TEST_DATA to the folder that holds intents/ and retrieval/.")
    lines = Path(data, "intents", "clinc150", "data.jsonl").read_text().splitlines()
    rows = [json.loads(line) for line in lines]
    with tempfile.TemporaryDirectory() as folder:
        texts = [row["text"] for row in rows if row["split"] == options.split]
        cost(folder, Path(data), texts[::10], options.embeddings)
        packaged(folder, options.embeddings)
        if options.embeddings:
            from judged_sets import cache_vectors

            cache_vectors()
        clinc(folder, rows, options.split, options.embeddings, options.draws)


if __name__ == "__main__":
    main()
