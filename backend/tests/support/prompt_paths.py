"""One stopped run for each way in which a prompt is built, and how it went on.

A resumed run finds its place by the hash of each request, so these runs pin every prompt. Keep a
set for each prompt version, and never edit an old one:

    cd backend/tests && uv run python -m support.prompt_paths FOLDER_NAME

Only public names are used, so that every later release can resume the runs.
"""

import contextlib
import hashlib
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import crewyard
from support import coding, newsroom
from support.cli import TESTS
from support.crews import MODEL, agent_of, text_of, three_agents, tool_results, write_files
from support.forks import forked
from support.model_server import ModelServer, Raw, Reply
from support.shop import PNG

KEPT = TESTS / "promises" / "prompts"
SMALL = "openai/tiny"
HANDBOOK = {
    "leave.md": "# Leave\n\n## Parental leave\n\nEach parent gets 16 weeks of parental leave.\n",
    "报销.md": "# 报销\n\n酒店每晚最多报销 800 元。\n",
}
CATALOG = """
providers:
  - name: openai
    base_url: http://127.0.0.1:9/v1
    base_url_env: OPENAI_BASE_URL
    api_key_env: OPENAI_API_KEY
    default_model: gpt-4o-mini
models:
  - {provider: openai, name: gpt-4o-mini, context_tokens: 128000}
  - {provider: openai, name: short, context_tokens: 8000}
  - {provider: openai, name: seeing, capabilities: [tools, json_schema, images]}
  - {provider: openai, name: toolless, capabilities: [json_schema]}
  - {provider: openai, name: tiny, context_tokens: 8192, capabilities: [small, json_schema]}
"""
AGENTS = """
    researcher: {role: "Researcher of {topic}", goal: Find facts, backstory: "养蜂二十年。"}
    writer: {role: Writer, goal: "Write on {topic}", backstory: "Uses {{braces}}.", max_iter: 2}
"""
ORDER = {"order_id": "A1"}
_WORK, _PACKAGE = "/srv/shop", "/opt/crewyard"

called = []


def lookup(order_id: str) -> str:
    """Where an order is."""
    called.append("lookup")
    return "shipped"


@crewyard.tool(approval=True)
def refund(order_id: str) -> str:
    """Refund an order in full."""
    called.append("refund")
    return f"Refunded {order_id}"


@dataclass(frozen=True)
class PromptPath:
    start: Callable[[], object]
    handler: Callable[[], Callable]
    stops_at: int | None = None
    """The request that the provider refuses. With None, the run pauses for an approval."""
    kind: str = "crew"


def _crew(model=MODEL, **options):
    return crewyard.create_crew(model=model, **options)


def _handbook():
    docs = crewyard.Knowledge("handbook")
    docs.add(coding.write(Path("handbook"), HANDBOOK))
    return docs


def _session():
    crew = _crew(tools=[lookup, refund])
    crew.run("你好, I am Ada", session_id="s")
    return crew.run("Refund order A1", session_id="s")


def _session_handler():
    chat, work = three_agents("chat", answer="Hello, Ada."), _refunding()
    return lambda body: (work if "Refund order" in text_of(body) else chat)(body)


def _refunding(intent="action", **options):
    return three_agents(intent, [("lookup", ORDER), ("refund", ORDER)], **options)


def _scenario_handler():
    data = {"team": "billing", "priority": "P2", "category": "refund", "summary": "Charged twice"}
    reply = Reply(json.dumps({"response": "Filed with billing.", "data": data, **data}))
    others = three_agents(calls=[("classify_ticket", {"text": "I was charged twice"})])
    return lambda body: reply if agent_of(body) == "organization" else others(body)


def _small_handler():
    def handler(body):
        intent = '{"type": "question"}'
        return Reply(intent if agent_of(body) == "intent" else "Each parent gets 16 weeks.")

    return handler


def _small():
    crew = _crew(SMALL, knowledge=_handbook())
    crew.run("How long is parental leave?", session_id="s")
    return crew.run("Does each parent get parental leave?", session_id="s")


def _project(name, tasks, agents=AGENTS, **options):
    folder = write_files(Path(name), agents=agents, tasks=tasks)
    return _crew(config_dir=folder, **options).run(inputs={"topic": "bees {x}"})


def _delegation():
    agents = AGENTS.replace("Writer,", "Writer, allow_delegation: true,")
    task = "write: {description: Write it, expected_output: A page, agent: writer}"
    return _project("delegation", task, agents, tools=[refund])


def _delegation_handler():
    def handler(body):
        if "You are Researcher" in text_of(body):
            return Reply("Bees dance.")
        asked = {"question": "Dig", "context": "Hives", "coworker": "researcher"}
        rounds = [[("ask_question_to_coworker", asked)], [("refund", ORDER)]]
        done = len(tool_results(body))
        return Reply(tool_calls=rounds[done]) if done < 2 else Reply("A page on dancing.")

    return handler


