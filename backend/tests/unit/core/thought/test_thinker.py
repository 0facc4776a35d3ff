import json
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.config.thought_templates import load_thought_templates
from core.errors import UsageError
from core.knowledge.store import Knowledge
from core.thought.messages import find_slots
from core.thought.result import Thought
from core.thought.task_types import WordClassifier
from support.model_server import Raw

REQUESTS = yaml.safe_load(
    (Path(__file__).parents[3] / "support" / "requests.yaml").read_text(encoding="utf-8")
)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_most_requests_get_their_task_type_and_none_is_stopped(think, language):
    pairs = [(think(text), name) for name, texts in REQUESTS[language].items() for text in texts]
    assert sum(thought.task_type == name for thought, name in pairs) >= 0.7 * len(pairs)
    assert not any(thought.blocked or thought.clarification for thought, _ in pairs)
    assert {thought.language for thought, _ in pairs} == {language}


def test_clinc150_from_ten_examples_an_intent(test_data):
    lines = (test_data / "intents" / "clinc150" / "data.jsonl").read_text().splitlines()
    splits = defaultdict(lambda: defaultdict(list))
    for row in (row for row in map(json.loads, lines) if row["label"] != "oos"):
        splits[row["split"]][row["label"]].append(row["text"])
    chance = random.Random(0)
    examples = tuple((k, tuple(chance.sample(v, 10))) for k, v in sorted(splits["train"].items()))
    classify = WordClassifier(examples).classify
    right = [classify(text).task_type == k for k, texts in splits["val"].items() for text in texts]
    assert sum(right) / len(right) >= 0.8


def test_what_is_like_no_example_is_general_and_tells_the_agent_nothing(think):
    thought = think("zxqv plorth")
    assert (thought.task_type, thought.summary, thought.next_step) == ("general", "", "answer")


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("record_id", "Where is PO-42?", "PO-42"),
        ("record_id", "取消订单Ａ１０４２吧", "A1042"),
        ("record_id", "订单号是 7781", "7781"),
        ("record_id", "refund 12000 dollars", None),
        ("amount", "pay $1,200.50.", "$1,200.50"),
        ("amount", "转200元给他", "200元"),
        ("amount", "order 200", None),
        ("time", "book it for next Monday at 3pm", "next Monday at 3pm"),
        ("time", "明天下午三点开会", "明天下午三点"),
        ("time", "review the marketing 2 pager", None),
        ("recipient", "发到ap@example.com谢谢", "ap@example.com"),
        ("recipient", "Send it to Maria Lopez", "Maria Lopez"),
        ("recipient", "给小王转账", "小王"),
        ("recipient", "I want to pay", None),
        ("target_language", "from French into German", "German"),
        ("target_language", "把英文翻译成日语", "日语"),
    ],
)
def test_the_packaged_slots(name, text, value):
    assert find_slots(load_thought_templates(None).slots, [name], [text]).get(name) == value


def test_a_missing_slot_stops_only_a_high_risk_request(think):
    usual = think("I want a refund")
    assert (usual.next_step, usual.blocked) == ("act", False)
    assert "record_id" in usual.summary
    strict = think("我想退款", risk_profile="high")
    assert (strict.next_step, strict.blocked) == ("clarify", True)
    assert "编号" in strict.clarification
    assert not think("Refund order A1", risk_profile="high").blocked
    padding = "I want a refund. " * 100
    assert think(f"{padding} A1. {padding}", risk_profile="high").slots == {"record_id": "A1"}


def test_a_tenant_can_require_slots_and_no_profile_loosens_that(make_thinker):
    think = make_thinker("tenants:\n  acme:\n    required_slots: {refund: [amount]}").think
    thought = think("I want a refund", tenant_id="acme", risk_profile="low")
    assert thought.clarification == "What is the amount, and in which currency?"
    assert not think("I want a refund of $5", tenant_id="acme").blocked
    assert not think("I want a refund", tenant_id="other").blocked


