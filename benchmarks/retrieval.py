"""Retrieval quality in every mode, beside bm25s, with the packaged settings throughout.

python benchmarks/retrieval.py [SET ...] [--no-vectors] [--questions N]  # needs CREWYARD_TEST_DATA

The first run embeds every corpus, which takes about 40 minutes on one core; later ones find the
vectors in benchmarks/.cache. Flagged shares are of the held-out questions only.
"""

import argparse
import re
import tempfile
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import bm25s
import Stemmer
from bm25s.stopwords import STOPWORDS_EN
from judged_sets import cache_vectors, load, spread

from core.knowledge.evaluation import evaluate, judge

SETS = (
    *("scifact", "cmrc2018-dev", "2wiki-101", "xquad-en", "xquad-zh", "xquad-zh@xquad-en"),
    *("handbook-en", "handbook-zh"),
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
    print(f"  {name:<22}{''.join(cells)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--no-vectors", action="store_true")
    parser.add_argument("--questions", type=int, default=400, help="about this many of a set")
    arguments = parser.parse_args()
    cache_vectors()
    for name in arguments.sets:
        judged = load(name)
        if len(judged.questions) > arguments.questions:
            judged = replace(judged, questions=spread(judged.questions, arguments.questions))
        print(f"{name}: {len(judged.questions):,} questions, {len(judged.strangers)} strangers")
        print(f"{'':<24}{''.join(f'{column:>10}' for column in COLUMNS)}")
        show("bm25s", peer(judged))
        with tempfile.TemporaryDirectory() as folder:
            knowledge = judged.index(Path(folder), None)
            for mode in ("keyword", "graph", "auto"):
                show("auto, no vectors" if mode == "auto" else mode, ours(knowledge, judged, mode))
            if not arguments.no_vectors:
                knowledge = judged.index(Path(folder), "local")
                for mode in ("vector", "hybrid", "auto"):
                    show(mode, ours(knowledge, judged, mode))


if __name__ == "__main__":
    main()
