"""How long the web app's lists take, for one tenant with 200,000 runs, on both databases.

    python benchmarks/run_search.py

Each run has a message of its own, an answer of 600 characters and 3 kB of citations.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "backend" / "tests"))

import httpx

from crewyard import create_app, create_crew, init_data
from support.crews import three_agents
from support.database import current, sql
from support.journals import add_runs
from support.model_server import ModelServer
from support.postgres import PostgresServer
from support.serving import served

MARK_SECONDS = 1
PAGES = {
    "no search": "runs/",
    "a word of one run": "runs/?q=invoice-77777x",
    "a word of none": "runs/?q=发票",
    "two words of all": "runs/?q=parcel+refund",
    "those, and a status": "runs/?q=parcel+refund&status=completed",
    "a day": "runs/?since=2020-01-01&until=2020-01-01",
    "conversations": "conversations/",
    "conversations, a word of one": "conversations/?q=invoice-77777x",
    "conversations, a word of all": "conversations/?q=parcel",
    "the chat": "chat/?session=new",
    "the inbox": "inbox/",
}


def measure(count):
    init_data()
    like = create_crew().run("Where is the parcel with invoice-0x? It was due on Monday.").run_id
    passages = f'"citations":[{{"source_ref":"a.md","score":1,"text":"{"word " * 600}"}}]'
    sql("UPDATE crewyard_runs SET result = replace(result, '\"citations\":[]', :new)", new=passages)
    numbered = "replace({}, 'invoice-0x', 'invoice-' || n || 'x')".format
    own = {name: numbered(name) for name in ("request", "search_text")}
    add_runs(like, count, calls=False, tenant_id="'default'", session_id="'s' || (n / 4)", **own)
    if not current().is_sqlite:
        sql("ANALYZE")
    with served(create_app()) as address, httpx.Client(trust_env=False, timeout=60) as client:
        times = {name: [] for name in PAGES}
        for name, path in [*PAGES.items()] * 3:
            began = time.perf_counter()
            client.get(f"{address}/{path}").raise_for_status()
            times[name].append(time.perf_counter() - began)
    for name, seconds in times.items():
        median = sorted(seconds)[1]
        print(f"  {name}: {median:.2f} s{'' if median < MARK_SECONDS else ', over the mark'}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200_000)
    count = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        model.handler = three_agents("chat", answer="We will send a refund within five days. " * 15)
        os.environ.update(CREWYARD_HOME=folder, OPENAI_BASE_URL=model.url, OPENAI_API_KEY="unused")
        print("SQLite")
        measure(count)
        with PostgresServer() as server:
            os.environ["CREWYARD_DATABASE_URL"] = server.create_database()
            print("PostgreSQL")
            measure(count)


if __name__ == "__main__":
    main()
