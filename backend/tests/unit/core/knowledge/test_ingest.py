import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sqlalchemy import func, select

from core.config.settings import load_settings
from core.db import knowledge_tables as tables
from core.db.database import connect
from core.errors import ModelError, UsageError
from core.knowledge.store import Knowledge
from support.database import sql
from support.documents import EMBEDDINGS, embeddings, jsonl
from support.model_server import Raw


def counts(report):
    return report.added, report.updated, report.unchanged, report.removed


def texts(docs, query, mode="auto"):
    return [snippet.text for snippet in docs.search(query, mode).snippets]


def sent(server):
    inputs = [text for request in server.requests for text in request["input"]]
    server.requests.clear()
    return inputs


@pytest.mark.parametrize("mode", ["keyword", "vector", "graph", "hybrid"])
def test_an_edited_document_replaces_the_old_one(embedded, write, mode):
    embedded.add(write("a.md", "limit is 500"))
    assert counts(embedded.add(write("a.md", "limit is 800"))) == (0, 1, 0, 0)
    assert texts(embedded, "limit 500", mode) == ["limit is 800"]


def test_adding_a_folder_again_follows_its_changes(docs, write):
    for name in ("in/same.md", "in/edited.md", "in/deep/gone.md", "in2/other.md", "in/.git/x.md"):
        write(name, f"walrus {name}")
    assert counts(docs.add(["in", Path("in2"), "in/same.md"])) == (4, 0, 0, 0)
    write("in/edited.md", "seal")
    write("in/new.md", "seal")
    Path("in/deep/gone.md").unlink()
    Path("in2/other.md").unlink()
    assert counts(docs.add("in")) == (1, 1, 1, 1)
    assert sorted(texts(docs, "walrus")) == ["walrus in/same.md", "walrus in2/other.md"]


def test_a_file_is_known_by_any_spelling_of_its_path(docs, write):
    docs.add(write("a.md", "walrus"))
    assert counts(docs.add(Path("a.md").absolute())) == (0, 0, 1, 0)
    assert [s.source_ref for s in docs.search("walrus").snippets] == [f"{Path.cwd()}/a.md:1"]


def test_only_changed_records_are_touched_and_moved_ones_cite_their_new_line(
    embedded, model_server, tmp_path
):
    file = jsonl(tmp_path / "a.jsonl", {"a": "walrus", "b": "seal", "c": "otter"})
    embedded.add(file)
    sent(model_server)
    report = embedded.add(jsonl(file, {"d": "orca", "b": "grey seal", "a": "walrus"}))
    assert counts(report) == (1, 1, 1, 1)
    assert sent(model_server) == ["orca", "grey seal"]
    assert embedded.search("walrus").snippets[0].source_ref == f"{file}:3#a"


def test_unchanged_passages_of_an_edited_file_keep_their_vectors(embedded, model_server, write):
    embedded.add(write("a.md", "## Leave\nTen days.\n## Hotel\nlimit is 500"))
    sent(model_server)
    embedded.add(write("a.md", "\n## Leave\nTen days.\n## Hotel\nlimit is 800"))
    assert sent(model_server) == ["Hotel\nlimit is 800"]
    assert texts(embedded, "holiday", "vector")[0] == "Ten days."


def test_a_failure_while_embedding_leaves_the_old_version(embedded, model_server, write):
    embedded.add(write("a.md", "limit is 500"))
    model_server.handler = lambda body: Raw(400, {"error": {"message": "no"}})
    with pytest.raises(ModelError):
        embedded.add(write("a.md", "limit is 800"))
    assert texts(embedded, "limit", "keyword") == ["limit is 500"]
    model_server.handler = embeddings()
    assert counts(embedded.add("a.md")) == (0, 1, 0, 0)


def test_an_interrupted_add_carries_on(docs, tmp_path):
    file = jsonl(tmp_path / "a.jsonl", {f"r{n}": f"walrus {n}" for n in range(700)})

    def interrupt(share, label):
        if share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        docs.add(file, progress=interrupt)
    shares = []
    assert counts(docs.add(file, progress=lambda share, _: shares.append(share))) == (
        200,
        0,
        500,
        0,
    )
    assert shares == sorted(shares) and shares[-1] == 1


def test_a_file_that_became_unreadable_keeps_its_last_version(docs, write):
    docs.add(write("a.txt", "walrus"))
    assert "is kept" in docs.add(write("a.txt", bytes(range(256)))).skipped[0].reason
    assert texts(docs, "walrus") == ["walrus"]


def test_a_search_sees_one_whole_version_while_another_is_written(docs, write):
    def version(n):
        return write("a.md", "".join(f"## Part {part}\nlimit is {n}\n" for part in "xyz"))

    docs.add(version(0))
    writer = threading.Thread(target=lambda: [docs.add(version(n)) for n in range(1, 25)])
    writer.start()
    while writer.is_alive():
        found = texts(docs, "limit")
        assert len(found) == 3 and len(set(found)) == 1
    assert texts(docs, "limit") == ["limit is 24"] * 3


