"""On real questions: does the model see the passage, and is a right answer left alone?

    CREWYARD_TEST_DATA=... uv run python benchmarks/lay_questions.py

The folder's `conversations/` holds MTRAG (IBM; labelled by its authors' annotators) and STARD (the
same). The crew runs on a stand-in model that records its prompts and never searches again.
A question is reached when some of its gold text is in the Execution agent's first prompt.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from core.util.language import estimate_tokens
from crewyard import ModelReply, Usage, create_crew

# The length of a piece of gold text that counts, without white space.
PIECE = 60


class StandIn:
    name, context_tokens, capabilities = "stand-in/model", 128_000, frozenset({"tools"})

    def __init__(self):
        self.prompts, self.answer = [], "Noted."

    def price(self, input_tokens, output_tokens):
        return 0

    async def complete(self, request, on_text=None):
        self.prompts.append(request.messages[-1]["content"])
        replies = {"Intent": {"type": "question"}, "Organized": {"response": self.answer}}
        reply = replies.get((request.schema or {}).get("title"))
        return ModelReply(
            model=self.name, text=json.dumps(reply) if reply else self.answer, usage=Usage()
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["mtrag", "stard", "answers"])
    parser.add_argument("--answer-check", default="flag")
    parser.add_argument("--show", action="store_true", help="print each doubted faithful answer")
    options = parser.parse_args()
    if not (data := os.environ.get("CREWYARD_TEST_DATA")):
        sys.exit("Set CREWYARD_TEST_DATA to the folder that holds conversations/.")
    folder = Path(data) / "conversations"
    with tempfile.TemporaryDirectory() as scratch:
        model = StandIn()

        def crew_on(documents):
            url = f"sqlite:///{scratch}/benchmark.db"
            check = options.answer_check
            return create_crew(
                model=model, knowledge=documents, database_url=url, answer_check=check
            )

        if "mtrag" in options.parts:
            tasks = json_lines(folder / "mtrag/conversations.jsonl")
            corpus = write_corpus(
                Path(scratch) / "mtrag.jsonl", (c for t in tasks for c in t["contexts"])
            )
            cases = [
                (*conversation(task), [context["text"] for context in task["contexts"]])
                for task in tasks
                if task["answerability"] == ["ANSWERABLE"]
            ]
            reach("MTRAG", crew_on(corpus), model, cases)
        if "stard" in options.parts:
            questions = json_lines(folder / "stard/questions.jsonl")
            cases = [(each["text"], [], each["gold"]) for each in questions]
            reach("STARD", crew_on(folder / "stard/laws"), model, cases)
        if "answers" in options.parts:
            judged = json.loads((folder / "mtrag/judged-answers.json").read_text(encoding="utf-8"))
            check_answers(judged, crew_on, model, Path(scratch), options.show)


def json_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def write_corpus(path, passages):
    records = {
        p["document_id"]: {
            "_id": p["document_id"],
            "title": p.get("title") or "",
            "text": p["text"],
        }
        for p in passages
    }
    path.write_text("".join(f"{json.dumps(each)}\n" for each in records.values()), encoding="utf-8")
    return path


def conversation(task):
    *earlier, question = (turn["text"] for turn in task["input"])
    return question, list(zip(earlier[::2], earlier[1::2], strict=True))


def reach(name, crew, model, cases):
    reached, unseen, sizes = 0, 0, []
    for question, history, gold in cases:
        model.prompts.clear()
        crew.run(question, history=history)
        if len(model.prompts) < 3:
            unseen += 1
            continue
        prompt = model.prompts[1]
        sizes.append(estimate_tokens(prompt[prompt.find("\n[1] ") : prompt.find("Output of the")]))
        shown = "".join(prompt.split())
        reached += any(piece in shown for text in gold for piece in pieces("".join(text.split())))
    print(
        f"{name}: {reached} of {len(cases)} reached ({reached / len(cases):.1%}), {unseen} turned "
        f"away unseen, at most {max(sizes)} tokens of passages"
    )


def pieces(text):
    return [text[at : at + PIECE] for at in range(0, max(len(text) - PIECE, 0) + 1, PIECE)]


def check_answers(judged, crew_on, model, scratch, show):
    """Each answer is checked against the passages that its writer had."""
    documents = {each["document_id"]: each for each in judged["documents"]}
    counts = Counter()
    for number, task in enumerate(judged["tasks"]):
        passages = [documents[context["document_id"]] for context in task["contexts"]]
        nothing = [{"document_id": "empty", "text": "Nothing."}]
        crew = crew_on(write_corpus(scratch / f"task-{number}.jsonl", passages or nothing))
        question, history = conversation(task)
        for each in (e for e in judged["evaluations"] if e["task_id"] == task["task_id"]):
            marks = each["annotations"].get("faithfulness", {}).values()
            median = statistics.median([int(m["value"]) for m in marks] or [3])
            kind = "faithful" if median == 4 else "unfaithful" if median <= 2 else None
            if kind is None:
                continue
            model.answer = each["model_response"].strip()
            result = crew.run(question, history=history)
            key = (kind, each["model_id"])
            counts[*key, "all"] += 1
            counts[*key, "altered"] += result.response != model.answer
            counts[*key, "doubted"] += result.grounding in ("unconfirmed", "quoted")
            if show and kind == "faithful" and result.doubts:
                print([doubt.text for doubt in result.doubts], repr(model.answer))
    for key in sorted({key[:2] for key in counts}):
        total, altered, doubted = (counts[*key, name] for name in ("all", "altered", "doubted"))
        print(f"{' '.join(key)}: of {total}, {altered} altered and {doubted} doubted")


if __name__ == "__main__":
    main()
