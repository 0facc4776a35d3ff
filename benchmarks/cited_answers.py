"""How often the crew's response has the right answer and cites the right paragraph, on XQuAD.

    CREWYARD_TEST_DATA=... uv run python benchmarks/cited_answers.py --model local

XQuAD's questions and answers are by SQuAD's crowd workers. The whole corpus is indexed, and the
questions are spread evenly over the set. A response that quotes the documents, because the model's
own answer failed the check, is counted apart.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from crewyard import CrewyardError, create_crew


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="local")
    parser.add_argument("--set", default="xquad-en")
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--offset", type=int, default=0, help="shift to other questions")
    options = parser.parse_args()
    if not (data := os.environ.get("CREWYARD_TEST_DATA")):
        sys.exit("Set CREWYARD_TEST_DATA to the folder that holds retrieval/xquad-en.")
    folder = Path(data) / "retrieval" / options.set
    every = [json.loads(line) for line in read_lines(folder / "queries.jsonl")]
    gold = dict(line.split("\t")[:2] for line in read_lines(folder / "qrels.tsv"))
    places = (
        n * len(every) // options.questions + options.offset for n in range(options.questions)
    )
    with tempfile.TemporaryDirectory() as scratch:
        crew = create_crew(
            model=options.model,
            knowledge=folder / "corpus.jsonl",
            database_url=f"sqlite:///{scratch}/benchmark.db",
        )
        rows = [ask(crew, every[place % len(every)], gold) for place in places]
    report(rows)


def read_lines(path):
    return path.read_text(encoding="utf-8").splitlines()


def ask(crew, query, gold):
    started, answers = time.perf_counter(), query["metadata"]["answers"]
    try:
        result = crew.run(query["text"])
        response, grounding, cited = result.response, result.grounding, result.citations
    except CrewyardError as error:
        response, grounding, cited = "", error.code, []
    row = {
        "right": any(answer.lower() in response.lower() for answer in answers),
        "cited": any(c.source_ref.endswith(f"#{gold[query['_id']]}") for c in cited),
        "grounding": grounding,
        "seconds": time.perf_counter() - started,
    }
    verdict = "right" if row["right"] else f"wrong ({answers[0]})"
    print(f"{verdict} [{grounding}] {query['text']} -> {response!r}", file=sys.stderr, flush=True)
    return row


def report(rows):
    def share(key):
        count = sum(row[key] for row in rows)
        return f"{count} of {len(rows)} ({count / len(rows):.0%})"

    print(f"response has the gold answer: {share('right')}")
    for grounding in sorted({str(row["grounding"]) for row in rows}):
        group = [row["right"] for row in rows if str(row["grounding"]) == grounding]
        print(f"  {grounding}: {sum(group)} of {len(group)}")
    print(f"gold paragraph is cited: {share('cited')}")
    seconds = [row["seconds"] for row in rows]
    print(f"seconds a question: median {statistics.median(seconds):.1f}, most {max(seconds):.1f}")


if __name__ == "__main__":
    main()
