"""A page's text, whatever it or its server says of its encoding."""

import codecs
import re
from contextlib import suppress

from .text import decode

_DECLARED = re.compile(
    rb"""<(?:meta|\?xml)[^<>]{0,300}?(?:charset|encoding)=["' ]*([\w-]+)""", re.I
)
_HEAD = 8192
# As browsers read these labels.
_WIDER = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
# Servers give these by default. Any bytes would pass as them, so detection decides.
_NO_EVIDENCE = ("iso8859-1", "cp1252", "ascii")


def page_text(data: bytes, charset: str | None) -> str:
    """The first of UTF-8, the header's charset and the page's own that fits. Else it is guessed."""
    declared = (label.decode() for label in _DECLARED.findall(data[:_HEAD]))
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:4]
    for label in () if is_wide else ("utf-8", charset or "", *declared):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(label.removeprefix("x-")).name
            if name in _NO_EVIDENCE or name.startswith(("utf-16", "utf-32")):
                continue
            text = data.decode(_WIDER.get(name, name), errors="replace")
            # Sites cut their own summaries in the middle of a character.
            if text.count("\ufffd") * 20 <= len(text) - len(text.encode("ascii", "ignore")):
                return text.lstrip("\ufeff").replace("\0", "").encode(errors="replace").decode()
    return decode(data)
