"""A search on the terminal."""

import sys
from typing import TYPE_CHECKING

from ...search.exports import closing_sections, to_csv, to_markdown
from ...search.models import notice
from ..console import err, one_line, out, plain, print_json, print_rows
from .results import summary

if TYPE_CHECKING:
    from ...search.models import Shortlist


def as_text(shortlist: "Shortlist", format: str) -> str:
    if format == "json":
        return f"{shortlist.model_dump_json(indent=2)}\n"
    return to_csv(shortlist) if format == "csv" else to_markdown(shortlist)


def show_shortlist(shortlist: "Shortlist", format: str = "table") -> None:
    if format == "table":
        _print_table(shortlist)
    elif format == "json":
        print_json(shortlist)
    else:
        # As bytes: the formats fix their own encoding and line ends.
        sys.stdout.flush()
        sys.stdout.buffer.write(as_text(shortlist, format).encode())
        sys.stdout.flush()
    if format == "csv":
        for line in (*shortlist.missing, *shortlist.warnings):
            err.print(plain(line), style="yellow")
    err.print(f"\nrun {shortlist.run_id}: {summary(shortlist.usage)}", style="dim")


def _print_table(shortlist: "Shortlist") -> None:
    articles = shortlist.articles
    out.print(shortlist.response.partition("\n")[0])
    columns = {
        "#": [str(article.rank) for article in articles],
        "Score": [f"{article.score:.2f}" for article in articles],
        "Published": [str(article.published or "") for article in articles],
        "Account": [one_line(article.account or "", 24) for article in articles],
        "Title": [one_line(article.title, 80) for article in articles],
    }
    if filled := {name: cells for name, cells in columns.items() if any(cells)}:
        out.print()
        print_rows(list(filled), zip(*filled.values(), strict=True))
        out.print()
    for article in articles:
        out.print(plain(f"{article.rank:>2}. {article.source_ref}\n    {article.reason}"))
    for title, lines in closing_sections(shortlist).items():
        out.print(f"\n{notice(shortlist.demand.language, title)}:", style="bold")
        out.print(plain("\n".join(f"  {line}" for line in lines)))
