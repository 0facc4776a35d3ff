"""Canonical JSON, so that equal values have equal hashes in every process and release."""

import hashlib
import json
from typing import Any

_encoder = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def canonical_json(value: Any) -> str:
    return _encoder.encode(value)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
