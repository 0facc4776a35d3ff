"""Token counts without a tokenizer, which would have to be downloaded for each model."""

import re

_WIDE = re.compile("[\u2e80-\ud7af\uf900-\ufaff\uff00-\uffef]")


def estimate_tokens(text: str) -> int:
    """About four characters a token, but one for each Chinese, Japanese or Korean character."""
    wide = 0 if text.isascii() else len(_WIDE.findall(text))
    return wide + (len(text) - wide + 3) // 4
