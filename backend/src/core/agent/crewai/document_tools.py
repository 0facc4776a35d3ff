"""The tools with which a capable model looks further in the crew's documents.

Each returns JSON with numbered passages. The journal holds that, so a resumed run can cite them.
"""

import contextlib
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from ...config.wording import Wording
from ...errors import ToolError, UsageError
from ...knowledge import table_query
from ...knowledge.audit.auditor import unaudited_searches
from ...knowledge.reading import DocumentReader, tokens_of
from ...knowledge.results import Snippet
from ...knowledge.store import Knowledge, audit_reading, for_run_of, opened
from ...knowledge.table_query import Condition, Row, Table
from ...knowledge.terms import fold
from ...tools.context import run_context
from ...tools.tool import Tool, as_tool
from ...util.language import estimate_tokens
from .documents import DOCUMENT_TOOLS

MAX_LISTED = 100
MAX_ROWS = 50
_SEARCH_DEPTH = 12
_NO_CUT = 10**8


def document_tools(knowledge: Knowledge, wording: Wording, audited: bool) -> list[Tool]:
    own = _DocumentTools(knowledge, wording, audited)
    return [
        replace(
            as_tool(getattr(own, name)),
            description=wording.prompt(name),
            idempotent=True,
            max_output_chars=_NO_CUT,  # the policy's max_context_tokens bounds it
        )
        for name in DOCUMENT_TOOLS
    ]


