import json
import subprocess
import sys

import pytest

from core.runtime.cli import main


@pytest.fixture
def knowledge(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/[b]travel.md").write_text("## Hotels\nThe [red]limit\x9b is 150 euros.\n")
    (tmp_path / "in/photo.png").write_bytes(b"x")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["crewyard", "knowledge", *arguments])
        with pytest.raises(SystemExit) as caught:
            main()
        return caught.value.code, *capsys.readouterr()

    return run


def test_add_search_list_and_remove(knowledge):
    status, out, err = knowledge("add", "in", "--tenant", "acme", "--domain", "travel")
    assert (status, out) == (0, "Documents: 1 added, 0 updated, 0 unchanged, 0 removed\n")
    assert "Skipped in/photo.png" in err
    out = knowledge("search", "hotel limit", "--tenant", "acme")[1]
    assert "in/[b]travel.md:2" in out and "The [red]limit is 150 euros." in out
    assert "is empty" in knowledge("search", "hotel limit")[1]
    assert "in/[b]travel.md" in knowledge("list", "--tenant", "acme")[1]
    [file] = json.loads(knowledge("list", "--tenant", "acme", "--json")[1])["files"]
    assert file.pop("added_at") and not file.pop("is_sample")
    assert file == {"file": "in/[b]travel.md", "domain": "travel", "documents": 1, "passages": 1}
    assert json.loads(knowledge("remove", "in", "--tenant", "acme", "--json")[1]) == {"removed": 1}


def test_eval_measures_each_usable_mode(knowledge, tmp_path):
    (tmp_path / "q.jsonl").write_text('{"text": "hotel limit", "relevant": ["[b]travel.md"]}')
    assert knowledge("eval", "q.jsonl")[0] == 2
    knowledge("add", "in")
    modes = json.loads(knowledge("eval", "q.jsonl", "--json")[1])["modes"]
    assert {m["mode"]: m["ndcg_at_10"] for m in modes} == {"auto": 1, "keyword": 1, "graph": 1}
    assert "1.000" in knowledge("eval", "q.jsonl", "--mode", "keyword")[1]


def test_exit_statuses(knowledge):
    assert knowledge("add", "in/photo.png")[0] == 1
    assert knowledge("add", "nowhere")[0] == 2
    assert knowledge("add", "in", "--embeddings", "openai/gpt-4o-mini")[0] == 2
    assert knowledge("search", "x", "--mode", "magic")[0] == 2
    assert knowledge("remove", "nothing")[0] == 2


def test_routing_loads_without_the_heavy_libraries():
    code = (
        "import sys; from core.knowledge.routing import load_routing; load_routing(None);"
        "print({'numpy', 'sqlalchemy', 'onnxruntime', 'lxml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
