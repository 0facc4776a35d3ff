import csv
import json
import os
import re
import signal
import subprocess
import sys
from collections import Counter

import openpyxl
import pytest
from pydantic import BaseModel

from crewyard import Budget, ModelAuthError, RunConflictError, UsageError, create_crew
from support.crews import MODEL, config_folder, text_of, tool_results
from support.model_server import Raw, Reply
from support.shop import refund_tool
from support.waiting import wait_until


class Length(BaseModel):
    words: int
    first: str


def asked(body):
    return text_of(body).partition("The user's message:\n")[2].partition("\n\n")[0]


def counting(body, **reply):
    if "poison" in (message := asked(body)):
        return Raw(400, {"error": {"message": "No."}})
    data = {"words": len(message.split()), "first": message.split()[0]}
    return Reply(json.dumps({"response": f"Read: {message}", "data": data}), **reply)


@pytest.fixture
def folder(tmp_path, model_server):
    model_server.handler = counting
    (tmp_path / "length.json").write_text(json.dumps(Length.model_json_schema()))
    return config_folder(tmp_path, workflow="steps: [execution]")


@pytest.fixture
def crew(folder):
    return create_crew(model=MODEL, config_dir=folder)


def test_rows_come_back_typed_and_in_order_and_a_bad_one_fails_alone(crew, model_server):
    model_server.handler, seen = lambda body: counting(body, delay=0.02), []
    rows = ["a b", {"message": "poison"}, {"Message": "c", "id": 7}, "", 5, {"x": object()}, "a b"]
    more = (f"row {number}" for number in range(20))
    done = crew.map(
        iter([*rows, *more]), output_type=Length, concurrency=3, on_progress=seen.append
    )
    assert [row.error_code for row in done[:7]] == [
        None,
        "model",
        None,
        "usage",
        "usage",
        "usage",
        None,
    ]
    assert (len(done), done[0].output, done[-1].response) == (
        27,
        Length(words=2, first="a"),
        "Read: row 19",
    )
    assert done[0].run_id != done[6].run_id and model_server.most_in_flight == 3
    assert [each.ended for each in seen] == list(range(28)) and seen[-1].failed == 4


def test_run_again_it_does_only_what_is_left_wherever_the_rows_now_are(crew, model_server):
    first = crew.map(["a", "poison", "b"], batch_id="b1", output_type=Length)
    kept = first[0].run_id
    model_server.requests.clear()
    model_server.handler = lambda body: Reply(
        json.dumps({"response": "Ok", "data": {"words": 1, "first": ""}})
    )
    again = crew.map(["new", "b", "poison", "a"], batch_id="b1", output_type=Length)
    assert sorted(map(asked, model_server.requests)) == ["new", "poison"]
    assert ([row.status for row in again], again[3].run_id) == (["completed"] * 4, kept)
    for other in ({"batch_id": "b2"}, {"batch_id": "b1", "tenant_id": "acme"}, {}):
        assert crew.map(["a"], output_type=Length, **other)[0].run_id != kept


def test_one_cost_cap_holds_over_all_rows_and_tries(crew, model_server):
    model_server.handler = lambda body: counting(body, usage=(1_000_000, 0))  # $0.15 a call

    def statuses(usd):
        rows = (f"row {number}" for number in range(9))
        done = crew.map(rows, batch_id="b", budget=Budget(cost_usd=usd), concurrency=1)
        return Counter(row.status for row in done), len(model_server.requests)

    assert statuses(0.4) == statuses(0.4) == ({"completed": 3, "not_run": 6}, 3)
    assert statuses(0.7) == ({"completed": 5, "not_run": 4}, 5)


def test_a_count_of_calls_is_exact_however_many_run_at_once(crew, model_server):
    crew.map(map(str, range(40)), budget=Budget(model_calls=7), concurrency=20)
    assert len(model_server.requests) == 7


def test_a_paused_row_waits_and_is_picked_up_after_its_approval(folder, model_server, paid):
    wanted = Reply(tool_calls=[("refund", {"order_id": "A1", "cents": 5})])
    model_server.handler = lambda body: Reply("Refunded.") if tool_results(body) else wanted
    crew = create_crew(model=MODEL, config_dir=folder, tools=[refund_tool(paid)])
    [row] = crew.map([{"user_id": "ada", "order": "A1"}], message="Refund {order}", batch_id="b")
    assert (row.status, row.result.user_id, row.result.message) == (
        "awaiting_approval",
        "ada",
        "Refund A1",
    )
    crew.resume(row.run_id, approve=True)
    [row] = crew.map([{"user_id": "ada", "order": "A1"}], message="Refund {order}", batch_id="b")
    assert (row.response, len(paid)) == ("Refunded.", 1)


