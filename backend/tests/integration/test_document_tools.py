"""The tools with which a model searches again, reads on, and counts a table's rows."""

import json
import re

import pytest

from crewyard import Knowledge, create_crew, tool
from support.crews import (
    agent_of,
    config_folder,
    text_of,
    three_agents,
    tool_results,
    write_files,
)
from support.database import sql
from support.model_server import Reply
from support.waiting import wait_until

CITIES = ["San Diego"] * 57 + ["Irvine"] * 13 + ["Fresno"] * 563


@pytest.fixture
def docs(tmp_path):
    rows = (
        f'{n % 12 + 1}/15/2016,{city},"{n + 1000:,}",hr{n}@firm.example'
        for n, city in enumerate(CITIES)
    )
    (tmp_path / "notices.csv").write_text("\n".join(["Date,City,Workers,Contact", *rows]))
    steps = "\n\n".join(
        f"Step {n}. " + "Turn the handle once more, slowly. " * 20 for n in range(60)
    )
    (tmp_path / "guide.md").write_text(
        f"# Guide\n## Winding\n{steps}\n## 保修\n保修期为两年。", "utf-8"
    )
    (tmp_path / "pay.md").write_text(
        "| Name | Pay |\n|---|---|\n| Ada | 9100 |\n| Bo | (100) |\n| Cy | n/a |"
    )
    knowledge = Knowledge("docs", tenant_id="acme")
    knowledge.add([tmp_path / "notices.csv", tmp_path / "guide.md"], relative_to=tmp_path)
    knowledge.add(tmp_path / "pay.md", domain="hr", relative_to=tmp_path)
    return knowledge


def call(model_server, docs, name, tenant="acme", config_dir=None, **arguments):
    model_server.handler = three_agents("question", calls=[(name, arguments)])
    [made] = (
        create_crew(knowledge=docs, config_dir=config_dir).run("Well?", tenant_id=tenant).tool_calls
    )
    return made.error or json.loads(made.output)


def table(model_server, docs, document="notices.csv", **arguments):
    found = call(model_server, docs, "query_table", document=document, **arguments)
    return found if isinstance(found, str) else found["passages"][0]["text"]


def where(column, op, value):
    return [{"column": column, "op": op, "value": value}]


@pytest.mark.parametrize("executor", ["crewyard", "crewai"])
def test_a_count_is_cited_and_audited(model_server, docs, tmp_path, executor):
    folder = config_folder(tmp_path)
    with (folder / "crewai/workflow.yaml").open("a") as file:
        file.write(f"\nexecutor: {executor}\n")
    counting = {"document": "notices.csv", "where": where("city", "=", "san diego")}
    crew_itself, numbers = three_agents("question", calls=[("query_table", counting)]), []

    def handler(body):
        numbers.extend(re.findall(r'"number": (\d+)', "".join(tool_results(body))))
        if agent_of(body) != "organization":
            return crew_itself(body)
        assert "57 of the table's 633 rows" in text_of(body)
        return Reply(json.dumps({"response": "57, of 633.", "citations": [int(numbers[0])]}))

    model_server.handler = handler
    result = create_crew(knowledge=docs, config_dir=folder).run(
        "How many notices in San Diego?", tenant_id="acme"
    )
    assert (result.response, result.grounding) == ("57, of 633.", "supported")
    assert [citation.source_ref for citation in result.citations] == ["notices.csv"]

    def audited():
        rows = [json.loads(record) for (record,) in sql("SELECT record FROM crewyard_audit")]
        return {(row["kind"], row["tenant_id"], row["trace_id"]) for row in rows}

    wait_until(lambda: ("search", "acme", result.run_id) in audited())


def test_sums_groups_orders_and_dates(model_server, docs):
    irvine = table(model_server, docs, where=where("City", "contains", "irv"), sum_of="Workers")
    assert f"sum {sum(range(1057, 1070))}, mean 1063, least 1057, most 1069" in irvine
    assert "Fresno: 563 rows.\nSan Diego: 57 rows.\nIrvine: 13 rows." in table(
        model_server, docs, group_by="City"
    )
    assert "1,632" in table(model_server, docs, sort_by="Workers", descending=True).split("\n")[2]
    assert table(model_server, docs, where=where("Workers", ">", 1629)).startswith("3 of")
    assert table(model_server, docs, where=where("Date", "<", "2016-03-01")).startswith("106 of")
    pay = table(model_server, docs, "pay.md", sum_of="Pay")
    assert ("sum 9000" in pay, "1 rows have no number" in pay) == (True, True)


