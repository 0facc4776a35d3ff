"""Personal data and secrets, taken out of what a search returns. The stored text is whole."""

import re
from collections.abc import Collection, Mapping
from typing import Literal

Kind = Literal["key", "email", "id_number", "card", "phone"]

# `\b` will not do: Chinese is written right up against a number.
_START = r"(?<![0-9A-Za-z])(?<!\d[.])"
_END = r"(?![0-9A-Za-z]|[.]\d)"
_BIRTH = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"

# The order matters: a key or an ID number may hold what looks like a card or a phone number.
_PATTERNS: dict[Kind, re.Pattern[str]] = {
    "key": re.compile(
        r"""-----BEGIN[ A-Z]*PRIVATE\ KEY-----[\s\S]*?(?:-----END[ A-Z]*-----|\Z)
          | (?:^(?=.*[A-Z])(?=.*[a-z])[A-Za-z0-9+/]{60,}=*$\n?)+ (?:[A-Za-z0-9+/]+=*\n(?=-----))?
          | (?<![\w-]) (?: [sr]k[-_](?=[\w-]*\d)[\w-]{16,} | (?:gh[pousr]|github_pat|hf)_\w{20,}
              | (?:xox[abprs]|glpat)-[\w-]{10,} | (?:AKIA|ASIA|LTAI)[A-Za-z0-9]{12,}
              | AIza[\w-]{30,} | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+ )
          | (?P<label> (?i:api[-_\ ]?key|secret(?:[-_\ ]?(?:access[-_])?key)?|token|passw(?:or)?d
                |密码|密碼|密钥|密鑰|口令)["']?[\ ]*(?:[:=：]|是|为|\ is\ )[\ ]*["'`]? | Bearer\  )
            (?=[!-~]{0,200}[0-9_@#$%])[!#-&(-+\--_a-~]{5,}[!#-&(-+\-/-_a-~]
          | (?<=://)[^\s/:@]+:[^\s/@]+(?=@)""",
        re.VERBOSE | re.MULTILINE | re.ASCII,
    ),
    "email": re.compile(r"(?<![\w.%+-])[\w.%+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}", re.ASCII),
    "id_number": re.compile(rf"{_START}[1-8]\d{{5}} ?{_BIRTH} ?\d{{3}}[\dXx]{_END}"),
    "card": re.compile(
        rf"{_START}[2-6]\d{{3}}(?:\d{{9,15}}|([ -])\d{{6}}\1\d{{4,5}}"
        rf"|([ -])\d{{4}}\2\d{{4}}\2\d{{4}}(?P<tail>\2\d{{3}})?){_END}"
    ),
    "phone": re.compile(
        rf"""{_START} (?: \+\d{{1,3}}(?:[ .-]?\(\d{{1,4}}\))?(?:[ .-]?\d){{7,12}}
          | (?:86[ -]?)?1[3-9]\d[ -]?\d{{4}}[ -]?\d{{4}}
          | (?:[(（]0\d{{2,3}}[)）][ ]?|0\d{{2,3}}[ -])\d{{3,4}}[ -]?\d{{4}}
          | (?:1[ -])?(?:\([2-9]\d\d\)[ ]?\d{{3}}[ .-]|[2-9]\d\d([.-])\d{{3}}\1)\d{{4}} ) {_END}""",
        re.VERBOSE,
    ),
}


def redact(text: str, kinds: Collection[Kind], patterns: Mapping[str, re.Pattern[str]]) -> str:
    """Put `[email]` in place of an address, and so on. An operator's own patterns go first."""
    for name, pattern in patterns.items():
        text = pattern.sub(lambda match, name=name: f"[{name}]" if match[0] else "", text)
    for kind, pattern in _PATTERNS.items():
        if kind in kinds:
            text = pattern.sub(lambda match, kind=kind: _mask(kind, match), text)
    return text


def _mask(kind: Kind, match: re.Match[str]) -> str:
    # Three digits after a card's sixteen may be its security code.
    if kind == "card" and not any(
        map(_passes_luhn, (match[0], match[0].removesuffix(match["tail"] or "")))
    ):
        return match[0]
    return f"{match.groupdict().get('label') or ''}[{kind}]"


def _passes_luhn(number: str) -> bool:
    digits = [int(character) for character in reversed(number) if character.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
