"""A template as a response: in the reader's language, with addresses under the app's prefix."""

import json
import re
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..access import COOKIE, TENANT
from . import figures
from .markdown import render_markdown
from .words import LANGUAGES, Words, choose_language, words_in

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


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """Blocks, as a long conversation takes a while."""
    words, tenant = words_for(request), request.scope.get(TENANT)
    other = next(language for language in LANGUAGES if language != words.language)
    html = _templates().get_template(template).render(
        values,
        t=words,
        url=partial(url, request),
        tenant=tenant,
        signed_in=tenant and COOKIE in request.cookies,
        other_language=other,
        switch_url="?" + urlencode({**request.query_params, "lang": other}),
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
    """Without scheme and host, which behind a proxy are not the ones that the browser sees."""
    root = quote(request.scope.get("root_path", "").rstrip("/"))
    path = "/".join(quote(segment, safe="") for segment in segments)
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{root}/{path}?{given}" if given else f"{root}/{path}"


def words_for(request: Request) -> Words:
    language = choose_language(
        request.query_params.get("lang"),
        request.cookies.get(_LANGUAGE_COOKIE),
        request.app.state.service.settings.language,
        accept=request.headers.get("accept-language", ""),
    )
    return words_in(language)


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
        "amount": figures.amount,
        "duration": figures.duration,
        "money": figures.money,
        "tokens": figures.tokens,
        "percent": "{:.2f}%".format,
    }
    environment.filters.update(filters)
    return environment


def _pretty(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
