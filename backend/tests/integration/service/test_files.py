import base64
import io
import json

import docx
import pytest

from crewyard import UsageError, create_crew, init_data
from crewyard.testing import call
from support.crews import MODEL, config_folder, three_agents
from support.database import is_stored, sql, stored_files
from support.documents import pdf
from support.model_server import Raw
from support.shop import ACTION, CHAT, PNG, REFUND, prompt, refund_tool, says, scripted

INVOICE = pdf(["Invoice 77", "Total 49.50 euros"])
ENCODED = base64.b64encode(PNG).decode()


def parts_of(message):
    return {part["type"]: part for part in message["content"]}


def word_file(text):
    document, file = docx.Document(), io.BytesIO()
    document.add_paragraph(text)
    document.save(file)
    return file.getvalue()


def chart() -> dict:
    return {"title": "Sales", "picture": PNG}


def test_a_picture_and_a_pdf_go_as_they_are_and_are_stored_once(model_server, tmp_path, paid):
    (tmp_path / "发票 {1}.pdf").write_bytes(INVOICE)
    model_server.handler = three_agents(calls=[("refund", {"order_id": "A1", "cents": 1})])
    files = [tmp_path / "发票 {1}.pdf", ("photo.jpg", PNG)]
    paused = create_crew(model=MODEL, tools=[refund_tool(paid)]).run("Refund it", files=files)
    files[0].unlink()
    done = create_crew(model=MODEL, tools=[refund_tool(paid)]).resume(paused.run_id, approve=True)
    intent, *others = (body["messages"][1] for body in model_server.requests)
    assert "发票 {1}.pdf, photo.jpg" in intent["content"] and (len(others), done.warnings) == (
        3,
        [],
    )
    for parts in map(parts_of, others):
        assert parts["image_url"]["image_url"]["url"] == f"data:image/png;base64,{ENCODED}"
        assert base64.b64decode(parts["file"]["file"]["file_data"].partition(",")[2]) == INVOICE
    assert len(stored_files()) == 3 and not is_stored(ENCODED)


