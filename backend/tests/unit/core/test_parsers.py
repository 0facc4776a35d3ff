"""Any mixture of a parser's own syntax gives a result or a clear error."""

from contextlib import suppress
from datetime import date
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from core.coding.edits import ParsedReply
from core.coding.mermaid.diagram import Diagram
from core.coding.source import split_lines
from core.knowledge.figures import known_numbers, stated_figures
from core.knowledge.query import MAX_CHARACTERS, parse
from core.search.dates import day_of, take_period
from core.search.sources.base import SourceError
from core.search.sources.feed import read_feed
from core.search.sources.fetching import Response


def mixtures(pieces):
    return st.lists(st.sampled_from([*pieces.split("|"), *' \n1a中."-']), max_size=25).map("".join)


@given(mixtures("one |hundred |and |一|两|万|,000|k|pm|step 1|[1]|²|٣"))
def test_stated_numbers_have_values(text):
    assert all(f.dates or min(f.values) >= 0 for f in stated_figures(text))


@given(st.integers(0, 10**12))
def test_a_number_is_known_with_or_without_commas(number):
    assert Decimal(number) in known_numbers(f"It is {number:,}.") & known_numbers(f"共{number}元")


@given(mixtures("?|PO-42|报销|\ud800|\0|。"), st.integers(1, 300))
def test_a_query_is_short_and_storable(text, times):
    read = parse(text * times).text
    assert len(read) <= MAX_CHARACTERS + 2
    assert b"\0" not in read.encode()


@given(st.dates(date(1971, 1, 1)), st.sampled_from(["%Y-%m-%d", "%Y年%m月%d日", "%d %b %Y"]))
def test_a_day_is_read_back(day, form):
    assert day_of(day.strftime(form)) == day


@given(mixtures("past |999999 |years|最近|万|年|since |2020|-13|, before |articles "))
def test_a_period_takes_words_only_when_it_has_a_day(text):
    period = take_period(text, date(2026, 1, 31))
    assert (period.rest != text) == bool(period.since or period.until)


@given(
    st.sampled_from(["flowchart TD", "sequenceDiagram", "classDiagram", "erDiagram", "mindmap"]),
    mixtures("A|-->|->>|[|]|{|}|(|&|;|%%|end|subgraph |class |linkStyle |:"),
)
def test_a_diagram_with_no_fault_has_parts(header, text):
    diagram = Diagram(split_lines(f"{header}\n{text}"))
    assert diagram.fault() or (diagram.names and not diagram.unclosed)


@given(
    mixtures(
        "```\n|```py\n|FILE: a.py\n|FILE: a.md\n|<<<<<<< SEARCH\n|=======\n|>>>>>>> REPLACE\n"
        '|--- a\n+++ a\n|@@ -1 +1 @@\n|+a\n|"""'
    )
)
def test_edits_lie_within_their_reply(text):
    reply = ParsedReply.of(text)
    assert all(0 <= edit.span[0] <= edit.span[1] <= len(reply.lines) for edit in reply.edits)


@given(mixtures("<|&|&#|&#xD800;|&#99999999999;|<item>|</item>|<![CDATA[|]]>|<b>|<pubDate>"))
def test_a_feeds_entries_can_be_stored(text):
    feed = f"<rss><channel><item><link>https://a.example/1</link><title>{text}"
    with suppress(SourceError):
        hits, *_ = read_feed(Response("https://a.example/f", "", None, feed.encode(), False))
        assert all(hit.url and hit.model_dump_json() for hit in hits)
