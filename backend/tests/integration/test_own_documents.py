"""From `knowledge add` to an answer, and what the commands say when there is none."""

import io
import shlex

import pytest

from core.agent.crewai.small_models import without_echo
from crewyard import Knowledge, create_crew
from support.crews import edit, text_of, three_agents, write_files
from support.documents import EMBEDDINGS, embeddings
from support.model_server import Reply

BOOK = """\
# 手册
## 年休假
员工每年享有年休假5天。
## 住宿
出差住宿每晚不超过500元，上海为800元。
## 人事部
人事部电话13812345678。
"""
NEAR = "上海地铁贵不贵"


@pytest.fixture
def added(cli, model_server, tmp_path):
    model_server.handler = three_agents("question", answer="年休假5天。", citations=[1])
    (tmp_path / "book.md").write_text(BOOK, encoding="utf-8")
    return cli("knowledge", "add", "book.md")


@pytest.fixture
def gated(cli, tmp_path):
    cli("init")
    edit(tmp_path / "configs/crewai/workflow.yaml", "# answer_check: flag", "answer_check: enforce")


def test_add_prints_the_command_that_answers(cli, added):
    command = shlex.split(added.err.partition("Ask with: crewyard")[2])
    done = cli(*(word.replace("QUESTION", "年假有几天") for word in command))
    assert done.out.startswith("年休假5天。\n\n来源：\n  book.md:3")
    assert "--collection default" in cli("run", "年假有几天").err
    assert "--collection" not in cli("run", "年假有几天", "--tenant", "other").err


def test_a_collection_is_the_tenants_own_and_must_hold_something(cli, added):
    ask = ("run", "年假有几天", "--collection", "default")
    assert "--collection default --tenant other" in cli(*ask, "--tenant", "other", expect=2).err
    assert "not both" in cli(*ask, "--docs", "book.md", expect=2).err


def test_adding_vectors_is_reported(cli, added, model_server):
    model_server.handler = embeddings()
    assert (
        "Vectors: 3 passages" in cli("knowledge", "add", "book.md", "--embeddings", EMBEDDINGS).out
    )


def test_a_miss_is_explained_and_whatif_replays_the_threshold(cli, added, gated, tmp_path):
    done = cli("run", NEAR, "--collection", "default", "--json")
    assert (done.json["grounding"], done.json["usage"]["model_calls"]) == ("not_found", 1)
    assert all(said in done.err for said in ("book.md:5", "threshold of 0.6", "--embeddings local"))

    explained = cli("explain", NEAR, "--collection", "default", "--json").json
    assert [step["skipped"] for step in explained["steps"]] == [False, True, True]
    assert explained["usage"]["model_calls"] == 1
    score = explained["near_misses"][0]["score"]
    assert f"{score:.2f}  book.md:5" in cli("explain", NEAR, "--collection", "default").out

    assert "Nothing is edited" in cli("whatif", "--plan").err
    edit(tmp_path / "configs/knowledge/routing.yaml", "threshold: 0.6", f"threshold: {score:f}")
    report = cli("whatif", "--json").json
    assert report["plan"]["edits"][0]["where"].endswith(" defaults.threshold")
    assert report["runs"][0]["new"]["citations"][0]["source_ref"] == "book.md:5"

    cli("knowledge", "remove", "book.md")
    assert "not replayed" in cli("whatif", "--plan").err


def test_whatif_searches_again_after_a_new_synonym(cli, added, gated, tmp_path):
    missed = cli("run", "打尖费", "--collection", "default", "--json").json
    assert missed["citations"] == []
    write_files(tmp_path / "configs/knowledge", synonyms="groups: [打尖费 > 住宿]")
    report = cli("whatif", "--json").json
    assert [each["where"] for each in report["plan"]["edits"]] == ["knowledge/synonyms.yaml"]
    assert report["runs"][0]["new"]["citations"][0]["source_ref"] == "book.md:5"


def test_a_cases_file_names_a_collection_or_a_scenario(cli, added, tmp_path):
    case = "cases: [{name: a, message: %s, expect: {cites: %s}}]"
    write_files(tmp_path, own="collection: default\n" + case % ("年假有几天", "book.md"))
    cli("eval", "own.yaml", "--record")
    cli("init")
    cli("eval", "own.yaml", "--replay")
    edit(tmp_path / "configs/knowledge/routing.yaml", "threshold: 0.6", "threshold: 0.7")
    assert "routing.yaml" in cli("eval", "own.yaml", "--replay", expect=1).out
    asked = "How do I get access to a production system"
    write_files(tmp_path, qa="scenario: knowledge_qa\n" + case % (asked, "procedures.md"))
    cli("eval", "qa.yaml")
    cli("eval", "qa.yaml", "--collection", "default", expect=1)


def test_in_a_chat_a_new_topic_gets_no_old_passage(cli, added, gated, monkeypatch, model_server):
    said = ["出差住酒店能报多少", "几点下班", "出差住酒店能报多少", "那国外呢", "退出", "unsent"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(said)))
    shown = cli("chat", "--collection", "default", "--json").out
    assert [turn.count('"not_found"') for turn in shown.split('"run_id"')[1:]] == [0, 1, 0, 0]


def test_a_masked_citation_is_warned_of(cli, added):
    done = cli("run", "人事部电话是多少", "--collection", "default")
    assert "[phone]" in done.err and "routing.yaml" in done.err
    assert "routing.yaml" not in done.out


@pytest.mark.parametrize("topic", ["bees", "wax"])
def test_plain_tasks_find_passages_and_keep_their_text(model_server, tmp_path, topic):
    task = {"bees": "Write about {topic}.", "wax": "Write about {topic}. Cover winter feeding."}
    folder = write_files(
        tmp_path / "config",
        agents="writer: {role: Writer, goal: Write, backstory: You write.}",
        tasks=f"report: {{description: '{task[topic]}', expected_output: Text, agent: writer}}",
    )
    (tmp_path / "a.md").write_text("# A\n## Bees\nBees dance.\n## Winter feeding\nGive syrup.")
    (knowledge := Knowledge("notes")).add(tmp_path / "a.md")
    report = "Bees dance.\n\nAbout 40% of Zorvath hives fail."
    model_server.handler = lambda body: Reply(report)
    inputs = {"topic": topic, "audience": "new council members", "year": "2031"}
    result = create_crew(config_dir=folder, knowledge=knowledge).run(inputs=inputs)
    assert {"bees": "Bees dance.", "wax": "Give syrup."}[topic] in text_of(model_server.requests[0])
    assert (result.response, result.grounding, len(result.warnings)) == (report, "unconfirmed", 1)


@pytest.mark.parametrize(
    ("question", "reply", "shown"),
    [
        ("产假多少天？", "产假多少天? Answer: 158天", "158天"),
        ("How long (at most)?", "Question: How long (at most)?\nAnswer: A week.", "A week."),
        ("Parental leave", "Parental leave is 16 weeks.", "Parental leave is 16 weeks."),
    ],
)
def test_a_small_models_echo_of_the_question_is_dropped(question, reply, shown):
    assert without_echo(reply, question) == shown