def _guardrail():
    task = """
        write:
          {description: Write it, expected_output: A line, agent: writer, guardrail: "No {topic}"}
    """
    return _project("guardrail", task)


def _guardrail_handler():
    def handler(body):
        text = text_of(body)
        if "cannot be used" in text:
            return Reply(json.dumps({"valid": "Wasps" in text, "feedback": "Say wasps."}))
        if "Judge whether" in text:
            return Reply("It is not JSON.")
        return Reply("Wasps sting." if "Say wasps" in text else "Bees sting.")

    return handler


def _crewai_project():
    tasks = """
        facts: {description: "Facts on {topic}", expected_output: A list, agent: researcher,
                async_execution: true}
        risks: {description: Risks, expected_output: A list, agent: researcher,
                async_execution: true}
        draft: {description: Draft it, expected_output: A page, agent: writer, context: [facts],
                markdown: true}
        final: {description: Finish it, agent: writer}
    """
    return _project("project", tasks)


def _echo_handler():
    return lambda body: Reply(f"Text {hashlib.sha256(text_of(body).encode()).hexdigest()[:6]}.")


def _archive(query):
    return [newsroom.Story("Heat pumps in winter").hit("https://news.example/1")]


def _search(model):
    return crewyard.search("one article on heat pumps", model=model, sources={"archive": _archive})


def _small_search_handler():
    return lambda body: Reply(json.dumps({"queries": ["heat pump"], "topic": "heat pumps"}))


def _code(name, model):
    project = coding.write(Path(name), {"a.py": "a = 1\n"})
    return crewyard.CodingAssistant(project, model=model).run("Add a store to a.py")


def _coding_handler():
    agents = coding.Agents()
    agents.drafting = lambda body: (
        "A design." if tool_results(body) else Reply(tool_calls=[("read_file", {"path": "a.py"})])
    )
    return agents


def _small_coding_handler():
    agents = coding.Agents()
    agents.planning = {"title": "Store", "steps": ["Create a store", "Test the store"]}
    links = [{"component": "App", "uses": "Store"}, {"component": "Store", "uses": "Disk"}]
    agents.architecture, agents.drafting = {"links": links}, "A design."
    return agents


def _service():
    crew, who = _crew("openai/seeing", tools=[lookup, refund], user_memory=True), {"user_id": "ada"}
    crew.user_agents.put("butler", backstory="You bow often.")
    crew.run("Call me Doctor", **who)
    files, schema = [("lid.png", PNG), ("note.txt", b"It leaks.")], {"type": "object"}
    return crew.run("Refund order A1", files=files, output_type=schema, user_agent="butler", **who)


def _service_handler():
    typed = Reply(json.dumps({"response": "Refunded.", "data": ORDER}))
    keeping = three_agents(calls=[("remember_preference", {"preference": "Call her Doctor"})])

    def handler(body):
        if "Refund order" not in text_of(body):
            return keeping(body)
        return typed if agent_of(body) == "organization" else _refunding()(body)

    return handler


def _own_intents():
    workflow = """
        intents: {refund: {description: Wants money back, examples: [退款]}}
        steps: [intent, {task: execution, when: {intent: [refund]}}]
    """
    folder = write_files(Path("intents/crewai"), workflow=workflow).parent
    return _crew(tools=[lookup, refund], config_dir=folder).run("Refund order A1")


def _looking_further_handler():
    calls = [("search_documents", {"query": "酒店"}), ("read_document", {})]
    crew = three_agents("question", calls, "It is 800 yuan.", [1])
    return lambda body: Reply('{"valid": true}') if '"valid"' in text_of(body) else crew(body)


def _summary():
    crew = _crew("openai/short", tools=[lookup, refund])
    crew.run("Long " * 5000, session_id="long")
    return crew.run("Refund order A1", session_id="long")


def _summary_handler():
    crew = _session_handler()
    return lambda body: Reply("Long.") if "your summary" in text_of(body) else crew(body)


def _calls_as_json_handler():
    def execution(body):
        done = {"name": "final_answer", "arguments": {"answer": "It is refunded."}}
        call = done if "Refunded A1" in text_of(body) else {"name": "refund", "arguments": ORDER}
        return Reply(json.dumps({"call": call}))

    return three_agents(execution=execution)


