"""Retrieval quality in every mode, beside bm25s, with the packaged settings throughout.

python benchmarks/retrieval.py [SET ...] [--no-vectors] [--postgres] [--questions N]

It needs CREWYARD_TEST_DATA. The first run embeds every corpus, which takes up to 40 minutes on one
core; later ones find the vectors in benchmarks/.cache.
Flagged shares are of the held-out questions only.
"""

import argparse
import contextlib
import re
import tempfile
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import bm25s
import Stemmer
from bm25s.stopwords import STOPWORDS_EN
from judged_sets import cache_vectors, load, postgres_databases, spread

from core.knowledge.evaluation import evaluate, judge

SETS = (
    *("scifact", "cmrc2018-dev", "2wiki-101", "xquad-en", "xquad-zh", "xquad-zh@xquad-en"),
    *("handbook-en", "handbook-zh", "colloquial-en", "colloquial-zh"),
)
COLUMNS = ("nDCG@10", "held out", "hit@5", "all@8", "flagged", "strangers")

stemmer = Stemmer.Stemmer("english")


def peer_tokens(text):
    """bm25s's usual English analysis, with pairs of characters for Chinese."""
    words = re.findall(r"[^\W\u3400-\u9fff]{2,}", text.lower())
    pairs = [a + b for run in re.findall("[\u3400-\u9fff]+", text) for a, b in pairwise(run)]
    return stemmer.stemWords([word for word in words if word not in STOPWORDS_EN]) + pairs


def peer(judged):
    index = bm25s.BM25()
    texts = (f"{document['title']} {document['text']}" for document in judged.documents)
    index.index([peer_tokens(text) for text in texts], show_progress=False)
    asked = [peer_tokens(question.text) or [""] for question in judged.questions]
    places, scores = index.retrieve(asked, k=10, show_progress=False)
    rows = [
        judge([judged.documents[p]["_id"] for p in found[score > 0]], question.relevant)
        for found, score, question in zip(places, scores, judged.questions, strict=True)
    ]
    ndcg, hit, every = zip(*rows, strict=True)
    return fmean(ndcg), fmean(ndcg[1::2]), fmean(hit), fmean(every), None, None


def ours(knowledge, judged, mode):
    tuned = evaluate(knowledge, judged.questions[::2], mode)
    held = evaluate(knowledge, judged.questions[1::2], mode)
    strangers = evaluate(knowledge, judged.strangers[1::2], mode)
    if degraded := max(part.degraded for part in (tuned, held, strangers)):
        print(f"    (up to {degraded:.1%} of the {mode} searches were degraded)")
    ndcg, hit, every = (
        fmean([getattr(tuned, name), getattr(held, name)], [tuned.questions, held.questions])
        for name in ("ndcg_at_10", "hit_at_5", "all_at_8")
    )
    return ndcg, held.ndcg_at_10, hit, every, held.flagged, strangers.flagged_unanswerable


def show(name, values):
    cells = (f"{'-':>10}" if value is None else f"{value:10.3f}" for value in values)
    print(f"  {name:<30}{''.join(cells)}", flush=True)


def measure(judged, new_database, with_vectors):
    print(f"{'':<32}{''.join(f'{column:>10}' for column in COLUMNS)}")
    show("bm25s", peer(judged))
    urls = {"": None} | ({", PostgreSQL": new_database()} if new_database else {})
    stages = [(None, {"keyword": "keyword", "graph": "graph", "auto": "auto, no vectors"})]
    if with_vectors:
        stages.append(("local", {mode: mode for mode in ("vector", "hybrid", "auto")}))
    with tempfile.TemporaryDirectory() as folder:
        for embeddings, modes in stages:
            stores = {on: judged.index(Path(folder), embeddings, url=u) for on, u in urls.items()}
            for mode, name in modes.items():
                for on, knowledge in stores.items():
                    show(name + on, ours(knowledge, judged, mode))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--no-vectors", action="store_true")
    parser.add_argument("--postgres", action="store_true", help="beside SQLite, on a new server")
    parser.add_argument("--questions", type=int, default=400, help="about this many of a set")
    arguments = parser.parse_args()
    cache_vectors()
    with postgres_databases() if arguments.postgres else contextlib.nullcontext() as new_database:
        for name in arguments.sets:
            judged = load(name)
            if len(judged.questions) > arguments.questions:
                judged = replace(judged, questions=spread(judged.questions, arguments.questions))
            questions, strangers = len(judged.questions), len(judged.strangers)
            print(f"{name}: {questions:,} questions, {strangers} strangers")
            measure(judged, new_database, not arguments.no_vectors)


if __name__ == "__main__":
    main()
