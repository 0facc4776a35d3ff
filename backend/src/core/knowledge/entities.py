"""Names in text, found by their form alone. A name is its words, folded and joined by spaces."""

import re
from collections.abc import Iterator

from .terms import LETTER, UNSPACED, fold
from .vocabulary import CHINESE_SURNAMES, STOP_WORDS, WEAK_WORDS

_MAX_WORDS = 20
_WORD = re.compile(rf"[{UNSPACED}]|{LETTER}+")
_QUALIFIER = re.compile(r"\s*\([^()]*\)\s*$")
_NUMBERING = re.compile(r"^(?:\d+(?:\.\d+)*[.、)]|\d+(?:\.\d+)+|[一二三四五六七八九十]+、)\s*")
_CAPITALISED = rf"(?:[A-Z]\.|[A-Z](?:{LETTER}|-(?={LETTER}))*)"
_PROPER = re.compile(
    rf"(?<!{LETTER}){_CAPITALISED}(?:[ \n](?:(?:of|the|de|la|van|von|al) )*{_CAPITALISED})*"
)
_QUOTED = re.compile(r"[《「“]([^《》「」“”\n]{2,20})[》」”]")
# Chinese has no capitals. These cut it into phrases, at whose edges names are looked for.
_JOINT = re.compile(
    f"[^{UNSPACED}]+|[的了是在由为和与及向给叫]|属于|负责人?|经理|主管|总监|联系人?|担任|来自|加入"
)
_BODY = re.compile(".{2,8}?(?:公司|集团|大学|学院|银行|医院|项目|团队|小组|中心|系统|平台|部)")


def name_of(text: str) -> str:
    return " ".join(words(text))


def words(text: str) -> list[str]:
    """Stop words are kept, and nothing is stemmed. Each Chinese character is a word."""
    return _WORD.findall(fold(text).lower())


def spelling(name: str) -> str:
    """The name as it is read, with no spaces inside Chinese."""
    return re.sub(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])", "", name)


def head(name: str) -> str:
    """The first two words, by which the names that a text may hold are looked up."""
    return " ".join(name.split(" ", 2)[:2])


def subjects(title: str) -> set[str]:
    """The names that a title goes by: "Mercury (planet)" is also "Mercury"."""
    title = _NUMBERING.sub("", fold(title))
    return _usable({name_of(title), name_of(_QUALIFIER.sub("", title))})


def mentions(text: str) -> set[str]:
    text = fold(text)
    found = {*_proper_names(text), *_QUOTED.findall(text), *_chinese_names(text)}
    return _usable({name_of(name) for name in found})


def _usable(names: set[str]) -> set[str]:
    return {
        name
        for name in names
        if 2 < len(name) < 200 and name.count(" ") < _MAX_WORDS and not name.isdigit()
        if name not in STOP_WORDS and name not in WEAK_WORDS
    }


def _proper_names(text: str) -> Iterator[str]:
    for match in _PROPER.finditer(text):
        parts = match[0].split()
        before = text[max(match.start() - 3, 0) : match.start()].rstrip(" ")
        # The first word of a sentence has a capital anyway.
        opening = not before or before[-1] in ".!?\n-*"
        while parts and parts[0].lower() in STOP_WORDS:
            parts, opening = parts[1:], False
        if len(parts) > 1 or (
            parts and not (opening and parts[0].istitle() and parts[0].isalpha())
        ):
            yield " ".join(parts)
        if opening and len(parts) > 2:
            yield " ".join(parts[1:])


def _chinese_names(text: str) -> Iterator[str]:
    """Guesses. A wrong one does little harm, since it links only passages that share it."""
    for phrase in () if text.isascii() else _JOINT.split(text):
        if body := _BODY.match(phrase):
            yield body[0]
        if len(phrase) > 1 and phrase[0] in CHINESE_SURNAMES:
            yield from (phrase[:2], phrase[:3])
