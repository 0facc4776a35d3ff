"""The figures in docs/reference/limits.md are those of the code."""

import csv
import re
from importlib import import_module

import pytest

from core.config.settings import Settings
from core.errors import UsageError
from core.knowledge.formats import READERS
from core.search.policy import defaults
from support.cli import ROOT

UNITS = {" MB": 2**20, " KB": 2**10}

# For each row, where its figures are: a constant, or a field's default and then its upper bound.
SOURCES = {
    "A YAML or JSON file": "config.yaml_reader:MAX_BYTES",
    "Nesting in such a file": "config.yaml_reader:MAX_DEPTH",
    "Its values, with aliases expanded": "config.yaml_reader:MAX_VALUES",
    "Its text, with aliases expanded": "config.yaml_reader:MAX_EXPANDED_CHARACTERS",
    "Agents in a crew, and tasks": "agent.crewai.files:MAX_ENTRIES",
    "A CrewAI project's `crew.py`": "agent.crewai.importers.crew_class:MAX_SOURCE_BYTES",
    "Its `.env`, under `exec`": "agent.crewai.durable.entry_point:MAX_ENV_BYTES",
    "A whole number in a catalog": "config.catalog:_MAX_INTEGER",
    "Scenario files": "scenarios.loader:MAX_FILES",
    "A scenario's passages": "scenarios.loader:Rag.top_k",
    "Examples of task types": "config.thought_templates:MAX_EXAMPLES",
    "A message": "engine.checks:MAX_MESSAGE_CHARS",
    "A run's inputs, together": "agent.crewai.request:MAX_INPUT_CHARS",
    "A tenant's, user's or session's id": "engine.checks:MAX_ID_CHARS",
    "A session's history": "agent.crewai.conversation:MAX_TURNS",
    "A tool's result in later turns": "agent.crewai.conversation:MAX_RESULT_TOKENS",
    "A user's remembered preferences": "agent.crewai.users:MAX_PREFERENCES",
    "One preference": "agent.crewai.users:MAX_PREFERENCE_CHARS",
    "A run's metadata": "agent.crewai.request:MAX_METADATA_BYTES",
    "A result's JSON Schema": "util.json_schema:MAX_SCHEMA_CHARS",
    "A team's own intents": "agent.crewai.schema:MAX_INTENTS",
    "An intent's examples": "agent.crewai.schema:MAX_EXAMPLES",
    "A text of a user agent": "agent.crewai.user_agents:MAX_TEXT_CHARS",
    "An approver's edits": "engine.approvals:MAX_EDIT_BYTES",
    "A Python guardrail's time": "agent.guardrails:GUARDRAIL_SECONDS",
    "Files with a message, or from a tool call": "engine.files:MAX_FILES",
    "Each such file": "engine.files:MAX_FILE_BYTES",
    "A message's files, together": "agent.crewai.attachments:MAX_TOTAL_BYTES",
    "An attached file's name": "agent.crewai.attachments:MAX_NAME_CHARS",
    "Rows in a batch": "agent.crewai.batch:MAX_ROWS",
    "Rows that run at once": "agent.crewai.batch:MAX_CONCURRENCY",
    "A table for `batch`, unpacked": "runtime.tables:MAX_BYTES",
    "Runs inside runs": "engine.nesting:MAX_DEPTH",
    "Paused runs in one listing": "agent.crewai.runner:MAX_LISTED",
    "Rounds of tool calls in a task": "agent.crewai.schema:AgentConfig.max_iter",
    "Retries after a guardrail": "agent.crewai.schema:TaskConfig.guardrail_max_retries",
    "Text searched for a required slot": "thought.messages:MAX_CHARACTERS",
    "Tool calls in one reply": "agent.agent_loop:MAX_CALLS_AT_ONCE",
    "A tool's time": "tools.tool:DEFAULT_TIMEOUT",
    "A tool's output": "tools.tool:DEFAULT_MAX_OUTPUT_CHARS",
    "A file for the `read_file` tool": "tools.builtin:MAX_FILE_BYTES",
    "An expression for `calculator`": "tools.builtin:MAX_EXPRESSION_CHARS",
    "Text for the office tools": "tools.builtin:_MAX_CHARS",
    "A message from an MCP server": "tools.mcp.transports:MAX_MESSAGE_BYTES",
    "An MCP server's start": "tools.mcp.connection:START_SECONDS",
    "Requests for one call": "util.retry:MAX_REQUESTS",
    "A `Retry-After` that is waited for": "util.retry:MAX_WAIT_SECONDS",
    "Connecting": "llm.providers.pool:CONNECT_SECONDS",
    "A whole reply, or a stream's first event": "llm.providers.pool:REPLY_SECONDS",
    "Between a stream's events, pings aside": "llm.providers.pool:STALL_SECONDS",
    "A reply": "llm.providers.pool:MAX_REPLY_BYTES",
    "A reply's text": "llm.providers.hosted:MAX_TEXT_CHARACTERS",
    "Nesting in a simplified tool schema": "llm.structured:_MAX_DEPTH",
    "Its parts, with references written out": "llm.structured:_MAX_NODES",
    "A process's requests to a provider at once": "config.catalog:Provider.max_concurrency",
    "A file to index": "knowledge.formats.document:MAX_BYTES",
    "A document's text": "knowledge.formats.document:MAX_CHARACTERS",
    "Lines in a file, or tags in its markup": "knowledge.formats.document:MAX_PARTS",
    "Cells in a document's tables": "knowledge.formats.tables:MAX_CELLS",
    "Filled cells in a workbook": "knowledge.formats.document:MAX_PARTS",
    "A part of an Office file or EPUB, unpacked": "knowledge.formats.archive:MAX_PART_BYTES",
    "All its parts, unpacked": "knowledge.formats.archive:MAX_UNPACKED_BYTES",
    "Parts of an e-mail": "knowledge.formats.mail:_MAX_PARTS",
    "Pages in a PDF": "knowledge.formats.pdf:_MAX_PAGES",
    "Memory to read a PDF": "knowledge.formats.pdf:_MAX_MEMORY",
    "Time to read a PDF": "knowledge.formats.pdf:_MAX_SECONDS",
    "PDFs that a process reads at once": "knowledge.formats.pdf:_MAX_AT_ONCE",
    "A JSONL record's `_id`": "knowledge.formats.records:_MAX_ID",
    "Files under one folder": "knowledge.ingest:_MAX_FILES",
    "A collection's or a domain's name": "knowledge.store:_MAX_NAME",
    "A query": "knowledge.query:MAX_CHARACTERS",
    "Files that a query names": "knowledge.search:_MAX_FILES",
    "`top_k`": "knowledge.store:MAX_TOP_K",
    "Parts that a long message is searched in": "thought.passages:MAX_PARTS",
    "Rows or groups that `query_table` lists": "agent.crewai.document_tools:MAX_ROWS",
    "Text from one search": "knowledge.routing:Policy.max_context_tokens",
    "A search's time": "knowledge.routing:Policy.timeout_seconds",
    "A file of questions for `knowledge eval`": "knowledge.evaluation:_MAX_BYTES",
    "Goes at each case": "workbench.cases:CasesFile.repeats",
    "A recording": "workbench.recording:MAX_BYTES",
    "A rating's comment, or a version's note": "engine.feedback:MAX_COMMENT_CHARS",
    "A version's files, together": "agent.crewai.snapshot:MAX_TOTAL_BYTES",
    "A demand": "search.runner:MAX_DEMAND",
    "Articles in a shortlist": "search.policy:SearchPolicy.target_count",
    "A search's time in all": "search.policy:SearchPolicy.timeout_seconds",
    "A search's model calls": "search.policy:SearchPolicy.max_model_calls",
    "A search's rounds": "search.policy:SearchPolicy.max_rounds",
    "Sources": "search.sources.listing:MAX_SOURCES",
    "Entries from a feed": "search.sources.feed:MAX_ENTRIES",
    "Entries that are kept of a feed": "db.feeds:MAX_KEPT",
    "Of those that have left it, in one search": "search.sources.archive:MAX_RECALLED",
    "Tags in those entries": "search.sources.feed:MAX_TAGS",
    "Hits from a function, for a query": "search.sources.host:MAX_HITS",
    "Hits from SearXNG, for a page": "search.sources.searxng:MAX_RESULTS",
    "An article's text": "search.models:MAX_TEXT",
    "A link": "search.text:MAX_URL",
    "A page or feed, unpacked": "search.policy:SearchPolicy.max_fetch_mb",
    "A fetch": "search.policy:SearchPolicy.fetch_timeout_seconds",
    "Redirects": "search.sources.fetching:MAX_REDIRECTS",
    "Elements in a page": "search.sources.pages:_MAX_ELEMENTS",
    "A process's requests to one host": "search.policy:SearchPolicy.requests_per_second",
    "The plan's file, and the diagram's": "coding.project.tree:MAX_BYTES",
    "Nesting in the plan": "coding.org.outline:MAX_DEPTH",
    "New main tasks at once": "coding.planning:_MAX_MAIN_TASKS _MAX_SUBTASKS",
    "A new task's title": "coding.org.plan:MAX_TITLE_CHARS",
    "A new diagram": "coding.mermaid.diagram:MAX_CHARS",
    "A line of it": "coding.mermaid.grammar:MAX_STATEMENT_CHARS",
    "Links in a flowchart": "coding.mermaid.diagram:MAX_LINKS",
    "A source file": "coding.project.tree:MAX_FILE_BYTES",
    "One reading of a source file": "coding.project.tools:MAX_LINES MAX_LINE_CHARS MAX_CHARS",
    "One listing of a folder": "coding.project.tools:MAX_ENTRIES",
    "Paths that `file_search` knows": "coding.project.tree:MAX_FILES",
    "Matches from one `grep_search`": "coding.project.grep:MAX_MATCHES",
    "The time of one `grep_search`": "coding.project.grep:MAX_SECONDS",
    "The project's map": "coding.project.overview:MAX_MAP_CHARS",
    "Pinned files": "coding.turn:MAX_PINNED",
    "A `.gitignore`": "coding.project.tree:_MAX_IGNORE_BYTES",
    "Edits in a draft": "coding.diffs:MAX_EDITS",
    "A request's body": "runtime.server.middleware:MAX_BODY_BYTES",
    "One that may hold a message's files": "runtime.server.middleware:MAX_BODY_WITH_FILES_BYTES",
    "A front end's system message": "runtime.server.front_ends:MAX_CONTEXT_CHARS",
    "A list's search words, or a conversation's title": "runtime.server.lists:MAX_TITLE_CHARS",
    "A body that lacks a needed key": "runtime.server.middleware:MAX_ANONYMOUS_BYTES",
    "An upload": "config.settings:Settings.max_upload_mb",
    "An upload's name": "runtime.server.service:MAX_NAME_CHARS",
    "A tenant's requests": "config.settings:Settings.requests_per_minute",
    "A tenant's runs at once": "config.settings:Settings.max_concurrent_runs",
    "A tenant's queued runs": "config.settings:Settings.max_queued_runs",
    "A request's `timeout`": "runtime.server.routes.runs:NewRunBody.timeout",
    "Messages in a chat completion": "runtime.server.routes.openai:Chat.messages",
    "Runs in one listing": "runtime.server.lists:MAX_LISTED",
    "Turns shown in the web app's chat": "runtime.server.web.chat:_MAX_TURNS",
    "A process's connections to PostgreSQL": "db.postgres:MAX_CONNECTIONS",
    "The wait for a connection": "db.postgres:POOL_WAIT_SECONDS",
    "The wait for a lock in PostgreSQL": "db.postgres:LOCK_WAIT_SECONDS",
    "The wait for SQLite's write lock": "db.sqlite:_LOCK_WAIT_SECONDS",
    "A process's writes waiting to be committed": "db.writer:MAX_BACKLOG",
    "Audit rows waiting to be written": "knowledge.audit.auditor:_MAX_WAITING",
}