def test_adds_of_one_file_at_once_leave_one_copy(docs, write):
    write("a.md", "walrus")
    threads = [threading.Thread(target=docs.add, args=["a.md"]) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert texts(docs, "walrus") == ["walrus"]


def test_removal_by_record_file_and_folder_leaves_no_row(embedded, write):
    write("in/a.md", "# Walrus\nIt met Ada Lovelace.")
    write("in/deep/b.md", "seal")
    jsonl(Path("in/c.jsonl"), {"x": "otter", "y": "orca"})
    embedded.add("in")
    assert embedded.remove("x") == 1
    assert texts(embedded, "otter", "keyword") == []
    assert counts(embedded.add("in")) == (1, 0, 3, 0)
    assert (embedded.remove("in/a.md"), embedded.remove(Path("in").absolute())) == (1, 3)
    with connect(load_settings().resolved_database_url).read() as connection:
        for table in ("files", "documents", "passages", "postings", "entities", "vectors"):
            assert connection.scalar(select(func.count()).select_from(getattr(tables, table))) == 0
        assert connection.execute(select(tables.partitions)).one()[3:] == (0, 0, 0)
    with pytest.raises(UsageError, match='no file or record "in"'):
        embedded.remove("in")


def test_a_missing_path_is_refused_before_anything_is_added(docs, write):
    with pytest.raises(UsageError, match=r'no file or folder "nope\.md"'):
        docs.add([write("a.md", "walrus"), "nope.md"])
    assert docs.files() == []


def test_links_out_of_the_folder_and_pipes_are_not_read(docs, write):
    write("in/a.md", "walrus")
    Path("in/link.md").symlink_to(Path(write("private.md", "secret")).absolute())
    Path("in/loop").symlink_to(Path("in").absolute())
    os.mkfifo("in/pipe.md")
    report = docs.add("in")
    assert report.added == 1
    assert [skipped.file for skipped in report.skipped] == ["in/link.md", "in/loop", "in/pipe.md"]


def test_a_file_keeps_its_domain_unless_given_another(docs, write):
    docs.add(write("a.md", "pay is 500"), domain="hr")
    docs.add(write("a.md", "pay is 800"))
    assert [file.domain for file in docs.files()] == ["hr"]
    docs.add("a.md", domain="public")
    assert docs.search("pay", domains=["hr"]).snippets == []
    assert docs.search("pay", domains=["public"]).snippets[0].domain == "public"


def test_a_model_given_later_embeds_what_is_there_and_is_then_kept(docs, embedded, write):
    docs.add(write("a.md", "Annual leave"))
    with pytest.raises(UsageError, match="has no vectors"):
        embedded.search("holiday", "vector")
    embedded.add(write("b.md", "Parking"))
    docs.add(write("c.md", "Hotel"))
    assert texts(docs, "holiday", "vector")[0] == "Annual leave"
    assert texts(docs, "lodging", "vector")[0] == "Hotel"


def test_another_model_is_refused_until_the_collection_is_empty(embedded, model_server, write):
    embedded.add(write("a.md", "walrus"))
    other = Knowledge("docs", embeddings="openai/text-embedding-3-large")
    for attempt in (lambda: other.add("a.md"), lambda: other.search("walrus")):
        with pytest.raises(UsageError, match=f"has vectors from {EMBEDDINGS}"):
            attempt()
    model_server.handler = embeddings(dimensions=8)
    for attempt in (lambda: embedded.add(write("b.md", "seal")), lambda: embedded.search("seal")):
        with pytest.raises(UsageError, match="now gives 8 dimensions"):
            attempt()
    embedded.remove("a.md")
    assert other.add("a.md").added == 1


def test_a_name_that_two_files_share_removes_neither(tmp_path, monkeypatch):
    knowledge = Knowledge("twins")
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "x.md").write_text(f"Text {folder}")
        knowledge.add(tmp_path / folder, relative_to=tmp_path / folder)
    with pytest.raises(UsageError, match="Several files"):
        knowledge.remove("x.md")
    monkeypatch.chdir(tmp_path / "a")
    assert (knowledge.remove("x.md"), len(knowledge.files())) == (1, 1)


def test_the_longest_names_and_paths_fit_in_an_index(tmp_path):
    draw = random.Random(0)

    def rare(length):
        """Four bytes each, and too random to be compressed."""
        return "".join(chr(draw.randrange(0x20000, 0x2A6DF)) for _ in range(length))

    depth = (os.pathconf(tmp_path, "PC_PATH_MAX") - 300) // 241
    folder = tmp_path.joinpath(*(rare(60) for _ in range(depth)))
    folder.mkdir(parents=True)
    name, docs = rare(500), Knowledge(rare(200), tenant_id=rare(200))
    docs.add(jsonl(folder / "a.jsonl", {name: ("Z" * 199, "walrus")}), domain=rare(200))
    assert [snippet.document_id for snippet in docs.search("walrus").snippets] == [name]


def test_files_are_listed_in_one_order_whatever_the_databases_language(docs, write):
    names = ["B.md", "_c.md", "a.md", "é.md", "员工.md"]
    docs.add([write(name, "walrus") for name in reversed(names)])
    assert [file.file for file in docs.files()] == names


def test_writers_at_once_keep_the_statistics_exact(docs, tmp_path):
    def rewrite(number):
        for turn in range(3):
            records = {f"r{n}": f"walrus {'seal ' * (n + turn)}" for n in range(9 - turn)}
            docs.add(jsonl(tmp_path / f"{number}.jsonl", records), domain=f"d{number % 2}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(rewrite, range(6)))
    [counted] = sql("SELECT sum(sections), sum(passages), sum(length) FROM crewyard_shelves")
    [held] = sql("SELECT count(DISTINCT section_id), sum(frequency) FROM crewyard_postings")
    assert counted == (held[0], 6 * 7, held[1]) == (42, 42, 6 * sum(range(3, 10)))
