import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.errors import ConfigError, UsageError
from core.knowledge.results import SearchResult
from core.knowledge.routing import MODES, load_routing
from core.knowledge.store import Knowledge
from core.util.language import estimate_tokens
from support.documents import EMBEDDINGS, embeddings, jsonl
from support.model_server import Raw

HANDBOOK = {
    "leave": ("Annual leave", "Staff receive twenty days."),
    "hotel": ("Travel", "The hotel limit is 150 euros."),
    "order": ("", "Order PO-42 has shipped."),
}
FILMS = {
    "film": (
        "Grey Harbour (film)",
        "Grey Harbour is a drama directed by Mina Okafor. It stars Leo Brandt.",
    ),
    "director": ("Mina Okafor", "Okafor grew up in Enugu and studied law."),
    "actor": ("Leo Brandt", "Brandt is a stage actor from Graz."),
    **{f"x{n}": (f"Title {n}", f"A film whose director was born in town {n}.") for n in range(20)},
}


@pytest.fixture
def handbook(tmp_path):
    return jsonl(tmp_path / "handbook.jsonl", HANDBOOK)


def ids(result):
    return [snippet.document_id for snippet in result.snippets]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("报销", "zh"),
        ("報銷", "zh"),
        ("护照", "hant"),
        ("PO-42", "42"),
        ("po42", "42"),
        ("C++", "cpp"),
        ("what's new in v1.2", "1.2"),
        ('"shipped" OR NEAR(* -42', "42"),
    ],
)
def test_queries_are_searched_as_text(docs, tmp_path, query, expected):
    records = {
        "zh": "差旅报销需要发票",
        "hant": "出國須攜帶護照",
        "43": "PO-43 has 42 items",
        "42": "PO-42 has shipped",
        "c": "Written in C",
        "cpp": "Written in C++",
        "2.1": "What's new in v2.1",
        "1.2": "What's new in v1.2",
    }
    docs.add(jsonl(tmp_path / "a.jsonl", records))
    assert ids(docs.search(query))[0] == expected


def test_any_text_can_be_searched_for(docs, handbook):
    docs.add(handbook)

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.text(st.characters(exclude_categories=())), st.sampled_from(["auto", "graph"]))
    def check(text, mode):
        result = docs.search(f"hotel {text}", mode)
        assert "hotel" in ids(result)
        assert SearchResult.model_validate_json(result.model_dump_json()) == result

    check()


@pytest.mark.parametrize("query", ["", "  ", "what's", "?!"])
@pytest.mark.parametrize("mode", ["auto", *MODES])
def test_a_query_without_words_finds_nothing_sure(embedded, handbook, query, mode):
    assert embedded.search(query, mode).snippets == []
    embedded.add(handbook)
    assert all(snippet.low_confidence for snippet in embedded.search(query, mode).snippets)


def test_the_question_at_the_end_of_a_huge_message_is_answered(docs, handbook):
    docs.add(handbook)
    log = " ".join(f"trace{n}" for n in range(20_000))
    top = docs.search(f"{log}.\nWhat is the hotel limit?").snippets[0]
    assert (top.document_id, top.low_confidence) == ("hotel", False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mode": "vectors"}, 'Did you mean "vector"'),
        ({"top_k": 0}, "top_k must be"),
        ({"threshold": 60}, "threshold must be"),
        ({"max_context_tokens": 0}, "max_context_tokens must be"),
        ({"domains": [""]}, "A data domain must be"),
    ],
)
def test_bad_arguments(docs, arguments, message):
    with pytest.raises(UsageError, match=message):
        docs.search("x", **arguments)


def test_an_empty_tenant_is_not_the_default_one(docs):
    with pytest.raises(UsageError, match="tenant_id must be"):
        docs.for_tenant("")


def test_vectors_find_what_words_miss(embedded, handbook):
    embedded.add(handbook)
    assert ids(embedded.search("furlough", "keyword")) == []
    assert ids(embedded.search("furlough", "vector"))[0] == "leave"
    assert set(ids(embedded.search("furlough 150", "hybrid"))[:2]) == {"leave", "hotel"}


@pytest.mark.parametrize(
    ("query", "mode", "reason"),
    [
        ("PO-42", "keyword", "is a code"),
        ("年假", "hybrid", "together"),
        ("What is the hotel limit?", "hybrid", "together"),
    ],
)
def test_auto_records_its_route(embedded, handbook, query, mode, reason):
    embedded.add(handbook)
    result = embedded.search(query)
    assert result.mode == mode
    assert reason in result.reason