def test_a_mistake_is_explained_to_the_model(model_server, docs):
    assert '"City"' in table(model_server, docs, group_by="Citty")
    assert '"notices.csv"' in table(model_server, docs, "notice.csv")
    assert "read_document" in table(model_server, docs, "guide.md")


def test_what_is_masked_can_be_neither_read_nor_filtered_on(model_server, docs):
    assert "firm.example" not in table(model_server, docs)
    assert table(model_server, docs, where=where("Contact", "contains", "hr1")).startswith("0 of")
    assert "firm.example" not in str(
        call(model_server, docs, "read_document", document="notices.csv")
    )


def test_a_long_document_is_read_in_parts_that_say_so(model_server, docs):
    first = call(model_server, docs, "read_document", document="guide.md")
    start = len(first["passages"]) + 1
    assert first["note"].endswith(f"of 61. For the rest, call again with start={start}.")
    rest = call(model_server, docs, "read_document", document="guide.md:3", start=start)
    assert rest["passages"][0]["text"].startswith(f"Step {start - 1}.")
    [section] = call(model_server, docs, "read_document", document="guide.md", section="保修")[
        "passages"
    ]
    assert section["text"] == "保修期为两年。"


def test_a_search_in_the_documents_language(model_server, docs):
    assert (
        call(model_server, docs, "search_documents", query="保修期")["passages"][0]["text"]
        == "保修期为两年。"
    )


def test_they_keep_to_the_tenant_and_its_domains(model_server, docs, tmp_path):
    assert call(model_server, docs, "read_document", "globex")["documents"] == []
    assert "No document" in call(model_server, docs, "read_document", "globex", document="guide.md")
    write_files(tmp_path / "own/knowledge", routing="tenants: {acme: {domains: [default]}}")
    narrow = Knowledge("docs", tenant_id="acme", config_dir=tmp_path / "own")
    assert call(model_server, narrow, "read_document")["documents"] == ["guide.md", "notices.csv"]
    assert call(model_server, narrow, "search_documents", query="Ada")["passages"] == []
    assert "No document" in table(model_server, narrow, "pay.md")


def test_what_was_read_before_a_pause_is_cited_after_it(model_server, docs, tmp_path):
    @tool(approval=True)
    def repair():
        return "Booked."

    calls = [("search_documents", {"query": "保修期"}), ("repair", {})]
    model_server.handler = three_agents(calls=calls, answer="保修期为两年。")
    paused = create_crew(knowledge=docs, tools=[repair]).run("Mend it", tenant_id="acme")
    docs.remove("guide.md")
    result = create_crew(knowledge=docs, tools=[repair]).resume(paused.run_id, approve=True)
    assert ([c.text for c in result.citations], len(model_server.requests)) == (
        ["保修期为两年。"],
        4,
    )


def test_a_teams_own_tool_keeps_its_name(model_server, docs):
    def search_documents(query: str):
        return "Ours."

    model_server.handler = three_agents(calls=[("search_documents", {"query": "a"})])
    assert (
        create_crew(knowledge=docs, tools=[search_documents]).run("Go").tool_calls[0].output
        == "Ours."
    )


def test_the_table_is_told_by_its_columns_and_its_count_is_remembered(model_server, tmp_path):
    (tmp_path / "two.md").write_text(
        "| A | B |\n|---|---|\n| 1 | 2 |\n\nAlso:\n\n| C | D |\n|---|---|\n| 3 | 477 |"
    )
    assert (
        len(call(model_server, tmp_path / "two.md", "query_table", document="two.md")["tables"])
        == 2
    )
    summing = ("query_table", {"document": "two.md", "sum_of": "D"})
    model_server.handler = three_agents("question", calls=[summing], citations=[1])
    crew = create_crew(knowledge=tmp_path / "two.md")
    crew.run("Add D up", session_id="s")
    assert str(tmp_path) not in text_of(model_server.requests[-3])
    crew.run("And then?", session_id="s")
    assert "sum 477" in text_of(model_server.requests[-3])