@pytest.fixture(scope="module")
def table():
    page = (ROOT / "docs/reference/limits.md").read_text("utf-8").partition("\n## ")[0]
    rows = [line.split("|")[2:] for line in page.split("\n") if line.startswith("|")][2:]
    return {what.strip(): (limit, setting) for what, limit, _, setting, _ in rows}


def figures(cell, in_bytes):
    found = re.findall(r"(\d+(?:,\d{3})*)( [MK]B)?", cell)
    return [int(n.replace(",", "")) * (UNITS.get(unit, 1) if in_bytes else 1) for n, unit in found]


def in_code(source):
    module, _, names = source.partition(":")
    module = import_module(f"core.{module}")
    if "." not in names:
        return [getattr(module, name) for name in names.split()]
    model, name = names.split(".")
    schema = getattr(module, model).model_json_schema()["properties"][name]
    default = defaults()[name] if source.startswith("search.") else schema.get("default")
    bounded = schema.get("anyOf", [schema])[0]
    bound = bounded.get("maximum") or bounded.get("maxItems")
    return [value for value in (default, bound) if value is not None]


def test_each_figure_is_the_codes(table):
    expected = {what: in_code(source) for what, source in SOURCES.items()}
    stated = {
        what: figures(limit, in_bytes=not SOURCES.get(what, "").endswith("_mb"))
        for what, (limit, _) in table.items()
    }
    libraries = {"A CSV cell": [csv.field_size_limit()], "Nesting in HTML": [2048]}
    feed = {"Pages of a feed": [defaults()["pages_per_round"] * defaults()["max_rounds"]]}
    assert stated == expected | libraries | feed


def test_html_nests_as_deeply_as_stated():
    # html and body are two of the levels.
    assert next(READERS[".html"](b"<div>" * 2046 + b"text")).blocks
    with pytest.raises(UsageError, match="too deeply"):
        next(READERS[".html"](b"<div>" * 2047 + b"text"))


def test_each_variable_is_a_setting(table):
    named = re.findall(r"CREWYARD_(\w+)", " ".join(setting for _, setting in table.values()))
    assert named
    assert {name.lower() for name in named} <= Settings.model_fields.keys()
