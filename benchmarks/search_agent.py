"""The search agent's shortlist against relevance judgements, beside plain retrieval.

    CREWYARD_TEST_DATA=... uv run python benchmarks/search_agent.py [--model local] [--questions 20]

Each held-out question is put as a demand for five articles. Plain retrieval is given the bare
question, and its first five documents are taken, with and without those of low confidence.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import fmean, median

from judged_sets import load, spread

from crewyard import search

COUNT = 5
DEMANDS = {
    "scifact": "five articles on {}",
    "xquad-en": "five articles on {}",
    "cmrc2018-dev": "五篇关于{}的文章",
}


def scores(lists, questions):
    """Precision is pooled: relevant articles among all that were returned."""
    hits = [len(set(ids) & q.relevant.keys()) for ids, q in zip(lists, questions, strict=True)]
    pairs = list(zip(lists, questions, strict=True))
    return (
        sum(hits) / max(1, sum(map(len, lists))),
        fmean(hit / len(q.relevant) for hit, q in zip(hits, questions, strict=True)),
        fmean(bool(ids) and ids[0] in q.relevant for ids, q in pairs),
        fmean(map(len, lists)),
    )


def measure(name, arguments, folder):
    judged = load(name)
    knowledge = judged.index(folder, None)
    questions = spread(judged.questions, arguments.questions * 2)[0 if arguments.tuning else 1 :: 2]
    plain, confident, shortlists, seconds = [], [], [], []
    for question in questions:
        snippets = knowledge.search(question.text, top_k=40, max_context_tokens=10**9).snippets
        plain.append(list(dict.fromkeys(s.document_id for s in snippets))[:COUNT])
        sure = (s.document_id for s in snippets if not s.low_confidence)
        confident.append(list(dict.fromkeys(sure))[:COUNT])
        began = time.monotonic()
        found = search(
            DEMANDS[name].format(question.text.rstrip(".?？。 ")),
            model=arguments.model,
            database_url=f"sqlite:///{folder}/knowledge.db",
        )
        seconds.append(time.monotonic() - began)
        shortlists.append([a.source_ref.rpartition("#")[2] for a in found.articles])
    compared = {"retrieval": plain, "confident retrieval": confident, "shortlist": shortlists}
    for label, lists in compared.items():
        figures = " | ".join(f"{figure:.2f}" for figure in scores(lists, questions))
        print(f"| {name} ({len(questions)}) | {label} | {figures} |", flush=True)
    print(f"  median {median(seconds):.1f} s a search", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local")
    parser.add_argument("--questions", type=int, default=20)
    parser.add_argument("--tuning", action="store_true", help="the half that is not held out")
    parser.add_argument("--sets", nargs="+", choices=DEMANDS, default=list(DEMANDS))
    arguments = parser.parse_args()
    print("| Set | List | Precision | Recall | First is relevant | Length |")
    for name in arguments.sets:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, arguments, Path(folder))
