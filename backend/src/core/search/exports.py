"""Exports a shortlist as CSV or Markdown, escaping the text that came from the web."""

import csv
import io
import re
from urllib.parse import quote

from ..util.text import as_csv_cell
from .models import Account, Article, Shortlist, notice
from .text import one_line

_COLUMNS = ("rank", "title", "account", "published", "score", "reason", "source_ref", "source")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#!$]")
_BLOCK_START = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[-+=]))")


def to_csv(shortlist: Shortlist) -> str:
    """Text that is not ASCII gets a byte order mark, without which Excel misreads it."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow([*_COLUMNS, "url"])
    for article in shortlist.articles:
        values = (getattr(article, column) for column in (*_COLUMNS, "url"))
        writer.writerow(map(as_csv_cell, values))
    text = file.getvalue()
    return text if text.isascii() else f"\ufeff{text}"


def to_markdown(shortlist: Shortlist) -> str:
    language = shortlist.demand.language
    parts = [f"# {_text(shortlist.demand.text)}", _text(shortlist.response.partition("\n")[0])]
    parts += map(_entry, shortlist.articles)
    for title, lines in closing_sections(shortlist).items():
        parts += [f"## {notice(language, title)}", "\n".join(f"- {_text(line)}" for line in lines)]
    return "\n\n".join(parts) + "\n"


def closing_sections(shortlist: Shortlist) -> dict[str, list[str]]:
    """What follows the articles, by the name of its heading's notice."""

    def line(account: Account) -> str:
        return notice(shortlist.demand.language, "account", **dict(account))

    accounts = [line(account) for account in shortlist.accounts if account.shortlisted]
    sections = {"missing": shortlist.missing, "accounts": accounts, "warnings": shortlist.warnings}
    return {title: lines for title, lines in sections.items() if lines}


def _entry(article: Article) -> str:
    title, marker = _text(article.title), f"{article.rank}. "
    link = article.url and quote(article.url, safe="%/?#@!$&*+,;=:~[]")
    facts = (article.account, article.published, None if link else article.source_ref)
    about = " · ".join(_text(str(fact)) for fact in (*facts, f"{article.score:.2f}") if fact)
    lines = (f"[{title}]({link})" if link else title, about, _text(article.reason))
    return marker + f"  \n{' ' * len(marker)}".join(lines)


def _text(text: str) -> str:
    return _BLOCK_START.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", one_line(text, 4000)))
