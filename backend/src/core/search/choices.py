"""What a tenant's editors have chosen, and what they have been shown. Both are kept as hashes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection

from ..db import search
from ..db.database import Database
from ..db.run_lists import list_runs
from ..errors import UsageError
from ..util.hashing import digest
from .models import Candidate, DropReason, Hit
from .text import clean_url, normalized, one_line, site_of

Choice = Literal["muted", "favoured", "rejected"]

_DISTINCT_TITLE_WORDS = 4
_SHORTLISTS_READ = 100


class Chosen(BaseModel):
    choice: Choice
    subject: str
    """An account as `name@site`, a name or a site, or else an article's link."""


@dataclass(frozen=True)
class Memory:
    choices: Mapping[str, Choice] = field(default_factory=dict)
    shown: frozenset[str] = frozenset()
    """Empty unless only new articles are wanted."""

    def drops(self, candidate: Candidate) -> DropReason | None:
        marks = marks_of(candidate)
        if self.choice_for(candidate.hit) == "muted":
            return "muted"
        if marks & self.choices.keys():
            return "rejected"
        return "shown" if marks & self.shown else None

    def choice_for(self, hit: Hit) -> Choice | None:
        """The one for its account on its site comes before one for the name, or the site."""
        names = (f"{hit.account or hit.site}@{hit.site}", hit.account, hit.site)
        marks = [_account_mark(name) for name in names if name and self.choices]
        return next((self.choices[mark] for mark in marks if mark in self.choices), None)


def marks_of(candidate: Candidate) -> set[str]:
    return {digest(candidate.key), *_article_marks(candidate.hit)}


def title_mark(hit: Hit) -> str:
    """With the date, since a column has the same title every week."""
    return digest(f"{normalized(hit.title)}\n{hit.published}")


def choose(database: Database, tenant_id: str, subject: str, choice: Choice | None) -> list[Chosen]:
    """None takes an earlier choice back. Gives all the tenant's choices."""
    if not (subject := one_line(subject, 4000)):
        raise UsageError("Name an account, a site or an article's link.")
    with database.write() as connection:
        if choice == "rejected":
            marked = dict.fromkeys(
                _article_marks(_article(connection, tenant_id, subject)), subject
            )
        else:
            marked = {
                _account_mark(name): name for name in _accounts(connection, tenant_id, subject)
            }
        removed = search.delete_choices(connection, tenant_id, marked, subject)
        if choice:
            search.add_choices(connection, tenant_id, marked, choice)
        elif not removed:
            raise UsageError(
                f'Nothing is chosen for "{subject}". See: crewyard search-choices list'
            )
    return list_choices(database, tenant_id)


def list_choices(database: Database, tenant_id: str) -> list[Chosen]:
    with database.read() as connection:
        rows = search.read_choices(connection, tenant_id)
    return [Chosen(choice=c, subject=s) for c, s in sorted({(r.choice, r.subject) for r in rows})]


def _accounts(connection: Connection, tenant_id: str, name: str) -> list[str]:
    """A name that shortlists have had stands for those accounts, and not for whoever takes it."""
    known = search.read_accounts(connection, tenant_id, 10**9)
    same = (row for row in known if _account_mark(row["name"]) == _account_mark(name))
    return [f"{row['name']}@{row['site']}" for row in same if row["name"] != row["site"]] or [name]


def _article(connection: Connection, tenant_id: str, reference: str) -> Hit:
    """From a recent shortlist, since its title catches it under another link too."""
    for run in list_runs(connection, _SHORTLISTS_READ, tenant_id=tenant_id, kind="search"):
        for each in (run.result or {}).get("articles", ()):
            if reference in (each["source_ref"], each["url"]):
                return Hit(**{k: each[k] for k in ("title", "url", "source_ref", "published")})
    if not clean_url(reference):
        raise UsageError(f'"{reference}" is neither a link nor an article of a recent shortlist.')
    return Hit(url=reference)


def _account_mark(text: str) -> str:
    name, at, site = text.rpartition("@") if "@" in text[1:] else (text, "", "")
    name = site_of(name) if clean_url(name) else name.removeprefix("www.")
    return digest(f"account\n{normalized(name) or name}{at}{site.lower()}")


def _article_marks(hit: Hit) -> Iterator[str]:
    yield digest(hit.key)
    if hit.title and (hit.published or len(normalized(hit.title).split()) >= _DISTINCT_TITLE_WORDS):
        yield title_mark(hit)
