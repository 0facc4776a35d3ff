import re
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

import core
from core.agent.crewai.result import Grounding
from core.config.placeholders import names_in
from core.db.records import EntryStatus, RunStatus
from core.runtime.server import responses, web
from core.runtime.server.web.page import LANGUAGES, choose_language, words_in
from core.scenarios.outputs import SHAPES, OutputType

SOURCE, WEB = Path(core.__file__).parent, Path(web.__file__).parent
ENGLISH = words_in("en")


def found(pattern, folder, glob):
    texts = (path.read_text("utf-8") for path in folder.rglob(glob))
    return {name for text in texts for name in re.findall(pattern, text)}


def placeholders(language):
    return {
        f"{section}.{name}": set(names_in(text))
        for section, texts in words_in(language).sections.items()
        for name, text in texts.items()
    }


def test_the_languages_have_the_same_keys_and_placeholders():
    assert placeholders("zh") == placeholders("en")


def test_every_error_code_has_words():
    codes = {
        *found(r'\n    code(?:: ClassVar\[str\])? = "(\w+)"', SOURCE, "*.py"),
        *found(r'(?:Refusal|__init__)\(\s*\d+,\s*"(\w+)"', WEB.parent, "*.py"),
        *found(r'Failure\(\s*"(\w+)"', WEB.parent, "*.py"),
        *found(r'code: "(\w+)"', WEB, "*.js"),
        *responses._CODES.values(),
    }
    assert {"error", "scenario_not_found", "unauthorized", "internal", "network"} <= codes
    assert codes - set(ENGLISH.sections["errors"]) == set()


def test_every_key_that_a_template_names_has_words():
    named = found(r"""\bt\(["'](\w+\.\w+)["'](?! ~)""", WEB, "*.html")
    assert named and named - set(placeholders("en")) == set()


def test_every_status_and_shape_has_words():
    sections = ENGLISH.sections
    assert {*get_args(RunStatus), *get_args(EntryStatus)} <= set(sections["status"])
    assert set(get_args(Grounding)) == set(sections["grounding"])
    assert set(get_args(OutputType)) == set(sections["outputs"])
    for schema in (shape.model_json_schema() for shape in SHAPES.values()):
        for part in (schema, *schema.get("$defs", {}).values()):
            assert set(part["properties"]) <= set(sections["fields"])


def test_plurals_and_unknown_names():
    counts = [ENGLISH("scenario.tool_count", n=n) for n in (0, 1, 2)]
    assert counts == ["0 tools", "1 tool", "2 tools"]
    assert ENGLISH.label("order_id") == "Order id"
    assert ENGLISH.ordered(["due", "extra", "owner", "task"]) == ["task", "owner", "due", "extra"]
    assert ENGLISH.error("a_code_from_the_future") == ENGLISH("errors.error")


@pytest.mark.parametrize(
    ("accept", "language"),
    [
        ("zh-CN,zh;q=0.9,en;q=0.8", "zh"),
        ("ZH-Hant-TW", "zh"),
        ("en-GB, zh", "en"),
        ("en;q=0.5, fr, zh; q=0.7", "zh"),
        ("zh;q=0, fr", "en"),
        ("", "en"),
    ],
)
def test_accept_language(accept, language):
    assert choose_language(None, "klingon", accept=accept) == language


@given(st.text("zhen-;q=01.,* \x00é"))
def test_any_header_gives_a_language(accept):
    assert choose_language(accept=accept) in LANGUAGES
