"""How well a collection answers questions whose relevant documents are known."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel

from ..errors import UsageError
from ..util.text import read_text
from .audit.auditor import unaudited_searches
from .results import Snippet
from .store import Knowledge

_MAX_BYTES = 64 * 2**20
_DEPTH = 10
# Ten documents may take more than ten passages, and none is to be trimmed away.
_PASSAGES = 40
_ALL_TOKENS = 10**9
_SHAPE = 'Write {"text": "a question", "relevant": ["a document id"]} on each line.'


@dataclass(frozen=True, slots=True)
class JudgedQuestion:
    text: str
    relevant: Mapping[str, int]
    """Each document's grade. Empty where the collection has no answer."""


class Scores(BaseModel):
    """Shares of the questions. One is None where no question counts towards it."""

    mode: str
    questions: int
    ndcg_at_10: float | None
    hit_at_5: float | None
    all_at_8: float | None
    flagged: float | None
    """The share of answerable questions whose snippets were all low in confidence."""
    flagged_unanswerable: float | None
    degraded: float
    p95_seconds: float


def evaluate(
    knowledge: Knowledge,
    questions: Sequence[JudgedQuestion],
    mode: str,
    advance: Callable[[], None] = lambda: None,
) -> Scores:
    ranked: list[tuple[float, bool, bool]] = []
    flagged: dict[bool, list[bool]] = defaultdict(list)
    seconds: list[float] = []
    degraded = 0
    for question in questions:
        with unaudited_searches():
            result = knowledge.search(
                question.text, mode, _PASSAGES, max_context_tokens=_ALL_TOKENS
            )
        flagged[bool(question.relevant)].append(all(s.low_confidence for s in result.snippets))
        if question.relevant:
            ranking = [_judged_as(snippet, question) for snippet in result.snippets]
            ranked.append(judge(ranking, question.relevant))
        seconds.append(result.seconds)
        degraded += bool(result.degraded)
        advance()
    ndcg, hit, every = (_mean([row[column] for row in ranked]) for column in range(3))
    return Scores(
        mode=mode,
        questions=len(questions),
        ndcg_at_10=ndcg,
        hit_at_5=hit,
        all_at_8=every,
        flagged=_mean(flagged[True]),
        flagged_unanswerable=_mean(flagged[False]),
        degraded=degraded / len(questions),
        p95_seconds=sorted(seconds)[math.ceil(0.95 * len(seconds)) - 1],
    )


def judge(ranking: Sequence[str], relevant: Mapping[str, int]) -> tuple[float, bool, bool]:
    """Given each passage's document: nDCG of the first ten documents, whether a relevant one is
    among the first five passages, and whether all are among the first eight."""

    def gain(grades: Sequence[int]) -> float:
        return sum(grade / math.log2(place + 2) for place, grade in enumerate(grades[:_DEPTH]))

    found = gain([relevant.get(document, 0) for document in dict.fromkeys(ranking)])
    ndcg = found / gain(sorted(relevant.values(), reverse=True))
    return ndcg, not relevant.keys().isdisjoint(ranking[:5]), relevant.keys() <= set(ranking[:8])


def read_questions(path: Path) -> list[JudgedQuestion]:
    """A JSONL file whose lines name their `relevant` documents, or a folder in BEIR's layout."""
    judged = _read_qrels(path) if path.is_dir() else None
    file = path / "queries.jsonl" if path.is_dir() else path
    questions: list[JudgedQuestion] = []
    for number, line in _lines(file):
        try:
            record = json.loads(line)
            text = record["text"]
            names = record["relevant"] if judged is None else judged.get(str(record["_id"]))
            if judged is None:
                names = _ids(names)
            if not text.strip():
                raise ValueError
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            shape = _SHAPE if judged is None else 'It needs "_id" and "text".'
            raise UsageError(f"{file}:{number}: is not a question. {shape}") from None
        if names is not None:
            questions.append(JudgedQuestion(text, names))
    if not questions:
        raise UsageError(f"{file} has no judged question.")
    return questions


def _ids(relevant: object) -> dict[str, int]:
    """A spreadsheet's empty cell comes as null or as empty text, and names no document."""
    listed = relevant if isinstance(relevant, list) else [relevant]
    if not all(isinstance(name, str | int | None) for name in listed):
        raise TypeError
    names = (str(name).strip() for name in listed if name is not None)
    return dict.fromkeys(filter(None, names), 1)


def _read_qrels(folder: Path) -> dict[str, dict[str, int]]:
    file = folder / "qrels/test.tsv" if (folder / "qrels").is_dir() else folder / "qrels.tsv"
    judged: dict[str, dict[str, int]] = defaultdict(dict)
    for index, (number, line) in enumerate(_lines(file)):
        try:
            question, document, grade = (cell.strip(' "') for cell in line.rstrip().split("\t"))
            if (whole := int(grade.removesuffix(".0"))) > 0:
                judged[question][document] = whole
        except ValueError:
            # The first line may name the columns.
            if index or line.rstrip()[-1].isdigit():
                raise UsageError(
                    f"{file}:{number}: needs a question's id, a document's id and a whole number, "
                    "with tabs between them."
                ) from None
    return judged


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        text = read_text(file, _MAX_BYTES)
    except UsageError as error:
        raise UsageError(f"{file} {error}") from None
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _judged_as(snippet: Snippet, question: JudgedQuestion) -> str:
    """A file may be named by the end of its path, such as `leave.md`."""
    id = snippet.document_id
    ends = (name for name in question.relevant if id.endswith(f"/{name}"))
    return next(ends, id) if snippet.source_ref.startswith(id) else id


def _mean(values: Sequence[float]) -> float | None:
    return round(fmean(values), 4) if values else None
