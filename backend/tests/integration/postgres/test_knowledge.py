"""Where PostgreSQL's knowledge store could differ from SQLite's."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import yaml

from core.db import postgres as back_end
from core.db.knowledge_read import reading
from core.knowledge.routing import MODES
from crewyard import Knowledge
from support.cli import TESTS
from support.database import current, sql
from support.documents import EMBEDDINGS, embeddings, jsonl

pytestmark = pytest.mark.one_pass

BOOKS = yaml.safe_load((TESTS / "support/handbook.yaml").read_text("utf-8"))
PASSAGES = [passage for book in BOOKS.values() for passage in book["passages"]]


@pytest.fixture
def handbook(model_server, pgvector, tmp_path):
    model_server.handler = embeddings()
    records = {str(n): (title, text) for n, (title, text, _) in enumerate(PASSAGES)}
    return jsonl(tmp_path / "handbook.jsonl", records)


def test_every_mode_gives_what_it_gives_on_sqlite(handbook, postgres_url):
    both = [Knowledge("a", embeddings=EMBEDDINGS, database_url=u) for u in (None, postgres_url)]
    for docs in both:
        docs.add(handbook)
    for question in (asked[0] for *_, asked in PASSAGES[::4]):
        for mode in MODES:
            ours, theirs = (docs.search(question, mode, top_k=1).snippets for docs in both)
            assert [(s.source_ref, pytest.approx(s.score, abs=1e-3)) for s in ours] == [
                (s.source_ref, s.score) for s in theirs
            ]


def test_collections_of_different_dimensions_share_the_table(handbook, on_postgres, model_server):
    sizes = (64, 3072)
    for step in (
        lambda docs: docs.add(handbook).added,
        lambda docs: docs.search("leave", "vector"),
    ):
        for size in sizes:
            model_server.handler = embeddings(size)
            assert step(Knowledge(f"of {size}", embeddings=EMBEDDINGS))
    assert sorted(sql("SELECT DISTINCT vector_dims(embedding) FROM crewyard_vectors")) == [
        (size,) for size in sizes
    ]


def test_a_scan_is_stopped_at_its_deadline_and_the_search_goes_on(handbook, on_postgres):
    Knowledge("a", embeddings=EMBEDDINGS).add(handbook)
    with reading(current(), "default", "a") as reader, current().write() as holder:
        assert reader.can_search_vectors
        holder.exec_driver_sql("LOCK crewyard_vectors")
        with pytest.raises(TimeoutError):
            reader.nearest(np.ones(256), 5, time.monotonic() + 0.2)
        assert reader.frequencies(["hotel"])


def test_more_searches_at_once_than_connections(handbook, on_postgres, tmp_path, model_server):
    routing = tmp_path / "configs/knowledge/routing.yaml"
    routing.parent.mkdir(parents=True)
    routing.write_text("defaults: {timeout_seconds: 25}")
    docs = Knowledge("a", embeddings=EMBEDDINGS, config_dir=tmp_path / "configs")
    docs.add(handbook)
    model_server.handler, crowd = embeddings(delay=0.1), 3 * back_end.MAX_CONNECTIONS
    with ThreadPoolExecutor(crowd) as pool:
        found = pool.map(lambda n: docs.search(f"hotel {n}", "hybrid"), range(crowd))
    assert {(result.mode, result.degraded) for result in found} == {("hybrid", None)}


def test_the_planner_learns_of_a_new_collection_beside_a_larger_one(on_postgres, tmp_path):
    for name, size in (("old", 600), ("new", 260)):
        Knowledge(name).add(jsonl(tmp_path / "a.jsonl", {f"r{n}": "seal" for n in range(size)}))
    known = "SELECT most_common_vals::text FROM pg_stats WHERE attname = 'shelf_id'"
    assert sql(f"{known} AND tablename = 'crewyard_postings'") == [("{1,2}",)]
