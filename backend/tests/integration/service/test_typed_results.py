import dataclasses
import json
import subprocess
import sys
from datetime import date

import pytest
from pydantic import BaseModel, field_validator

from core.agent import data_shape
from crewyard import ConfigError, ModelOutputError, UsageError, create_crew
from support.cli import ROOT
from support.crews import MODEL, agent_of, config_folder, edit, three_agents, write_files
from support.model_server import Reply, in_turn
from support.shop import (
    ACTION,
    CHAT,
    REFUND,
    TICKET,
    Ticket,
    events_of,
    prompt,
    refund_tool,
    says,
    scripted,
    shown,
)

pytestmark = pytest.mark.one_pass
SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer", "minimum": 1}},
    "required": ["n"],
}


@dataclasses.dataclass
class Visit:
    day: date
    floor: int = 1


class Node(BaseModel):
    name: str
    children: list["Node"]


@pytest.mark.parametrize(
    ("kind", "sent", "output"),
    [
        (Ticket, TICKET, Ticket(**TICKET)),
        (Visit, {"day": "2027-01-05"}, Visit(date(2027, 1, 5))),
        (list[int], [], []),
        (bool, False, False),
        (Node, {"name": "a", "children": []}, Node(name="a", children=[])),
        (SCHEMA, {"n": 2}, {"n": 2}),
    ],
)
def test_the_output_is_of_the_type_also_when_it_is_read_again(kind, sent, output):
    crew, _ = scripted(CHAT, says("Noted.", data=sent))
    result = crew.run("Thanks", output_type=kind)
    assert (result.response, result.output) == ("Noted.", output)
    assert result.data == (sent | {"floor": 1} if kind is Visit else sent)
    assert crew.resume(result.run_id) == result
    assert "output" not in json.loads(result.model_dump_json())


def test_the_provider_is_held_to_the_schema_in_the_order_of_its_fields(model_server):
    class Graded(BaseModel):
        why: str
        node: Node
        grade: int

    data = {"why": "Fine", "node": {"name": "a", "children": []}, "grade": 3}
    model_server.handler = in_turn(Reply(json.dumps(CHAT)), Reply(json.dumps(says(data=data))))
    assert create_crew(model=MODEL).run("Grade it", output_type=Graded).output.grade == 3
    sent = model_server.requests[-1]["response_format"]["json_schema"]
    assert sent["strict"] and list(sent["schema"]["$defs"]) == ["Node"]
    assert list(sent["schema"]["properties"]["data"]["properties"]) == ["why", "node", "grade"]


def test_the_types_own_validators_lead_to_one_repair_and_then_an_error():
    class Even(BaseModel):
        n: int

        @field_validator("n")
        @classmethod
        def even(cls, n):
            assert n % 2 == 0, "it must be even"
            return n

    odd = says(data={"n": 3})
    crew, model = scripted(CHAT, odd, says(data={"n": 4}), CHAT, odd, odd)
    assert crew.run("Pick", output_type=Even).output == Even(n=4)
    assert "it must be even" in model.requests[2].messages[-1]["content"]
    with pytest.raises(ModelOutputError, match="it must be even"):
        crew.run("Pick", output_type=Even)


def test_a_process_that_was_never_given_the_type_finds_it_after_a_pause(paid, monkeypatch):
    crew, model = scripted(ACTION, REFUND, "Did it.", says(data=TICKET), tools=[refund_tool(paid)])
    paused = crew.run("Refund A1", output_type=Ticket)
    assert paused.output is None and '"priority"' in prompt(model.requests[1])
    monkeypatch.setattr(data_shape, "_known_types", {})
    assert crew.resume(paused.run_id, approve=True).output == Ticket(**TICKET)
    monkeypatch.delattr(sys.modules[Ticket.__module__], "Ticket")
    assert crew.wait(paused.run_id).output == TICKET
    assert crew.wait(paused.run_id, output_type=Ticket).output == Ticket(**TICKET)


def test_one_agent_with_tools_streams_its_response_and_gives_the_data(cli, paid):
    cli("init", "--preset", "single")
    reply = says("It is refunded in full.", data=TICKET)
    tools = [refund_tool(paid, approval=False)]
    crew, _ = scripted(REFUND, "Not JSON", reply, config_dir="configs", tools=tools)
    events = events_of(crew.stream("Refund A1", output_type=Ticket))
    assert len(shown(events)) > 1 and all(reply["response"].startswith(t) for t in shown(events))
    assert (events[-1].result.output, paid) == (Ticket(**TICKET), [("A1", 900)])


def test_a_task_of_a_plain_crew_takes_a_schema(tmp_path):
    tasks = f"""
        count: {{description: Count, expected_output: A count, output_schema: {json.dumps(SCHEMA)}}}
        list: {{description: List, expected_output: Names, output_schema: {{type: array}}}}
    """
    folder = write_files(tmp_path / "c", agents="a: {role: R, goal: G, backstory: B}", tasks=tasks)
    crew, model = scripted({"n": 0}, {"n": 2}, '["x", "y"]', config_dir=folder)
    result = crew.run()
    assert (result.outputs["count"], result.data) == ('{"n": 2}', ["x", "y"])
    assert "less than the minimum of 1" in prompt(model.requests[1])


