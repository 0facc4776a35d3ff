"""Renders a template as a page, in the reader's language and with URLs under the app's prefix."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ....config.placeholders import fill
from ....config.schema import load
from ....config.yaml_reader import read_yaml
from ....db.records import ANSWERED, PAUSED, PENDING
from ....engine.budget import Usage
from ....util.language import Language
from ..access import CALLER, COOKIE
from .markdown import render_markdown, tables_in

LANGUAGES: tuple[Language, ...] = get_args(Language)

_RANGE = re.compile(r"\s*([a-z]+)[\w-]*\s*(?:;\s*q=([01](?:\.\d*)?))?\s*")
_LANGUAGE_COOKIE = "crewyard_language"
_LANGUAGE_COOKIE_SECONDS = 365 * 86_400
_FOR_SCRIPTS = ("errors", "script", "status", "steps")
# A long line that the next one continues: not with a list item, a row or a field.
_HARD_WRAP = re.compile(r"(?<=[^\n]{60})\n(?=[A-Za-z])(?!\w+:)")

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # With no-referrer, a browser sends this app's own forms with Origin: null.
    "Referrer-Policy": "same-origin",
}
UNKNOWN = "–"


@dataclass(frozen=True)
class Words:
    language: Language
    sections: dict[str, dict[str, str]]

    def __call__(self, key: str, /, **values: object) -> str:
        """The text at `section.name`. One written as `one|many` goes by the value `n`."""
        section, _, name = key.partition(".")
        forms = self.sections[section][name].split("|")
        return fill(forms[0] if values.get("n") == 1 else forms[-1], values)

    def name(self, section: str, name: str) -> str:
        """The translation of a name that users may define, such as a step's, or else the name."""
        return self.sections[section].get(name, name)

    def label(self, field: str) -> str:
        """A heading for a field of structured data."""
        spaced = field.replace("_", " ")
        return self.sections["fields"].get(field, spaced[:1].upper() + spaced[1:])

    def ordered(self, fields: Iterable[str]) -> list[str]:
        """Sort fields as the words file does. The journal stores them alphabetically."""
        places = {field: place for place, field in enumerate(self.sections["fields"])}
        return sorted(dict.fromkeys(fields), key=lambda field: places.get(field, len(places)))

    def error(self, code: str | None) -> str:
        errors = self.sections["errors"]
        return errors.get(code or "", errors["error"])


@cache
def words_in(language: Language) -> Words:
    document = read_yaml(Path(__file__).parent / "words" / f"{language}.yaml")
    return Words(language, load(document, dict[str, dict[str, str]]))


def choose_language(*choices: str | None, accept: str = "") -> Language:
    """The first choice that is supported, or else the best in an Accept-Language header."""
    ranges = filter(None, map(_RANGE.fullmatch, accept.lower().split(",")))
    weighed = sorted(((r[1], float(r[2] or 1)) for r in ranges), key=lambda each: -each[1])
    for name in (*choices, *(name for name, weight in weighed if weight)):
        if name in LANGUAGES:
            return name
    return "en"


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """Render a page. It blocks, and a long conversation takes a while."""
    words, key = words_for(request), request.scope.get(CALLER)
    other = next(language for language in LANGUAGES if language != words.language)
    html = _templates().get_template(template).render(
        values,
        t=words,
        url=partial(url, request),
        tenant=key and key.tenant_id,
        may=lambda role: bool(key and key.has_role(role)),
        signed_in=key and COOKIE in request.cookies,
        other_language=other,
        here=partial(_here, request),
        tables_of=partial(tables_of, t=words),
        script_words={name: words.sections[name] for name in _FOR_SCRIPTS},
    )  # fmt: skip
    # A file's name or a model's answer may hold half a surrogate pair.
    response = HTMLResponse(html.encode(errors="replace"), status, HEADERS)
    if request.query_params.get("lang") == words.language:
        path = url(request).rstrip("/") or "/"
        response.set_cookie(
            _LANGUAGE_COOKIE, words.language, _LANGUAGE_COOKIE_SECONDS, path=path, httponly=True
        )
    return response


def url(request: Request, /, *segments: str, **query: str | None) -> str:
    """A URL in this app, without the scheme and host, which are different behind a proxy."""
    root = quote(request.scope.get("root_path", "").rstrip("/"))
    path = "/".join(quote(segment, safe="") for segment in segments)
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{root}/{path}?{given}" if given else f"{root}/{path}"


def _here(request: Request, **changes: str | None) -> str:
    """This page's address, with some values of its query changed."""
    kept = [pair for pair in request.query_params.multi_items() if pair[0] not in changes]
    return "?" + urlencode([*kept, *(pair for pair in changes.items() if pair[1])])


def tables_of(result: Mapping[str, Any], t: Words) -> list[list[list[Any]]]:
    """Those of the response, then each list of objects in the data. The first row is the header."""
    tables: list[list[list[Any]]] = tables_in(result.get("response", ""))
    data = result.get("data")
    for rows in map(data.get, t.ordered(data)) if isinstance(data, dict) else [data]:
        if rows and isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
            names = t.ordered(name for row in rows for name in row)
            cells = ([_cell(row.get(name)) for name in names] for row in rows)
            tables.append([[*map(t.label, names)], *cells])
    return tables


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def words_for(request: Request) -> Words:
    language = choose_language(
        request.query_params.get("lang"),
        request.cookies.get(_LANGUAGE_COOKIE),
        request.app.state.service.settings.language,
        accept=request.headers.get("accept-language", ""),
    )
    return words_in(language)


def amount(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def money(usd: float | None) -> str:
    if usd is None:
        return UNKNOWN
    # Two significant digits at least, since a run may cost a hundredth of a cent.
    places = 1 - math.floor(math.log10(usd)) if 0 < usd < 0.1 else 2
    return f"${usd:,.{places}f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def tokens(usage: Usage) -> int | None:
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    return usage.input_tokens + usage.output_tokens


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],
    )
    filters: dict[str, Any] = {
        "markdown": render_markdown,
        "pretty": _pretty,
        "unwrap": partial(_HARD_WRAP.sub, " "),
        "amount": amount,
        "duration": duration,
        "money": money,
        "tokens": tokens,
        "percent": "{:.2f}%".format,
    }
    environment.filters.update(filters)
    environment.globals.update(PENDING=PENDING, PAUSED=PAUSED, ANSWERED=ANSWERED)
    return environment


def _pretty(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
