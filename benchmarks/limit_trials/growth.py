"""Each kind of input at a usual size, which is then multiplied by ten."""

import json
from contextlib import contextmanager
from pathlib import Path

from core.coding.org.plan import Plan
from core.coding.source import TextFile
from core.config.catalog import LLM_CATALOG
from core.config.folder import STATIC_ROOT
from core.runtime.tables import read_rows
from core.search.sources.feed import read_feed
from core.workbench.cases import read_cases
from crewyard import init_data
from support.crews import three_agents
from support.documents import pdf

from .inputs import adding, crew_of, rss, sentences, word_file, write
from .registry import grows
from .runs import crew_on

_FORMATS = {
    "md": lambda texts: "".join(f"## {text[:12]}\n\n{text}\n\n" for text in texts),
    "txt": " ".join,
    "html": lambda texts: "".join(f"<h2>{text[:12]}</h2><p>{text}</p>\n" for text in texts),
    "csv": lambda texts: "id,rule\n" + "".join(f"{n},{text}\n" for n, text in enumerate(texts)),
    "jsonl": lambda texts: "".join(json.dumps({"text": text}) + "\n" for text in texts),
    "docx": lambda texts: word_file(f"<p><r><t>{text}</t></r></p>".encode() for text in texts),
    "pdf": lambda texts: pdf(*(texts[n : n + 20] for n in range(0, len(texts), 20))),
}

grows("Config folder: agents, and tasks", 20)(crew_of)


@grows("Catalog, seeded: models", 100)
def catalog(size):
    listed = "".join(
        f"  - {{provider: openai, name: m{n}, context_tokens: 9}}\n" for n in range(size)
    )
    packaged = (STATIC_ROOT / LLM_CATALOG).read_text("utf-8")
    write(LLM_CATALOG, packaged.replace("\nmodels:\n", f"\nmodels:\n{listed}"))
    url = f"sqlite:///{Path('trial.db').absolute()}"
    init_data(database_url=url)
    return lambda: init_data(config_dir=Path.cwd(), database_url=url)


for _suffix, _make in _FORMATS.items():

    @grows(f"A .{_suffix} file, indexed: sentences", 500)
    def document(size, suffix=_suffix, make=_make):
        return adding(write(f"a.{suffix}", make(sentences(size))))


@grows("Eval cases", 200)
def eval_cases(size):
    listed = "".join(
        f"- name: case {n}\n  message: {text}\n  expect: {{contains: [leave]}}\n"
        for n, text in enumerate(sentences(size))
    )
    path = write("cases.yaml", f"cases:\n{listed}")
    return lambda: read_cases(path)


@grows("A table for batch, read: rows", 1000)
def batch_table(size):
    path = write("rows.csv", _FORMATS["csv"](sentences(size)))
    return lambda: sum(1 for _ in read_rows(path))


@grows("Org plan, read and ticked: tasks", 200)
def org_plan(size):
    lines = (f"* Part {n} [/]\n" * (n % 10 == 0) + f"- [ ] Task {n}\n" for n in range(size))
    data = "".join(lines).encode()
    return lambda: (plan := Plan(TextFile.of(data))).ticked(plan.tasks[-1])


@grows("Feed: entries", 100)
def feed(size):
    response = rss([f"&lt;p&gt;{text}&lt;/p&gt;" * 10 for text in sentences(size)])
    return lambda: read_feed(response)


@grows("A run: earlier turns of its session", 10)
@contextmanager
def session(size):
    with crew_on(three_agents("question")) as (crew, _):
        for text in sentences(size):
            crew.run(text, session_id=Path.cwd().name)
        yield lambda: crew.run("And what of hotels?", session_id=Path.cwd().name)


@grows("A run: characters in its message", 10_000)
@contextmanager
def message(size):
    text = " ".join(sentences(size // 100))[:size]
    with crew_on(three_agents("question")) as (crew, _):
        crew.run("Hello.")
        yield lambda: crew.run(text)
