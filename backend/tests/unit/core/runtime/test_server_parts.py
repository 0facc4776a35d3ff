import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from core.config.settings import load_settings
from core.runtime.server import front_ends, service
from core.runtime.server.errors import ApiError, public_result, public_text
from core.runtime.server.responses import frame
from crewyard import Citation, RunResult


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/srv/my app/configs/crewai/tasks.yaml:3: bad", "crewai/tasks.yaml:3: bad"),
        ('no config folder "/srv/my app/configs".', 'no config folder "configs".'),
        ("The file /opt/models/a.gguf cannot be read", "The file a.gguf cannot be read"),
        (r"(C:\Users\me\a.gguf)", "(a.gguf)"),
        (
            "openai/gpt-4o at https://host/v1/chat failed",
            "openai/gpt-4o at https://host/v1/chat failed",
        ),
    ],
)
def test_paths_are_cut_down(text, shown):
    assert public_text(text, load_settings(config_dir="/srv/my app/configs")) == shown


def test_written_files_are_named_without_their_folder():
    result = RunResult(run_id="a", status="completed", response="", files=["/srv/out/report.md"])
    assert public_result(result).files == ["report.md"]


@given(st.text())
def test_no_text_breaks_out_of_an_event(text):
    name, data, *rest = frame({"text": text}, "text").splitlines()
    assert (name, json.loads(data[6:]), rest) == (b"event: text", {"text": text}, [b""])


@given(st.text(), st.text("`<b>*[]()\n-a ", min_size=1))
def test_a_footer_stays_text_and_comes_off_again(response, source):
    citation = Citation(source_ref=f"{source}.md", score=1, text="")
    result = RunResult(run_id="a", status="completed", response=response, citations=[citation])
    footer = front_ends.footer(result, "en")
    *_, item = (token for token in MarkdownIt().parse(footer) if token.type == "inline")
    assert [child.type for child in item.children] == ["code_inline"]
    assert front_ends.without_footer(response + footer) == response


def test_messages_in_a_row_are_joined():
    roles = ["assistant", "user", "user", "assistant", "assistant", "user"]
    assert front_ends.turns_of(list(zip(roles, "abcdef", strict=True))) == [
        ("b\n\nc", "d\n\ne"),
        ("f", ""),
    ]


def test_the_rate_refills_but_is_not_saved_up(monkeypatch):
    rate = service.RateLimit(60)

    def allowed_at(moment):
        monkeypatch.setattr(service, "time", type("Clock", (), {"monotonic": lambda: moment}))
        for count in range(1000):
            try:
                rate.take("acme")
            except ApiError:
                return count
        return None

    assert [allowed_at(moment) for moment in (0, 0.5, 10, 9000)] == [60, 0, 10, 60]
