"""Renders a model's Markdown as safe HTML: no raw HTML, no images, and only absolute links."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup, escape

from ....util.text import has_chinese

# A relative link would lead into this app, with the reader's cookie.
_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_TOP_HEADING = 3


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return _LINK.match(url) is not None


def render_markdown(text: str) -> Markup:
    return Markup(_parser.render(text))


def tables_in(text: str) -> list[list[list[str]]]:
    """Each table's rows, without their markup."""
    tables: list[list[list[str]]] = []
    tokens = _parser.parse(text) if "|" in text else []
    for token, following in pairwise(tokens):
        if token.type == "table_open":
            tables.append([])
        elif token.type == "tr_open":
            tables[-1].append([])
        elif token.type in ("th_open", "td_open"):
            tables[-1][-1].append("".join(part.content for part in following.children or ()))
    return tables


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space beside punctuation, so `**注意：**请` would keep its stars."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[max(start - 1, 0) : start], state.src[state.pos : state.pos + 1]
    if state.src[start] == "*" and has_chinese(state.src[max(start - 2, 0) : state.pos + 2]):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = bool(after.strip()), bool(before.strip())
    return True


def _fit_page(state: StateCore) -> None:
    for token in state.tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + _TOP_HEADING - 1, 6)}"
        # The page's policy forbids inline styles, which is how a column's alignment comes.
        if style := token.attrs.pop("style", None):
            token.attrSet("class", str(style).replace("text-align:", "align-"))
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs |= {"target": "_blank", "rel": "noopener noreferrer nofollow"}


def _image(renderer: RendererHTML, tokens: Sequence[Token], at: int, *context: Any) -> str:
    """Show an image as text. Loading it would send its host whatever the model put in the URL."""
    described = renderer.renderInlineAsText(tokens[at].children, *context)
    return str(escape(f"{described} ({tokens[at].attrs['src']})".strip()))


_parser = _Parser("js-default", {"html": False, "breaks": True})
_parser.inline.ruler.at("emphasis", _emphasis)
_parser.core.ruler.push("fit_page", _fit_page)
_parser.add_render_rule("image", _image)
_parser.add_render_rule("td_open", lambda r, *args: f"{r.renderToken(*args)}<div>")
_parser.add_render_rule("td_close", lambda *_: "</div></td>")