def test_mixing_can_be_switched_off(embedded, handbook, monkeypatch):
    embedded.add(handbook)
    monkeypatch.setenv("CREWYARD_MIX_SEARCH", "false")
    modes = [Knowledge("docs").search("hotel limit", mode).mode for mode in ("auto", "hybrid")]
    assert modes == ["keyword", "keyword"]
    assert Knowledge("docs").search("年假").mode == "vector"


def test_the_graph_follows_the_link_that_is_asked_about_and_explains_it(docs, tmp_path):
    docs.add(file := jsonl(tmp_path / "films.jsonl", FILMS))
    question = "Where was the director of Grey Harbour born?"
    assert "director" not in ids(docs.search(question, "keyword"))
    result = docs.search(question)
    assert (result.mode, ids(result)[:3]) == ("graph", ["film", "director", "actor"])
    start, hop = result.snippets[1].path
    assert (start.link, start.entity, start.source_ref) == (
        "named",
        "grey harbour",
        f"{file}:1#film",
    )
    assert (hop.link, hop.entity) == ("about", "mina okafor")
    assert start.confidence > hop.confidence > 0.6


@pytest.mark.parametrize(
    ("first", "second", "question", "entity"),
    [
        (
            "Invoicing is run by Priya Nair.",
            "Priya Nair sits in Leeds.",
            "Where is the owner of invoicing?",
            "priya nair",
        ),
        ("结算业务由张伟明负责。", "张伟明常驻成都。", "结算业务的主管在哪个城市？", "张伟明"),
    ],
)
def test_untitled_documents_are_linked_by_the_names_they_share(
    docs, write, first, second, question, entity
):
    docs.add(write("2.txt", second))
    docs.add(write("1.txt", first))
    _, reached = docs.search(question, "graph").snippets
    assert (reached.text, reached.path[-1].link, reached.path[-1].entity) == (
        second,
        "shared",
        entity,
    )


@pytest.mark.parametrize("mode", ["auto", *MODES])
def test_no_other_tenant_collection_or_domain_is_seen_or_felt(embedded, tmp_path, mode):
    def search():
        return mine.search("Who directed Grey Harbour?", mode, 50, domains=["open"]).snippets

    mine = Knowledge("财务专员", tenant_id="acme", embeddings=EMBEDDINGS)
    mine.add(jsonl(tmp_path / "mine.jsonl", FILMS), domain="open")
    alone = search()
    secret = {f"s{n}": ("Mina Okafor", "She directed Grey Harbour.") for n in range(5)}
    file = jsonl(tmp_path / "secret.jsonl", secret)
    mine.add(file, domain="closed")
    mine.for_tenant("Acme").add(file, domain="open")
    mine.for_tenant(None).add(file, domain="open")
    Knowledge("客服专员", tenant_id="acme", embeddings=EMBEDDINGS).add(file, domain="open")
    assert search() == alone != []
    assert mine.for_tenant("nobody").search("Grey Harbour", mode).snippets == []
    with pytest.raises(UsageError, match="no file or record"):
        mine.for_tenant("Acme").remove("film")


def test_a_tenants_policy_binds_its_searches(configured, write):
    docs = configured(
        """
        defaults:
          rules: [{contains: [Related], mode: graph, reason: Asked for links.}]
        tenants:
          acme: {threshold: 1, modes: [keyword], domains: [open]}
        """
    )
    acme = docs.for_tenant("acme")
    for knowledge in (docs, acme):
        knowledge.add(write("a.md", "walrus"), domain="open")
        knowledge.add(write("b.md", "walrus"), domain="closed")
    free, bound = docs.search("related walrus"), acme.search("related walrus")
    assert (free.mode, free.reason, ids(free)) == ("graph", "Asked for links.", ["a.md", "b.md"])
    assert (bound.mode, ids(bound)) == ("keyword", ["a.md"])
    assert ids(acme.search("walrus", domains=["closed"])) == []
    assert acme.search("walrus", threshold=0.1).snippets[0].low_confidence
    assert not docs.search("walrus").snippets[0].low_confidence
    assert docs.search("walrus", threshold=1).snippets[0].low_confidence
    with pytest.raises(UsageError, match="allows this tenant the modes keyword"):
        acme.search("walrus", "graph")


def test_every_fault_in_routing_is_reported_with_its_line(configured):
    with pytest.raises(ConfigError) as caught:
        configured("defaults:\n  treshold: 0.5\n  modes: [vectors]\n  redact_patterns: {a: '('}")
    assert [problem.line for problem in caught.value.problems] == [2, 3, 4]
    assert 'Did you mean "threshold"' in str(caught.value)