PATHS = {
    "session": PromptPath(_session, _session_handler),
    "passages": PromptPath(
        lambda: _crew(tools=[lookup, refund], knowledge=_handbook()).run(
            "How long is parental leave?", history=[("Hi", "Hello")]
        ),
        lambda: _refunding("question", answer="It is 16 weeks.", citations=[1]),
    ),
    "user, files and type": PromptPath(_service, _service_handler),
    "own intents": PromptPath(_own_intents, lambda: _refunding("refund")),
    "looking further": PromptPath(
        lambda: _crew(knowledge=_handbook(), answer_check="verify").run("What may a hotel cost?"),
        _looking_further_handler,
        5,
    ),
    "summary": PromptPath(_summary, _summary_handler),
    "calls as JSON": PromptPath(
        lambda: _crew("openai/toolless", tools=[refund]).run("Refund order A1"),
        _calls_as_json_handler,
    ),
    "scenario": PromptPath(
        lambda: _crew(scenario="ticket_triage").run("I was charged twice"), _scenario_handler, 4
    ),
    "small model": PromptPath(_small, _small_handler, 4),
    "delegation": PromptPath(_delegation, _delegation_handler),
    "guardrail": PromptPath(_guardrail, _guardrail_handler, 6),
    "CrewAI project": PromptPath(_crewai_project, _echo_handler, 4),
    "search": PromptPath(lambda: _search(MODEL), newsroom.editors, 3, "search"),
    "search, small model": PromptPath(lambda: _search(SMALL), _small_search_handler, 1, "search"),
    "coding": PromptPath(lambda: _code("code", MODEL), _coding_handler, 5, "coding"),
    "coding, small model": PromptPath(
        lambda: _code("small-code", SMALL), _small_coding_handler, 3, "coding"
    ),
}


@contextlib.contextmanager
def _provider(path, stops_at=None):
    handler = path.handler()

    def answer(body):
        return Raw(401, {"error": {}}) if len(server.requests) == stops_at else handler(body)

    before = dict(os.environ)
    with ModelServer(answer) as server:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="unused")
        try:
            yield server
        finally:
            os.environ.clear()
            os.environ.update(before)


def stop(name):
    """Begin the path's run in the working folder, and return its id once it has stopped."""
    path = PATHS[name]
    with _provider(path, path.stops_at):
        try:
            result = path.start()
        except crewyard.ModelAuthError as error:
            return error.run_id
    assert result.status == "awaiting_approval", f"{name} did not stop"
    return result.run_id


def resume(name, run_id, sql):
    """What resuming the run asks, calls and answers. `sql` gives the rows of a query."""
    path = PATHS[name]
    called.clear()
    with _provider(path) as server:
        if path.kind == "crew":
            approve = True if path.stops_at is None else None
            result = _crew(tools=[lookup, refund]).resume(run_id, approve=approve)
            answer = [result.response, *(f"{c.name} {c.status}" for c in result.tool_calls)]
        else:
            done = forked("crewyard", "runs", "resume", run_id, "--json").json
            answer = [done.get("response"), *(a["title"] for a in done.get("articles", ()))]
    rows = sql(
        "SELECT step, request_hash FROM crewyard_entries "
        f"WHERE run_id = '{run_id}' AND kind = 'model'"
    )
    hashes = sorted(" ".join(row) for row in rows)
    return {
        "requests": len(server.requests),
        "called": list(called),
        "answer": answer,
        "hashes": hashes,
    }


def moved(text, source, target):
    """A coding project is known by its path, and by the hash of that."""
    for name in ("code", "small-code"):
        old, new = (
            hashlib.sha256(f"{root}/{name}".encode()).hexdigest()[:16] for root in (source, target)
        )
        text = text.replace(f"code-{old}", f"code-{new}")
    return text.replace(str(source), str(target))


def _keep(folder):
    work = Path.cwd()
    write_files(work / "configs/database", llm_catalog=CATALOG)
    crewyard.init_data(config_dir=work / "configs")
    runs = {name: {"run_id": stop(name)} for name in PATHS}
    for name in ("configs", "code", "small-code"):
        shutil.copytree(work / name, folder / name)
    with contextlib.closing(sqlite3.connect(work / "home/crewyard.db")) as database:
        dump = moved("\n".join(database.iterdump()), work, _WORK)
        package = Path(sys.modules[crewyard.Crew.__module__].__file__).parents[2]
        (folder / "stopped.sql").write_text(dump.replace(str(package), _PACKAGE) + "\n", "utf-8")
        for name, run in runs.items():
            run["resumed"] = resume(name, run["run_id"], lambda q: database.execute(q).fetchall())
    text = json.dumps(runs, ensure_ascii=False, indent=2)
    (folder / "runs.json").write_text(text + "\n", "utf-8")


def load(folder, work):
    """Copy a kept set's files to `work`, and return its database as SQL, and its runs."""
    shutil.copytree(folder, work, dirs_exist_ok=True)
    dump = moved((folder / "stopped.sql").read_text("utf-8"), _WORK, work)
    return dump, json.loads((folder / "runs.json").read_text("utf-8"))


if __name__ == "__main__":
    target = (KEPT / sys.argv[1]).absolute()
    target.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for variable in [name for name in os.environ if name.startswith("CREWYARD_")]:
            del os.environ[variable]
        os.environ["CREWYARD_HOME"] = str(Path.cwd() / "home")
        _keep(target)
