"""Time and memory at 10,000 and 100,000 passages, beside bm25s on the same text.

python benchmarks/knowledge_scale.py [SIZE ...] [--chinese] [--postgres]  # needs CREWYARD_TEST_DATA

Passages are real sentences drawn at random, so words are as common as in real text and none is
rare. Their vectors are random; each question is embedded by the real local model. Each stage has
a process of its own, whose peak memory is reported. PostgreSQL's own memory and CPU are not.
"""

import argparse
import contextlib
import json
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from judged_sets import load, postgres_databases, spread

from core.db.database import connect
from core.knowledge.chunking import split_sentences
from core.knowledge.embeddings import Embedder
from core.knowledge.store import Knowledge

QUESTIONS = 100
SENTENCES = 3


def write_corpus(file, sets, size):
    documents = [document for judged in sets for document in judged.documents]
    pool = [s for d in documents for s in split_sentences(d["text"]) if len(s.encode()) < 300]
    draw = random.Random(size)
    with file.open("w") as lines:
        for number in range(size):
            # Each real title is used once, so that the graph has subjects to walk between.
            title = documents[number]["title"] if number < len(documents) else ""
            text = " ".join(sentence.strip() for sentence in draw.sample(pool, SENTENCES))
            print(json.dumps({"_id": number, "title": title, "text": text}), file=lines)


def opened(url, embeddings=None):
    return Knowledge("scale", embeddings=embeddings, database_url=url)


def megabytes(folder, url):
    if (database := connect(url)).is_sqlite:
        return sum(part.stat().st_size for part in folder.glob("scale.db*")) / 1e6
    with database.read() as connection:
        return (
            connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar() / 1e6
        )


def ingest(folder, url):
    noise = np.random.default_rng(0)
    Embedder.embed_passages = lambda _, passages: noise.standard_normal((len(passages), 384))
    knowledge, file = opened(url, "local"), folder / "corpus.jsonl"
    first, _ = timed(knowledge.add, file)
    with file.open("a") as lines:
        print(json.dumps({"_id": "new", "text": "One more record."}), file=lines)
    again, _ = timed(knowledge.add, file)
    size = megabytes(folder, url)
    passages = knowledge.files()[0].passages
    return f"{passages:,} passages in {first:.0f} s, {size:.0f} MB; one more in {again:.1f} s"


def search(url, mode, questions):
    first, _ = timed(lambda: opened(url).search(questions[-1], mode))
    knowledge = opened(url)
    seconds, results = zip(*(timed(knowledge.search, q, mode) for q in questions), strict=True)
    degraded = sum(bool(result.degraded) for result in results)
    return f"first {first:.2f} s, {percentiles(seconds)}, {degraded} degraded"


def peer(folder, questions):
    import bm25s
    from retrieval import peer_tokens

    def build():
        with (folder / "corpus.jsonl").open() as lines:
            texts = [peer_tokens("{title} {text}".format_map(json.loads(line))) for line in lines]
        index.index(texts, show_progress=False)

    index = bm25s.BM25()
    built, _ = timed(build)
    seconds = [
        timed(index.retrieve, [peer_tokens(q)], k=5, show_progress=False)[0] for q in questions
    ]
    return f"built in memory in {built:.0f} s, {percentiles(seconds)}"


def timed(work, *arguments, **options):
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def percentiles(seconds):
    middle, slow = 1000 * np.percentile(seconds, [50, 95])
    return f"p50 {middle:.0f} ms, p95 {slow:.0f} ms"


def measured(stage, *arguments):
    line = stage(*arguments)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return f"{line}; peak {peak:.0f} MB, CPU {usage.ru_utime + usage.ru_stime:.0f} s"


def show(name, stage, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        print(f"  {name:<8} {pool.submit(measured, stage, *arguments).result()}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=(10_000, 100_000))
    parser.add_argument("--chinese", action="store_true")
    parser.add_argument("--postgres", action="store_true", help="beside SQLite, on a new server")
    arguments = parser.parse_args()
    names = ("cmrc2018-dev", "xquad-zh") if arguments.chinese else ("2wiki-101", "scifact")
    sets = [load(name) for name in names]
    questions = [q.text for judged in sets for q in spread(judged.questions, QUESTIONS // 2)]
    for size in arguments.sizes:
        print(f"{size:,} records, {len(questions)} questions")
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            urls = {"SQLite": f"sqlite:///{folder}/scale.db"}
            if arguments.postgres:
                urls["PostgreSQL"] = stack.enter_context(postgres_databases())()
            write_corpus(folder / "corpus.jsonl", sets, size)
            show("bm25s", peer, folder, questions)
            for name, url in urls.items():
                print(f" {name}")
                write_corpus(folder / "corpus.jsonl", sets, size)
                show("add", ingest, folder, url)
                for mode in ("keyword", "graph", "vector", "hybrid"):
                    show(mode, search, url, mode, questions)


if __name__ == "__main__":
    main()
