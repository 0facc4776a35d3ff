"""Text out of HTML."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree, html  # pyright: ignore[reportAttributeAccessIssue]

_BLOCK = re.compile("p|div|br|li|t[rdh]|section|blockquote|pre|h[1-6]|figcaption")
_UNSEEN = ("script", "style", "noscript", "template")


def parse_html(text: str) -> Any:
    """None if there is nothing in it."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    return etree.fromstring(text.encode(errors="replace"), parser) if text.strip() else None


def text_in(root: Any) -> str:
    """With a line for each block."""

    def pieces() -> Iterator[str]:
        for event, element in etree.iterwalk(root, events=("start", "end")):
            if _BLOCK.fullmatch(element.tag):
                yield "\n"
            if event == "start" and element.tag not in _UNSEEN:
                yield (element.text or "").replace("\n", " ")
            elif event == "end" and element is not root:
                yield (element.tail or "").replace("\n", " ")

    return "".join(pieces()).strip()


def without_markup(fragment: str) -> str:
    return "" if (root := parse_html(fragment)) is None else text_in(root)
