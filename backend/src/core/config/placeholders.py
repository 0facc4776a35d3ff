"""`{name}` in a template. Other braces, such as JSON's, are text."""

import re
from collections.abc import Mapping

_NAME = r"[^\W\d][\w-]*"
_PLACEHOLDER = re.compile(rf"\{{\{{({_NAME})\}}\}}|\{{({_NAME})\}}")


def names_in(template: str) -> list[str]:
    return [found[2] for found in _PLACEHOLDER.finditer(template) if found[2]]


def literal(text: str) -> str:
    """Escape the text, so that `fill` gives it back unchanged."""
    return re.sub(rf"\{{{_NAME}\}}", lambda found: f"{{{found[0]}}}", text)


def fill(template: str, values: Mapping[str, object]) -> str:
    """Fill in one pass, so that braces in a value stay text. `{{name}}` gives `{name}`."""

    if "{" not in template:
        return template

    def replace(found: re.Match[str]) -> str:
        return str(values[found[2]]) if found[2] else f"{{{found[1]}}}"

    return _PLACEHOLDER.sub(replace, template)
