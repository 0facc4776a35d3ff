import lxml.html
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from core.runtime.server.web.markdown import render_markdown

TAGS = (
    "div p br hr h3 h4 h5 h6 em strong s code pre blockquote ul ol li a table thead tbody tr th td"
)
PIECES = [
    *"[]()<>*_`\"'\\&|#! \n中：",
    *("![", "](", "**", "```", "> ", "1. ", "\n|a|b|\n|:-|-:|\n", "[r]", "\n\n[r]: ", "&#106;"),
    *(
        "<script>",
        "<img src=x onerror=y>",
        "javascript:x",
        "data:image/png;x",
        "/runs/",
        "//a.test",
    ),
    *("http://a.test/", "[a](", "<http://a.test>"),
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
@example('[a](http://a.test "x\\" onclick=\\"y") ![<b>](http://a.test/"><b>) [b](/sign-out)')
def test_nothing_can_run_load_or_lead_into_the_app(text):
    for element in lxml.html.fromstring(f"<div>{render_markdown(text)}</div>").iter():
        assert element.tag in TAGS.split()
        assert set(element.attrib) <= {"href", "title", "target", "rel", "class", "start"}
        if element.get("href"):
            assert element.get("href").startswith("http://")
            assert "noreferrer" in element.get("rel")


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**注意：**请先申请", "<strong>注意：</strong>请先申请"),
        ("请看**“年假”**一节", "请看<strong>“年假”</strong>一节"),
        ("长 * 宽 * 高", "长 * 宽 * 高"),
        ("# Title", "<h3>Title</h3>"),
        ("|a|\n|-:|\n|1|", '<td class="align-right"><div>1</div></td>'),
        ("![a *cat*](http://a.test/c.png)", "<p>a cat (http://a.test/c.png)</p>"),
        ("one\ntwo", "one<br>"),
    ],
)
def test_rendering(text, html):
    assert html in render_markdown(text)
