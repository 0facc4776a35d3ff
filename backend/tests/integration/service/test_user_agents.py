import pytest

from crewyard import UsageError, create_crew, init_data
from support.crews import MODEL, config_folder, edit, text_of, three_agents, write_files
from support.database import sql
from support.shop import ACTION, CHAT, REFUND, prompt, refund_tool, says, scripted

PIRATE = "You talk like a pirate."


@pytest.mark.parametrize("script", [(CHAT, says()), (ACTION, "Ok", says())])
@pytest.mark.parametrize("where", ["yaml", "row"])
def test_a_persona_reaches_the_agent_that_writes_the_reply(tmp_path, script, where):
    folder = config_folder(tmp_path)
    if where == "yaml":
        edit(folder / "crewai/agents.yaml", "You are a skilled task executor", PIRATE)
    crew, model = scripted(*script, config_dir=folder)
    crew.user_agents.put("pirate", backstory=PIRATE)
    crew.run("Hello", user_agent="pirate" if where == "row" else None)
    assert PIRATE in prompt(model.requests[-1]) and PIRATE not in prompt(model.requests[0])
    assert "Execution Agent" not in prompt(model.requests[-1])


def test_a_persona_reaches_a_specialist(cli):
    cli("init", "--preset", "routing")
    crew, model = scripted({"type": "billing"}, "Arr.", config_dir="configs")
    crew.user_agents.put("pirate", backstory=PIRATE)
    crew.run("My invoice", user_agent="pirate")
    assert PIRATE in prompt(model.requests[-1]) and "Billing" in prompt(model.requests[-1])


def test_its_model_covers_the_whole_crew(model_server):
    model_server.handler = three_agents()
    crew = create_crew(model=MODEL)
    crew.user_agents.put("own", tenant_id="acme", model="openai/gpt-5.6-sol")
    crew.run("Go", tenant_id="acme", user_agent="own")
    assert [body["model"] for body in model_server.requests] == ["gpt-5.6-sol"] * 3


def test_the_nearest_entry_wins_and_an_edit_needs_no_new_crew(cli):
    crew, model = scripted(*[CHAT, says()] * 5)
    agents = crew.user_agents

    def role_for(**who):
        crew.run("Hi", user_agent="desk", **who)
        return agents.get("desk", **who).role, prompt(model.requests[-1])

    agents.put("desk", role="For all")
    agents.put("desk", tenant_id="acme", role="For Acme")
    agents.put("desk", tenant_id="acme", user_id="ada", role="For Ada")
    found = [
        role_for(tenant_id=t, user_id=u) for t, u in (("z", "ada"), ("acme", "b"), ("acme", "ada"))
    ]
    assert (
        cli("user-agents", "delete", "desk", "--tenant", "acme", "--user", "ada").out
        == "Deleted.\n"
    )
    found.append(role_for(tenant_id="acme", user_id="ada"))
    agents.put("desk", tenant_id="acme", role="Edited")
    found.append(role_for(tenant_id="acme"))
    assert [role for role, _ in found] == ["For all", "For Acme", "For Ada", "For Acme", "Edited"]
    assert all(role in text for role, text in found)
    assert [entry.role for entry in agents.list(tenant_id="z")] == ["For all"]
    assert len(cli("user-agents", "list", "--json").json) == 2


def test_another_tenants_entry_is_neither_used_nor_suggested():
    crew, _ = scripted()
    crew.user_agents.put("merger-desk", tenant_id="acme", role="R")
    with pytest.raises(UsageError, match='no user agent "merger"') as error:
        crew.run("Hi", tenant_id="other", user_agent="merger")
    assert "merger-desk" not in str(error.value)


def test_a_paused_run_ends_on_the_entry_that_it_began_with(paid):
    crew, model = scripted(ACTION, REFUND, "Ok", says(), tools=[refund_tool(paid)])
    crew.user_agents.put("pirate", backstory=PIRATE, tools=["refund"])
    paused = crew.run("Refund A1", user_agent="pirate")
    assert crew.user_agents.delete("pirate")
    assert crew.resume(paused.run_id, approve=True).status == "completed"
    assert PIRATE in prompt(model.requests[-1]) and len(paid) == 1


def test_a_tool_that_an_entry_takes_away_goes_to_no_step(tmp_path, paid):
    folder = config_folder(tmp_path, tools="tools: {refund: }")
    edit(folder / "crewai/agents.yaml", "execution:\n", "execution:\n  tools: [refund]\n")
    crew, model = scripted(ACTION, "Ok", says(), config_dir=folder, tools=[refund_tool(paid)])
    crew.user_agents.put("reader", tools=[])
    crew.run("Refund A1", user_agent="reader")
    assert not model.requests[1].tools


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"tools": ["calculater"]}, 'Did you mean "calculator"'),
        ({"tools": "calculator"}, "tools"),
        ({"model": "gone/model"}, 'No provider "gone"'),
        ({"agent": "executor"}, 'Did you mean "execution"'),
        ({"backstory": "x" * 20_001}, "longer than"),
        ({"backstory": "a\0b"}, "NUL"),
        ({"role": " "}, "role"),
        ({"tenant_id": ""}, "tenant_id"),
    ],
)
def test_a_bad_entry_is_refused_when_it_is_stored(model_server, fields, words):
    agents = create_crew().user_agents
    with pytest.raises(UsageError, match=words):
        agents.put("bad", **fields)
    assert agents.list() == []


def test_init_data_refuses_a_bad_entry_with_its_line(tmp_path, cli):
    rows = "agents:\n  - {name: a, tenant_id: acme, tools: [calculater]}"
    write_files(config_folder(tmp_path) / "database", user_agent_catalog=rows)
    assert "user_agent_catalog.yaml:2" in cli("init-data", expect=2).err


@pytest.mark.parametrize(
    ("column", "value"), [("tools", '["calculater"]'), ("tools", "{"), ("model", "gone/m")]
)
def test_a_row_that_has_gone_bad_fails_only_its_own_runs(model_server, column, value):
    model_server.handler = three_agents("chat")
    init_data()
    insert = (
        f"INSERT INTO crewyard_user_agents (name, tenant_id, {column}) VALUES ('a', 'acme', :v)"
    )
    sql(insert, v=value)
    crew = create_crew(user_agent="a")
    assert crew.run("Hi", tenant_id="other").status == "completed"
    with pytest.raises(UsageError, match="tenant acme"):
        crew.run("Hi", tenant_id="acme")


def test_a_users_text_stays_text(model_server, cli):
    model_server.handler, text = three_agents("chat"), "Dear {name}, {{x}} {message}"
    cli("user-agents", "put", "letter", "--backstory", text)
    assert cli("user-agents", "get", "letter", "--json").json["backstory"] == text
    cli("run", "Hi", "--user-agent", "letter", "--input", "name=Ada")
    assert text in text_of(model_server.requests[-1])


def test_a_seeded_placeholder_is_filled_where_the_run_has_that_input(tmp_path):
    folder = config_folder(tmp_path)
    write_files(folder / "database", user_agent_catalog="agents: [{name: a, goal: 'Dear {name}'}]")
    init_data(config_dir=folder)
    crew, model = scripted(*[CHAT, says()] * 2, config_dir=folder, user_agent="a")
    crew.run("Hi")
    crew.run("Hi", inputs={"name": "Ada"})
    assert "Dear {name}" in prompt(model.requests[1]) and "Dear Ada" in prompt(model.requests[3])