def test_a_scenario_takes_a_schema(tmp_path):
    folder = config_folder(tmp_path)
    path = folder / "scenarios/4_meeting_actions.yaml"
    edit(path, "type: action_items", f"schema: {json.dumps(SCHEMA)}")
    crew, _ = scripted(
        ACTION, "2", says(data={"n": 2}), config_dir=folder, scenario="meeting_actions"
    )
    assert crew.run("Ann will call. Bo will write.").data == {"n": 2}


def test_on_crewais_executor_a_wrong_shape_is_repaired_too(tmp_path):
    folder = config_folder(tmp_path, workflow="executor: crewai\nsteps: [execution]")
    crew, _ = scripted("Plain words.", says("Fixed.", data=TICKET), config_dir=folder)
    result = crew.run("File it", output_type=Ticket)
    assert (result.response, result.output) == ("Fixed.", Ticket(**TICKET))


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (subprocess.Popen, "output_type must be"),
        ("Ticket", "a value, and not a type"),
        ({"name": "str"}, 'has no "type"'),
        ({"type": "objekt"}, "is not valid"),
        ({"$ref": "http://127.0.0.1:9/schema"}, "not a part of it"),
        ({"type": "string", "pattern": "(?=a)"}, "RE2"),
        ({"type": "string", "description": "x" * 100_000}, "longer than"),
    ],
)
def test_an_unusable_type_is_refused_before_any_call(kind, words):
    with pytest.raises(UsageError, match=words):
        scripted()[0].run("Hi", output_type=kind)


def test_no_schema_holds_up_the_engine():
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    slow = [
        {"type": "string", "pattern": "^(a+)+$"},
        {"$ref": "#/$defs/d0", "$defs": doubling | {"d40": {"type": "string"}}},
    ]
    for schema in slow:
        crew, _ = scripted(CHAT, *[says(data="a" * 60 + "!")] * 2)
        with pytest.raises(ModelOutputError):
            crew.run("Hi", output_type=schema)


def test_a_bad_schema_in_yaml_is_named_with_its_line(tmp_path):
    folder = config_folder(tmp_path)
    edit(
        folder / "crewai/tasks.yaml",
        "organization:\n",
        "organization:\n  output_schema: {type: x}\n",
    )
    with pytest.raises(
        ConfigError, match=r"tasks.yaml:\d+: organization.output_schema: is not valid"
    ):
        scripted(config_dir=folder)


def test_the_command_line_and_the_workbench(cli, model_server, tmp_path):
    (tmp_path / "n.yaml").write_text("type: object\nproperties: {n: {enum: [7], minimum: 3}}")
    others, reply = three_agents("chat"), Reply(json.dumps(says(data={"n": 7})))
    model_server.handler = lambda body: reply if '"n"' in str(body) else others(body)
    result = cli("run", "Pick", "--output-schema", "n.yaml", "--json").json
    assert result["data"] == {"n": 7}
    (tmp_path / "long.json").write_text('{"type": "string", "minLength": 99}')
    assert "minLength" in cli("explain", "Pick", "--output-schema", "long.json").out
    assert not cli("whatif", "--json").json["runs"][0]["changed"]
    cli("eval", "cases.yaml", "--save-run", result["run_id"])
    assert cli("eval", "cases.yaml", "--json").json["trials"][0]["result"]["data"] == {"n": 7}


def test_a_type_checker_knows_the_result(tmp_path):
    (tmp_path / "use.py").write_text(
        "from crewyard import create_crew\n"
        "class Ticket: ...\n"
        "reveal_type(create_crew().run('', output_type=Ticket).output)\n"
        "reveal_type(create_crew().map([''], output_type=list[int])[0].output)\n"
    )
    settings = {"extraPaths": [str(ROOT / "backend/src")], "typeCheckingMode": "standard"}
    (tmp_path / "pyrightconfig.json").write_text(json.dumps(settings))
    command = [sys.executable, "-m", "basedpyright", "--pythonpath", sys.executable]
    out = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert '"Ticket | None"' in out and '"list[int] | None"' in out and "0 errors" in out


@pytest.mark.parametrize("check", ["flag", "enforce", "verify"])
def test_streamed_with_documents(model_server, check):
    response = "It is 16 weeks. You also get 900 euros."
    typed = Reply(json.dumps({"response": response, "citations": [1], "data": TICKET}))
    others = three_agents("question", execution=lambda _: Reply("It is 16 weeks."))

    def handler(body):
        if agent_of(body) in ("intent", "execution"):
            return others(body)
        return typed if agent_of(body) == "organization" else Reply('{"valid": true}')

    model_server.handler = handler
    crew = create_crew(model=MODEL, knowledge=ROOT / "examples/handbook", answer_check=check)
    events = events_of(crew.stream("How long is parental leave?", output_type=Ticket))
    result = events[-1].result
    assert (result.output, shown(events)[-1]) == (Ticket(**TICKET), result.response)
    assert response in result.response and not any("{" in text for text in shown(events))
    assert "leave.md" in result.citations[0].source_ref
    assert check == "verify" or [doubt.text for doubt in result.doubts] == ["900 euros"]