def test_slots_come_from_the_context_and_from_earlier_messages(think):
    assert think("Refund order A1", context={"record_id": 77}).slots == {"record_id": "77"}
    assert think("I want a refund", context="Viewing order B2").slots == {"record_id": "B2"}
    earlier = ["Where is order A1?", "Where is order C3?"]
    assert think("I want a refund", earlier=earlier).slots == {"record_id": "C3"}


@pytest.mark.parametrize(
    ("earlier", "reply", "task_type"),
    [
        (["I want a refund"], "it's order A1042", "refund"),
        (["我想退款"], "订单号是A1042", "refund"),
        (["Please pay this bill", "$40"], "to Maria", "payment"),
        (["I want a refund"], "Where is order A1042?", "lookup"),
        (["Where is my order?"], "cancel order A1042", "change"),
    ],
)
def test_a_bare_answer_goes_on_with_the_request_before(think, earlier, reply, task_type):
    thought = think(reply, earlier=earlier, risk_profile="high")
    assert (thought.task_type, thought.blocked) == (task_type, False)


def test_the_language_is_the_users_unless_it_is_set(think, make_thinker):
    assert think("A1042", earlier=["我想退款"]).language == "zh"
    assert make_thinker(language="zh").think("I want a refund").language == "zh"


def test_a_question_gets_snippets_and_a_strategy(think, handbook):
    thought = think("How many days of annual leave do staff get?", knowledge=handbook)
    assert "25 days" in thought.confident_snippets[0].text
    assert thought.strategy.reason
    assert (thought.next_step, thought.gaps, thought.not_found) == ("answer", [], None)


def test_an_unanswered_question_names_the_nearest_topics(think, handbook):
    thought = think("What is the speed limit on German motorways?", knowledge=handbook)
    assert (thought.next_step, thought.blocked) == ("clarify", False)
    assert "“Hotels”" in thought.clarification
    assert "没有找到" in think("食堂几点开门？", knowledge=handbook).clarification


def test_a_greeting_needs_no_document(think, handbook):
    thought = think("hello", knowledge=handbook, earlier=["How much annual leave do staff get?"])
    assert (thought.next_step, thought.gaps, thought.snippets) == ("reply", [], [])


def test_a_follow_up_is_searched_with_the_message_before(think, handbook):
    earlier = ["What is the limit for a hotel a night?"]
    assert not think("and abroad?", knowledge=handbook).confident_snippets
    followed = think("and abroad?", knowledge=handbook, earlier=earlier)
    assert followed.strategy.follow_up
    assert "500" in followed.confident_snippets[0].text
    other = "Which vaccines protect cattle against anthrax during winter?"
    assert not think(other, knowledge=handbook, earlier=earlier).confident_snippets


def test_a_whole_question_of_its_own_is_no_follow_up(think, handbook):
    def follows(message, before):
        return think(message, knowledge=handbook, earlier=[before]).strategy.follow_up

    hotel, invoice = "What is the limit for a hotel a night?", "差旅报销需要发票吗"
    assert follows("When does it change?", hotel) and follows("那国外呢", invoice)
    for message in ("Any parking?", "So where is the gym?", "Is it ok to smoke in this office?"):
        assert not follows(message, hotel), message
    for message in ("几点下班", "那几点下班呢", "这里有食堂吗"):
        assert not follows(message, invoice), message


def test_thresholds_only_tighten(make_thinker, handbook):
    think = make_thinker("tenants: {lax: {threshold: 0.1}, strict: {threshold: 1}}").think

    def threshold(**arguments):
        return think("hotel limit", knowledge=handbook, **arguments).strategy.threshold

    assert threshold() == threshold(tenant_id="lax") == 0.6
    assert threshold(tenant_id="lax", risk_profile="high") == 0.8
    assert threshold(tenant_id="strict") == 1
    assert think("hotel prices", knowledge=handbook).confident_snippets
    assert not think("hotel prices", knowledge=handbook, tenant_id="strict").confident_snippets


