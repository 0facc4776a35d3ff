import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.config.catalog import CatalogModel, Provider
from core.errors import MissingExtraError
from core.llm.local import server
from core.llm.local.model import LocalModel, loop_start
from core.llm.types import ModelRequest

LOCAL = Provider(name="local", protocol="local", capabilities=("json_schema",))
HELLO = [{"role": "user", "content": "Hello"}]


def test_capabilities_come_from_the_entry_else_the_provider():
    entry = CatalogModel(provider="local", name="a/b", context_tokens=99, capabilities=("tools",))
    listed, unlisted = LocalModel(LOCAL, "a/b", entry), LocalModel(LOCAL, "a/b", None)
    assert (listed.name, listed.context_tokens, listed.capabilities) == ("local/a/b", 99, {"tools"})
    assert (unlisted.capabilities, unlisted.price(5, 5)) == ({"json_schema"}, 0)


def test_nothing_heavy_is_imported_before_a_request():
    code = (
        "import sys, core.llm.local.model;"
        "sys.exit(bool({'xllamacpp', 'numpy', 'gguf', 'huggingface_hub'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(MissingExtraError, match='"local" extra'):
        await LocalModel(LOCAL, "./none.gguf", None).complete(ModelRequest(HELLO))


@given(st.text(max_size=40), st.text(min_size=1, max_size=80))
def test_a_loop_is_cut_after_its_first_turn(opening, unit):
    start = loop_start(opening + unit * max(4, math.ceil(200 / len(unit))))
    assert start is not None and 0 < start <= len(opening + unit)


@pytest.mark.parametrize(
    "text", ["-" * 120, "".join(f"Row {n} is fine.\n" for n in range(99)), "Ho, ho, ho, ho, ho!"]
)
def test_ordinary_repetition_is_no_loop(text):
    assert loop_start(text) is None


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({"cpu.max": "max 100000"}, math.inf),
        ({"a/cpu.max": "150000 100000", "a/b/cpu.max": "400000 100000"}, 1.5),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
    ],
)
def test_a_containers_quota(tmp_path, files, quota):
    for name, text in (files | {"membership": "0::/a/b\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert server.cgroup_quota(tmp_path, tmp_path / "membership") == quota


@pytest.mark.parametrize(
    ("quota", "idle", "chosen"), [(math.inf, 8, (8, 4)), (math.inf, 0, (4, 4)), (0.5, 8, (1, 1))]
)
def test_threads_follow_the_quota_and_the_load(monkeypatch, quota, idle, chosen):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(server, "cgroup_quota", lambda: quota)
    monkeypatch.setattr(server, "_idle_cores", lambda _: idle)
    assert server.choose_threads() == chosen