def test_a_short_routing_file_keeps_the_packaged_values(write, tmp_path):
    write("configs/knowledge/routing.yaml", "tenants: {}")
    assert load_routing(tmp_path / "configs") == load_routing(None)


def test_results_are_trimmed_to_the_budget(docs, tmp_path):
    text = "A walrus has tusks. It lives on the ice and eats clams."
    docs.add(jsonl(tmp_path / "a.jsonl", dict.fromkeys("abc", text)))

    def within(tokens):
        return [s.text for s in docs.search("walrus", max_context_tokens=tokens).snippets]

    assert within(2 * estimate_tokens(text) + 3) == [text, text]
    assert within(8) == ["A walrus has tusks."]


def test_redaction_is_on_and_configurable(configured, write):
    docs = configured("tenants: {acme: {redact: [phone], redact_patterns: {staff: 'E\\d+'}}}")
    write("a.md", "## Ask ann@example.com\nWalrus E77: ann@example.com, 13812345678")
    found = []
    for knowledge in (docs, docs.for_tenant("acme")):
        knowledge.add("a.md")
        found += knowledge.search("walrus").snippets
    assert (found[0].title, found[0].text) == ("Ask [email]", "Walrus E77: [email], [phone]")
    assert found[1].text == "Walrus [staff]: ann@example.com, [phone]"


def test_a_graph_path_shows_nothing_that_was_redacted(configured, write):
    docs = configured("defaults: {redact_patterns: {person: Priya Nair}}")
    docs.add([write("1.txt", "Invoicing is run by Priya Nair."), write("2.txt", "Ask Priya Nair.")])
    result = docs.search("invoicing", "graph")
    assert len(result.snippets) == 2
    assert "priya" not in result.model_dump_json().lower()


@pytest.mark.usefixtures("vector_search")
def test_a_slow_search_degrades_to_its_own_cache_or_to_keywords(
    configured, model_server, handbook, caplog
):
    model_server.handler = embeddings()
    docs = configured("defaults: {timeout_seconds: 60}", embeddings=EMBEDDINGS)
    other = docs.for_tenant("other")
    docs.add(handbook)
    other.add(jsonl(handbook.with_name("other.jsonl"), {"theirs": "Desk 150"}))
    whole = docs.search("holiday 150", "hybrid")
    assert (whole.degraded, len(whole.snippets)) == (None, 3)

    model_server.handler = embeddings(delay=30)
    docs = configured("defaults: {timeout_seconds: 0.1}")
    cached = docs.search("holiday 150", "hybrid")
    assert (cached.degraded, cached.cached, cached.snippets) == ("timeout", True, whole.snippets)
    theirs = docs.for_tenant("other").search("holiday 150", "hybrid")
    assert (theirs.degraded, theirs.mode, ids(theirs)) == ("timeout", "keyword", ["theirs"])
    assert ids(docs.search("holiday 150", "hybrid", domains=["none"])) == []
    docs.remove("leave")
    stale = docs.search("holiday 150", "hybrid")
    assert (stale.cached, ids(stale)) == (False, ["hotel"])
    assert "took over 0.1 s, so these are keyword results" in stale.reason
    assert "was degraded" in caplog.text and "holiday" not in caplog.text
    deadline = time.monotonic() + 10
    while model_server.in_flight and time.monotonic() < deadline:
        time.sleep(0.02)
    assert model_server.in_flight == 0


def test_a_failing_endpoint_degrades_too(embedded, model_server, handbook):
    embedded.add(handbook)
    model_server.handler = lambda body: Raw(401, {"error": {"message": "bad key"}})
    result = embedded.search("hotel limit")
    assert (result.degraded, result.mode, ids(result)) == (
        "embeddings_failed",
        "keyword",
        ["hotel"],
    )
    assert "model_auth" in result.reason


def test_a_slow_graph_walk_degrades(configured, tmp_path):
    docs = configured("defaults: {timeout_seconds: 0.000001}")
    docs.add(jsonl(tmp_path / "films.jsonl", FILMS))
    result = docs.search("Grey Harbour", "graph")
    assert (result.degraded, result.mode, ids(result)) == ("timeout", "keyword", ["film"])


def test_a_link_that_the_question_does_not_ask_about_is_not_trusted(docs, write):
    text = (
        "## Annual leave\nTwenty days. More days: see Payroll desk.\n## Payroll desk\nBring a note."
    )
    docs.add(write("a.md", text))
    result = docs.search("How many days of annual leave do I get?", "graph")
    assert [snippet.low_confidence for snippet in result.snippets] == [False, True]
