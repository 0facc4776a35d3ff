"""Fit the weights in knowledge/confidence.py, and check the weights that are there now.

python benchmarks/calibrate.py      # needs CREWYARD_TEST_DATA

From each judged set come collections of one document up to all of them. A positive example is a
question with its own passage, and a negative one is a stranger's question with the best passage
that it finds. The fit uses the questions at even positions, and the check those at odd ones.
"""

import math
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from judged_sets import cache_vectors, load

from core.db.database import connect
from core.db.knowledge_read import reading
from core.knowledge.embeddings import find_nearest, local_embedder
from core.knowledge.keyword import KeywordSearch
from core.knowledge.query import parse
from core.knowledge.retrieval import WEIGHTS, features, rank

SETS = (
    *("handbook-en", "handbook-zh", "handbook-zh@handbook-en", "handbook-en@handbook-zh"),
    *("xquad-en", "xquad-zh", "xquad-zh@xquad-en", "xquad-en@xquad-zh"),
    *("scifact", "cmrc2018-dev", "2wiki-101"),
)
# Documents in a collection, and how many such collections are drawn.
SIZES = {1: 16, 4: 8, 30: 3, None: 1}
QUESTIONS = 80
# Benchmark questions borrow their passage's words. Those to a handbook do not, as in real use.
HANDBOOK_WEIGHT = 2


def examples(folder):
    """By kind of evidence, half (0 to fit, 1 to check), set, size and label: rows of features."""
    rows = defaultdict(list)
    for name in SETS:
        judged, draw = load(name), random.Random(name)
        answers = {id for question in judged.questions for id in question.relevant}
        answering = [document for document in judged.documents if document["_id"] in answers]
        for size, draws in SIZES.items():
            for number in range(draws if (size or 0) < len(answering) else 0):
                documents = draw.sample(answering, size) if size else judged.documents
                collection = f"{name}-{size}-{number}"
                judged.index(folder, "local", collection, documents)
                held = {document["_id"] for document in documents}
                for half in (0, 1):
                    own = [q for q in judged.questions[half::2] if held & {*q.relevant}]
                    for asked in (own, judged.strangers[half::2]):
                        for question in draw.sample(asked, min(len(asked), QUESTIONS // draws)):
                            for kind, values in describe(folder, collection, question, "@" in name):
                                rows[kind, half, name, size, bool(question.relevant)].append(values)
    return rows


def describe(folder, collection, question, across_languages):
    yield "asked", ()
    with reading(connect(f"sqlite:///{folder}/knowledge.db"), "default", collection) as reader:
        keywords = KeywordSearch(reader, parse(question.text))
        matches = keywords.search(10)
        embedder = local_embedder()
        vector = embedder.embed([question.text])[0]
        nearest = find_nearest(reader, embedder.name, vector, 10, math.inf)
        for meaning in (nearest,) if across_languages else (None, nearest):
            hits = rank("hybrid", keywords, matches, meaning, {}, 10, math.inf)
            found = [h.passage for h in hits if h.passage.document in question.relevant]
            for passage in found[:1] if question.relevant else [h.passage for h in hits[:1]]:
                readings = features(keywords, meaning, passage.id)
                yield readings[0] if across_languages else max(readings, key=lambda r: r[1][1])


def table(rows, kind, half):
    """Features, labels and weights. Each set and size counts alike, and so does each label.

    A question that finds nothing gives no row, but keeps its share of the weight.
    """
    x, y, w, totals = [], [], [], Counter()
    for (its_kind, its_half, name, size, label), values in rows.items():
        # A few passages are in another language than the rest of their set.
        if (its_kind, its_half) == (kind, half) and (kind == "meaning") == ("@" in name):
            asked = len(rows["asked", half, name, size, label])
            each = (HANDBOOK_WEIGHT if "handbook" in name else 1) / max(asked, 10)
            totals[label] += each * asked
            x, y, w = x + values, y + [label] * len(values), w + [each] * len(values)
    w = np.array([each / totals[label] for each, label in zip(w, y, strict=True)])
    return np.array(x, float), np.array(y, float), w / w.sum()


def predict(x, weights):
    return 1 / (1 + np.exp(-x @ np.array(weights)))


def fit(x, y, w, ridge=1e-4):
    """Logistic regression by Newton's method."""
    weights = np.zeros(x.shape[1])
    for _ in range(50):
        p = predict(x, weights)
        curvature = (x.T * w * p * (1 - p)) @ x + ridge * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, x.T @ (w * (p - y)) + ridge * weights)
    return weights


def report(rows):
    for kind, shipped in WEIGHTS.items():
        print(f'"{kind}": {tuple(fit(*table(rows, kind, 0)).round(2).tolist())},')
        x, y, w = table(rows, kind, 1)
        p, error = predict(x, shipped), 0
        for low in (0, 0.2, 0.4, 0.6, 0.8):
            if (band := (low <= p) & (p < low + 0.2)).any():
                said, was = (np.average(values[band], weights=w[band]) for values in (p, y))
                error += w[band].sum() * abs(said - was)
                print(f"    held out, scores from {low:.1f}: mean {said:.2f}, right {was:.2f}")
        print(f"    expected calibration error {error:.3f}, on {len(y):,} examples")


if __name__ == "__main__":
    cache_vectors()
    with tempfile.TemporaryDirectory() as folder:
        report(examples(Path(folder)))
