"""The policy's layers and versions, the sources file, and what the command prints."""

import csv
import io
import json
import re
import shlex
import shutil

import pytest

from core.search.sources.listing import read_sources
from support.cli import ROOT
from support.newsroom import Story, rss, write_sources


@pytest.fixture
def feed(site, tmp_path):
    stories = [Story('=cmd|"heat pump" [a](b)'), Story("热泵实测", "暖通观察")]
    site.pages["/feed"] = rss({site.publish(f"/{n}", s): s for n, s in enumerate(stories)})
    write_sources(tmp_path / "configs", {"name": "f", "type": "feed", "url": f"{site.url}/feed"})
    return stories


def test_each_layer_of_the_policy_overrides_the_one_before(cli, tmp_path, monkeypatch):
    def count(*arguments):
        shown = cli("search-policy", "show", "--json", *arguments).json
        return shown["policy"]["target_count"], shown["origins"].get("target_count")

    assert count() == (10, None)
    (tmp_path / "configs/search").mkdir(parents=True)
    (tmp_path / "configs/search/policy.yaml").write_text("target_count: 2")
    assert count() == (2, "configs/search/policy.yaml")
    for number, arguments in ((3, ()), (4, ("--tenant", "acme"))):
        (tmp_path / "p.json").write_text(json.dumps({"target_count": number}))
        cli("search-policy", "save", "p.json", *arguments)
    assert (count("--tenant", "other"), count("--tenant", "acme")) == (
        (3, "version 1"),
        (4, "version 2"),
    )
    (tmp_path / "s.yaml").write_text("target_count: 5")
    assert count("--strategy-file", "s.yaml") == (5, "s.yaml")
    monkeypatch.setenv("PIPELINE_TARGET_COUNT", "6")
    monkeypatch.setenv("PIPELINE_ID", "of some other program")
    assert count("--strategy-file", "s.yaml") == (6, "PIPELINE_TARGET_COUNT")
    monkeypatch.setenv("SEARCH_AGENT_TARGET_COUNT", "7")
    assert count() == (7, "SEARCH_AGENT_TARGET_COUNT")
    monkeypatch.setenv("SEARCH_AGENT_TARGET_COUNT", "many")
    assert "SEARCH_AGENT_TARGET_COUNT" in cli("search-policy", "show", expect=2).err


def test_a_search_uses_the_latest_version_and_one_can_go_back(model, feed, cli, tmp_path):
    (tmp_path / "p.yaml").write_bytes("target_count: 1\r\nblocked_words: [实测]\r\n".encode("gbk"))
    cli("search-policy", "save", "p.yaml", "--note", "stricter")
    (tmp_path / "p.yaml").write_text("max_rounds: 1")
    cli("search-policy", "save", "p.yaml")
    result = cli("search", "热泵", "--json").json
    assert (result["policy_version"], len(result["articles"])) == (2, 2)

    assert (
        cli("search-policy", "save", "--version", "1").out == "Saved version 3, for every tenant.\n"
    )
    result = cli("search", "热泵", "--json").json
    assert (result["policy_version"], result["dropped"]) == (3, {"blocked": 1})
    assert [v["note"] for v in cli("search-policy", "list", "--json").json] == ["", "", "stricter"]
    assert "no version 9" in cli("search-policy", "save", "--version", "9", expect=2).err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{\n"max_round": 2}', 's.json:2: max_round: unknown key "max_round". Did you mean'),
        ('{"min_relevance": 60}', "s.json:1: min_relevance: must be less than or equal to 1"),
        ('{"allow_private": true}', "unknown key"),
        ("[1]", "s.json:1"),
    ],
)
def test_a_faulty_strategy_file(cli, tmp_path, text, said):
    (tmp_path / "s.json").write_text(text)
    assert said in cli("search", "heat pumps", "--strategy-file", "s.json", expect=2).err


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ({"type": "rss"}, 'sources[1].type: cannot be "rss"'),
        ({"type": "feed", "url": "ftp://me:hush@news.test"}, "starts with http"),
        ({"type": "knowledge", "url": "http://me:hush@news.test"}, 'takes "collection"'),
        ({"type": "python", "function": "no_such_module:f"}, "sources[1].function: cannot import"),
        ({"type": "knowledge", "name": "a"}, "used twice"),
    ],
)
def test_a_faulty_sources_file(cli, tmp_path, source, said):
    write_sources(tmp_path / "configs", {"name": "a", "type": "knowledge"}, {"name": "b"} | source)
    error = cli("search", "heat pumps", expect=2).err
    assert said in error and "knowledge_sources.json:1" in error and "hush" not in error


@pytest.mark.parametrize("demand", ["", " ?! ", "x" * 4001])
def test_a_demand_that_cannot_be_searched(cli, demand):
    assert cli("search", demand, "--json", expect=2).json["error"]["run_id"] is None


def test_the_four_formats(model, feed, site, cli, tmp_path):
    demand = "three articles on heat pumps"
    table = cli("search", demand, "--output", "out/list.csv").out
    assert "Found 2 of the 3 articles asked for." in table and "Missing:" in table
    assert all(story.title in table and story.account in table for story in feed)

    rows = csv.DictReader(io.StringIO((tmp_path / "out/list.csv").read_text("utf-8-sig")))
    assert {row["title"] for row in rows} == {f"'{feed[0].title}", "热泵实测"}
    markdown = cli("search", demand, "--format", "markdown").out
    assert f"[热泵实测]({site.url}/1)" in markdown and "## Accounts" in markdown
    printed = cli("search", demand, "--json", "-o", "list.json").json
    assert json.loads((tmp_path / "list.json").read_text("utf-8")) == printed
    assert "热泵实测" in cli("runs", "show", printed["run_id"]).out


def test_the_agents_are_the_config_folders(model, feed, cli, tmp_path):
    (tmp_path / "configs/search").mkdir()
    agents = "judge: {role: Grumpy Judge, goal: Judge, backstory: Hard, llm: openai/gpt-5.4-mini}"
    (tmp_path / "configs/search/agents.yaml").write_text(agents)
    cli("search", "heat pumps")
    assert "Grumpy Judge" in model.requests[-1]["messages"][0]["content"]
    assert model.requests[-1]["model"] == "gpt-5.4-mini" != model.requests[0]["model"]
    assert all(body["response_format"]["json_schema"]["strict"] for body in model.requests)


def test_the_manuals_examples(model, cli, tmp_path):
    """Its sources file names other hosts, so it is only read."""
    shutil.copytree(ROOT / "examples/handbook", tmp_path / "examples/handbook")
    (tmp_path / "strict.yaml").write_text("min_relevance: 0.8")
    scope = {}
    manual = (ROOT / "docs/guides/search.md").read_text("utf-8")
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", manual, re.M | re.S):
        if language == "python":
            exec(text, scope)
        elif language == "json":
            assert (
                len(read_sources(write_sources(tmp_path / "c", *json.loads(text)["sources"]))[0])
                == 4
            )
        for line in re.findall(r"^crewyard (.*)", text, re.M):
            cli(*shlex.split(line, comments=True))
    assert scope["found"].articles[0].source_ref == "memo 12"
    assert (tmp_path / "shortlist.csv").exists()