class _DocumentTools:
    def __init__(self, knowledge: Knowledge, wording: Wording, audited: bool) -> None:
        self._shared, self._words, self._audited = knowledge, wording.prompt, audited

    def search_documents(self, query: str) -> str:
        with contextlib.nullcontext() if self._audited else unaudited_searches():
            found = self._knowledge.search(query, top_k=_SEARCH_DEPTH).snippets
        return _output(found, self._words("found_best" if found else "found_nothing"))

    def read_document(
        self, document: str = "", section: str = "", start: Annotated[int, Field(ge=1)] = 1
    ) -> str:
        with self._opened() as reader:
            if not document.strip():
                names = [each.label for each in reader.documents]
                listed = names[start - 1 : start - 1 + MAX_LISTED]
                return _output([], self._range(start, len(listed), len(names)), documents=listed)
            taken, headings, total = list[Snippet](), dict[str, None](), 0
            room, wanted = reader.policy.max_context_tokens, fold(section).casefold().strip()
            for passage in reader.passages(reader.find(document)):
                headings[heading := reader.masked(passage.heading or passage.title)] = None
                if wanted not in fold(heading).casefold():
                    continue
                if (total := total + 1) >= start and room > 0:
                    room -= tokens_of(snippet := reader.snippet(passage))
                    taken += [snippet] if room >= 0 or not taken else []
        outline = [*filter(None, headings)][:MAX_LISTED]
        more = {"sections": outline} if outline and not 0 < total == len(taken) else {}
        return self._read(taken, self._range(start, len(taken), total), **more)

    def query_table(
        self,
        document: str,
        table: int | None = None,
        where: list[Condition] | None = None,
        sum_of: str = "",
        group_by: str = "",
        sort_by: str = "",
        descending: bool = False,
    ) -> str:
        with self._opened() as reader:
            found = reader.find(document)
            tables = table_query.tables_in(reader.passages(found), reader.masked)
            if not tables:
                raise ToolError(self._words("no_table", document=found.name))
            named = [*(c.column for c in where or ()), *filter(None, (sum_of, group_by, sort_by))]
            fitting = [number for number, each in tables.items() if each.has(named)] or [*tables]
            if (chosen := tables.get(table or (fitting[0] if len(fitting) == 1 else 0))) is None:
                listed = [_described(reader, *each) for each in tables.items()][:MAX_LISTED]
                return _output([], self._words("which_table"), tables=listed)
            rows = table_query.matching(chosen, where or ())
            if sort_by:
                rows = table_query.ordered(rows, chosen.index(sort_by), descending)
            tests = ", ".join(f"{c.column} {c.op} {c.value}" for c in where or ())
            head = self._words("rows_matching", count=len(rows), total=len(chosen.rows))
            lines = [f"{head} {tests}".strip(), *self._totals(chosen, rows, sum_of)]
            body = self._groups(chosen, rows, group_by, sum_of) if group_by else [*map(_line, rows)]
            shown = _within(body[:MAX_ROWS], reader.policy.max_context_tokens)
            lines += shown if group_by else [_line(chosen.columns), *shown]
            first = reader.snippet(chosen.first)
        place = first.source_ref if len(tables) > 1 else found.label
        answer = first.model_copy(update={"text": "\n".join(lines), "source_ref": place})
        return self._read([answer], self._words("rows_shown", shown=len(shown), total=len(body)))

    def _totals(self, table: Table, rows: Sequence[Row], column: str) -> Iterator[str]:
        if not column:
            return
        if numbers := table_query.numbers_in(rows, table.index(column)):
            mean = round(sum(numbers, Decimal()) / len(numbers), 4).normalize()
            figures = {"sum": sum(numbers), "least": min(numbers), "most": max(numbers)}
            yield self._words("column_totals", column=column, mean=f"{mean:f}", **figures)
        if others := len(rows) - len(numbers):
            yield self._words("not_numbers", column=column, count=others)

    def _groups(self, table: Table, rows: Sequence[Row], column: str, summed: str) -> list[str]:
        at = table.index(column)

        def size(group: Sequence[Row]) -> Decimal | int:
            return sum(table_query.numbers_in(group, table.index(summed))) if summed else len(group)

        groups = sorted(table_query.grouped(rows, at), key=size, reverse=True)
        named = ((self._words("group", value=g[0][at], count=len(g)), g) for g in groups)
        return [" ".join((head, *self._totals(table, group, summed))) for head, group in named]

    def _range(self, start: int, count: int, total: int) -> str:
        if not count:
            return self._words("read_nothing", total=total)
        last = start + count - 1
        note = self._words("read_range", first=start, last=last, total=total)
        return f"{note} {self._words('read_more', start=last + 1)}" if last < total else note

    def _read(self, passages: list[Snippet], note: str, **more: Any) -> str:
        asked = [passage.model_copy(update={"low_confidence": False}) for passage in passages]
        if self._audited:
            audit_reading(self._knowledge, asked)
        return _output(asked, note, **more)

    @property
    def _knowledge(self) -> Knowledge:
        return for_run_of(self._shared, run_context().tenant_id)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[DocumentReader]:
        try:
            with opened(self._knowledge) as reader:
                yield reader
        except UsageError as error:
            raise ToolError(str(error)) from None


def _described(reader: DocumentReader, number: int, table: Table) -> dict[str, Any]:
    first = reader.snippet(table.first)
    place = {"source": first.source_ref, "heading": first.about}
    return {"table": number, **place, "columns": table.columns, "rows": len(table.rows)}


def _line(cells: Iterable[str]) -> str:
    return " | ".join(" ".join(cell.split()) for cell in cells)


def _within(lines: Iterable[str], room: int) -> list[str]:
    return [line for line in lines if (room := room - estimate_tokens(line)) >= 0]


def _output(passages: Iterable[Snippet], note: str, **more: Any) -> str:
    listed = [
        {
            # From the passage itself, so that parallel calls and a resumed run agree on it.
            "number": 100_000 + zlib.crc32(f"{p.source_ref}\n{p.text}".encode()) % 900_000,
            "source": p.source_ref,
            **({"heading": p.about} if p.about else {}),
            **({"score": p.score} if p.score else {}),
            **({"weak": True} if p.low_confidence else {}),
            "text": p.text,
        }
        for p in passages
    ]
    return json.dumps({"note": note, **more, "passages": listed}, ensure_ascii=False)