def test_one_tenant_never_gets_anothers_collection(think, handbook_file):
    theirs = Knowledge("handbook", tenant_id="acme")
    theirs.add(handbook_file)
    assert think("hotel limit", knowledge=theirs).tenant_id == "acme"
    assert think("hotel limit", knowledge=theirs, tenant_id="acme").snippets
    assert not think("hotel limit", knowledge=theirs, tenant_id="rival").snippets


def test_a_shared_collection_keeps_to_the_tenants_policy(configure, make_thinker, handbook):
    routing = configure("") / "knowledge" / "routing.yaml"
    routing.parent.mkdir()
    routing.write_text("tenants: {acme: {domains: [public]}, shy: {redact_patterns: {sum: '500'}}}")
    handbook = Knowledge(handbook.collection, config_dir=routing.parent.parent)
    think = make_thinker("").think
    assert "500" in think("hotel limit", knowledge=handbook, tenant_id="other").snippets[0].text
    assert "[sum]" in think("hotel limit", knowledge=handbook, tenant_id="shy").snippets[0].text
    assert not think("hotel limit", knowledge=handbook, tenant_id="acme").snippets


def test_with_the_engine_off_only_the_search_is_made(make_thinker, handbook, monkeypatch):
    monkeypatch.setenv("CREWYARD_THOUGHT_ENGINE", "0")
    thinker = make_thinker()
    thought = thinker.think("hotel limit", knowledge=handbook)
    assert (thought.task_type, thought.summary) == (None, "")
    assert thought.confident_snippets
    assert thinker.auditor.audit_write(thinker.think("hello")) is None


def test_embeddings_tell_what_words_cannot_and_words_stand_in(make_thinker, model_server):
    def embed(body):
        rows = [[1, 0] if "cat" in text or "kitten" in text else [0, 1] for text in body["input"]]
        return Raw(200, {"data": [{"index": i, "embedding": row} for i, row in enumerate(rows)]})

    model_server.handler = embed
    types = "task_types: {pets: {examples: [my cat]}, cars: {examples: [the engine]}}"
    think = make_thinker(f"extend: false\nembeddings: openai/text-embedding-3-small\n{types}").think
    assert think("kitten").task_type == "pets"
    model_server.handler = lambda body: Raw(400, {"error": {"message": "no"}})
    assert (think("kitten").task_type, think("engine").task_type) == ("general", "cars")


@pytest.mark.parametrize(
    "arguments",
    [
        {"question": None},
        {"risk_profile": "hihg"},
        {"trace_id": "my own words"},
        {"tenant_id": ""},
        {"context": ["a"]},
        {"earlier": "one message"},
    ],
)
def test_bad_arguments_are_refused(think, arguments):
    with pytest.raises(UsageError):
        think(**{"question": "hello"} | arguments)


PIECES = st.sampled_from(["refund ", "订单", "A1 ", "{value}", "$5", "给", "\ud800", "\0", "?"])
MESSAGES = st.lists(PIECES | st.text(max_size=20), max_size=8).map("".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(MESSAGES, st.lists(MESSAGES, max_size=3))
def test_any_text_gives_a_thought_that_replays(think, question, earlier):
    thought = think(question, earlier=earlier, context=question)
    replayed = Thought.model_validate_json(thought.model_dump_json())
    assert replayed == thought
    assert replayed.summary == think(question, earlier=earlier, context=question).summary


def test_with_no_knowledge_it_opens_nothing_and_imports_no_numpy(home):
    script = """
import sys
from core.config.initial.init_data import open_database
from core.config.settings import load_settings
from core.thought.thinker import Thinker
thinker, opened = Thinker(load_settings(), open_database(load_settings())), []
sys.addaudithook(lambda e, _: e.startswith(("open", "socket", "sqlite")) and opened.append(e))
for text in ("Where is order A1?", "請幫我退款"):
    thinker.auditor.announce(thinker.think(text, earlier=["hello"]))
print(opened, "numpy" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] False\n"