def test_anthropic_gets_its_own_blocks(model_server, monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model_server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")

    def handler(body):
        use = {"type": "tool_use", "id": "t1", "name": "chart", "input": {}}
        block = use if len(body["messages"]) == 1 else {"type": "text", "text": "Seen."}
        return Raw(body={"type": "message", "content": [block], "stop_reason": "end_turn"})

    model_server.handler, folder = handler, config_folder(tmp_path, workflow="steps: [execution]")
    crew = create_crew(model="anthropic", tools=[chart], config_dir=folder)
    crew.run("Look", files=[("a.pdf", INVOICE), ("b.png", PNG)])
    asked, _, returned = model_server.requests[-1]["messages"]
    source = {"type": "base64", "media_type": "image/png", "data": ENCODED}
    assert list(parts_of(asked)) == ["document", "image", "text"]
    assert parts_of(returned["content"][0])["image"]["source"] == source


def test_a_model_that_takes_only_text_gets_the_text_and_the_result_says_so():
    crew, model = scripted(ACTION, "Ok", says())
    files = [
        ("a.pdf", INVOICE),
        ("b.docx", word_file("合同 {x}")),
        ("c.py", "税率 = 1  # 按照最新的规定计算".encode("gbk")),
    ]
    result = crew.run(files=files)
    assert all(
        text in prompt(model.requests[1]) for text in ("49.50 euros", "合同 {x}", "税率 = 1")
    )
    assert result.warnings == [
        'scripted/model takes no PDFs, so it was given only the text of "a.pdf".'
    ]


def test_a_fallback_that_takes_no_pdf_gets_its_text(model_server, monkeypatch):
    init_data()
    sql("UPDATE crewyard_models SET fallbacks = '[\"vllm/plain\"]' WHERE name = 'gpt-4o-mini'")
    monkeypatch.setenv("VLLM_BASE_URL", model_server.url)
    answer = three_agents("chat")
    model_server.handler = lambda body: answer(body) if body["model"] == "plain" else Raw(404)
    create_crew(model=MODEL).run("Read it", files=[("a.pdf", INVOICE)])
    assert "49.50 euros" in model_server.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ([("a.png", PNG)], "a picture, which scripted/model cannot take"),
        ([("a.pdf", pdf(None))], "a PDF with no text, which"),
        ([("a.pdf", INVOICE[:200])], '"a.pdf" is damaged'),
        ([("a.png", b"<html>")], "is not a PNG"),
        ([("a.zip", bytes(range(256)) * 9)], "is not a text file"),
        ([("a.txt", b"")], "is empty"),
        ([("a\x1b.txt", b"x")], "printable"),
        ([("a.txt", b"word " * 80_000)], "has room for 64,000"),
        ([("a.txt", b"x")] * 21, "at most 20 files"),
        ([("a.png", PNG + bytes(20 * 2**20))], "over the limit of 20 MB"),
        ([("a.png", PNG + bytes(16 * 2**20))] * 2, "30 MB together"),
        (["missing.pdf"], "cannot be read: No such file"),
        (["."], "is not a file"),
        ("a.pdf", "must be a list"),
        ([b"raw"], "pair of its name and bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.one_pass
def test_a_file_that_cannot_be_used_is_refused_before_any_call(files, words):
    with pytest.raises(UsageError, match=words):
        scripted()[0].run("Read it", files=files)
    assert sql("SELECT id FROM crewyard_runs") == []


def test_a_tools_picture_follows_its_result(model_server):
    model_server.handler = three_agents(calls=[("chart", {})])
    result = create_crew(model=MODEL, tools=[chart]).run("Show sales")
    returned, after = model_server.requests[2]["messages"][-2:]
    assert json.loads(returned["content"])["picture"] == "[The picture chart-1.png, attached]"
    assert ENCODED in parts_of(after)["image_url"]["image_url"]["url"] and result.warnings == []


def test_a_model_that_cannot_see_a_tools_picture_is_told_so():
    crew, model = scripted(ACTION, call("chart"), "Ok", says(), tools=[chart])
    assert "could not be shown" in crew.run("Show sales").warnings[0]
    assert "cannot be shown to you" in prompt(model.requests[2])


def test_a_later_turn_sees_the_file_which_goes_with_its_last_run(cli, paid):
    crew, model = scripted(CHAT, says(), ACTION, REFUND, "Ok", says(), tools=[refund_tool(paid)])
    crew.run("Keep this", session_id="s", files=[("a.txt", b"The total is 4711")])
    paused = crew.run("Refund that", session_id="s")
    cli("runs", "purge", "--all")
    crew.resume(paused.run_id, approve=True)
    assert "The total is 4711" in prompt(model.requests[-1])
    cli("runs", "purge", "--all")
    assert not is_stored("The total is 4711")


def test_an_answer_from_a_file_is_not_turned_away_for_want_of_a_passage(tmp_path):
    (tmp_path / "leave.md").write_text("Leave is 16 weeks.")
    answer = "The total is 49.50 euros."
    crew, _ = scripted({"type": "question"}, answer, says(answer), knowledge=tmp_path / "leave.md")
    assert crew.run("What is the total?", files=[("a.pdf", INVOICE)]).response == answer


def test_crewais_executor_takes_text_and_refuses_a_picture(tmp_path):
    folder = config_folder(tmp_path, workflow="executor: crewai\nsteps: [execution]")
    crew, model = scripted("Ok", config_dir=folder)
    crew.run("Read it", files=[("a.pdf", INVOICE)])
    assert "49.50 euros" in prompt(model.requests[0])
    with pytest.raises(UsageError, match="only text"):
        crew.run("Look", files=[("a.png", PNG)])


def test_the_workbench_has_a_runs_files(cli, model_server, tmp_path):
    model_server.handler = three_agents("chat")
    (tmp_path / "a.png").write_bytes(PNG)
    (tmp_path / "b.docx").write_bytes(word_file("Clause 9"))
    run_id = cli("run", "Look", "--file", "a.png", "--file", "b.docx", "--json").json["run_id"]
    assert "a file; 1,600 tokens" in cli("explain", "--run", run_id).out
    cli("eval", "cases.yaml", "--save-run", run_id)
    for command in (("whatif", "--model", "openai/other"), ("eval", "cases.yaml", "--record")):
        model_server.requests.clear()
        cli(*command)
        sent = json.dumps(model_server.requests[-1])
        assert ENCODED in sent and "Clause 9" in sent
    assert "1 passed" in cli("eval", "cases.yaml", "--replay").out