def test_a_refused_key_ends_the_batch_and_a_second_start_is_refused(crew, model_server):
    model_server.handler = lambda body: Raw(401)
    with pytest.raises(ModelAuthError):
        crew.map(map(str, range(200)), concurrency=2)
    assert len(model_server.requests) <= 2
    with pytest.raises(RunConflictError, match="running already"):
        crew.map(["a"], batch_id="b", on_progress=lambda _: crew.map(["a"], batch_id="b"))
    for bad in ({"rows": "abc"}, {"rows": [], "concurrency": 0}, {"rows": [], "budget": 5}):
        with pytest.raises(UsageError):
            crew.map(**bad)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_batch_that_is_stopped_repeats_no_finished_call(folder, model_server, tmp_path, cli, how):
    def handler(body):
        return counting(body, delay=60 if len(model_server.requests) > 20 else 0)

    (tmp_path / "in.csv").write_text("message\n" + "".join(f"row {n}\n" for n in range(40)))
    model_server.handler, arguments = handler, ["batch", "in.csv", "--concurrency", "4"]
    with subprocess.Popen([sys.executable, "-m", "crewyard", *arguments], cwd=tmp_path) as process:
        wait_until(lambda: len(model_server.requests) == 24)
        os.kill(process.pid, how)
    finished = set(map(asked, model_server.requests[:20]))
    model_server.requests.clear()
    model_server.handler = counting
    report = cli(*arguments, "--json").json
    assert (report["statuses"], report["reused"]) == ({"completed": 40}, 20)
    assert len(model_server.requests) == 20 and finished.isdisjoint(
        map(asked, model_server.requests)
    )


def saved_as(path, rows):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    elif path.suffix == ".jsonl":
        path.write_text(
            "".join(json.dumps(dict(zip(rows[0], r, strict=True))) + "\n" for r in rows[1:])
        )
    else:
        with path.open("w", encoding="gbk", newline="") as file:
            csv.writer(file, delimiter=";").writerows(rows)


def read_back(path):
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.iter_rows()
        assert all(cell.data_type != "f" for row in rows for cell in row)
        return [{h.value: c.value for h, c in zip(header, row, strict=True)} for row in rows]
    lines = path.read_text("utf-8-sig").splitlines(keepends=True)
    return list(map(json.loads, lines) if path.suffix == ".jsonl" else csv.DictReader(lines))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
@pytest.mark.one_pass
def test_a_table_in_and_a_typed_table_out(folder, cli, tmp_path, suffix):
    rows = [
        ["status", "message"],
        ["新", "退款 两次\n请处理"],
        ["old", " =1+1 x"],
        ["old", "poison"],
    ]
    saved_as(tmp_path / f"in{suffix}", rows)
    assert "Row 3" in cli("batch", f"in{suffix}", "--output-schema", "length.json", expect=1).err
    first, second, third = read_back(tmp_path / f"in.results{suffix}")
    assert list(first) == [
        *rows[0],
        "result_status",
        "response",
        "words",
        "first",
        "warnings",
        "error",
        "run_id",
    ]
    assert (first["message"], first["words"]) == (rows[1][1], "3" if suffix == ".csv" else 3)
    assert second["first"] == ("'=1+1" if suffix == ".csv" else "=1+1")
    assert third["result_status"] == "failed" and "HTTP 400" in third["error"]


@pytest.mark.parametrize(
    ("name", "text", "outcome"),
    [
        ("a.csv", "message\nHello, you\nOne, two\n", ["Hello, you", "One, two"]),
        ("a.csv", "text\nHello, you\nPlain\n", ["Hello, you", "Plain"]),
        ("a.csv", "subject,body,\nA,B,\n\n,,\nC\n", ["subject: A\nbody: B", "subject: C"]),
        ("a.tsv", "id\tmessage\n1\tA\n2\tB\tC\n", ["A", "has more cells"]),
        ("a.jsonl", '{"message": "A"}\n{oops\n\n"B"\n', ["A", "Line 2 is not JSON", "B"]),
        ("a.csv", "Report of May,,\nid,a,b\n1,2,3\n", "Remove the title"),
        ("a.csv", "Export\nMay\nid,a\n1,2\nThe end\n", "Remove the title"),
        ("a.csv", "a,a\n1,2\n", "two columns named"),
        ("a.csv", 'a,b\n1,"2\n', "Check its quotes"),
        ("a.csv", "message\n", "has no rows"),
        ("a.jsonl", '[{"message": "A"}]', "one JSON list"),
        ("a.xlsx", "id,message", "not an Excel workbook"),
        ("a.xls", "", "is not a table"),
    ],
)
@pytest.mark.one_pass
def test_tables_as_people_save_them(folder, cli, tmp_path, model_server, name, text, outcome):
    (tmp_path / name).write_text(text)
    done = cli("batch", name, "--out", "out.jsonl", expect=None)
    if isinstance(outcome, str):
        assert (done.code, model_server.requests) == (2, []) and outcome in done.err
        return
    rows = read_back(tmp_path / "out.jsonl")
    texts = [row["error"] or json.loads(row["response"])["response"] for row in rows]
    assert len(texts) == len(outcome) and all(map(re.search, outcome, texts))
