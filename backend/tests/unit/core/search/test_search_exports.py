import csv
import io

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from core.search.exports import to_csv, to_markdown
from core.search.models import Article, Demand, Hit, Shortlist

PIECES = [*'=+-@;,"\t\r\n *_[]()<>#`|!\\&~＝热', "1.", "<b>", "](x)", "&amp;", "---"]
titles = st.lists(st.sampled_from(PIECES)).map(
    lambda pieces: Hit(title="".join(pieces) + "a").title
)


def shortlist(text):
    url = Hit(url=f"https://news.test/{text}").url
    fields = dict.fromkeys(("title", "source", "account", "reason", "source_ref"), text)
    article = Article.model_construct(rank=1, url=url, published=None, score=0.5, **fields)
    demand = Demand(text=text, language="en", topic=text, count=1)
    return Shortlist.model_construct(
        demand=demand,
        response="Found",
        articles=[article],
        accounts=[],
        missing=[text],
        warnings=[],
    )


@given(titles, st.sampled_from(",;"))
def test_no_cell_is_a_formula(title, delimiter):
    text = to_csv(shortlist(title)).lstrip("\ufeff")
    _, row = csv.reader(io.StringIO(text), delimiter=delimiter)
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in row)
    assert delimiter == ";" or row[1].replace("'", "") == title


@given(titles)
def test_text_stays_text_in_markdown(title):
    blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(to_markdown(shortlist(title)))
    inline = [token for block in blocks for token in block.children or ()]
    assert [token.content for token in inline if token.type == "text"] == [
        *(title, "Found", title, f"{title} · 0.50", title, "Missing", title)
    ]
    assert [token.type for token in inline].count("link_open") == 1
