import json
import random
import shutil
import subprocess
import sys
import time
import types

import gguf
import numpy as np
import pytest

from core.errors import ModelError, StorageError, UsageError
from core.llm.hub import download, folder_of
from core.llm.local.files import gguf_file
from support.hub import serving_hub

REPO = "acme/model"
WEIGHTS = np.random.default_rng(0).normal(size=(64, 32)).astype(np.float32)
FETCH = "from core.llm.local.files import gguf_file; gguf_file('acme/model')"


@pytest.fixture
def hub(monkeypatch):
    with serving_hub(monkeypatch) as server:
        yield server


def safetensors_repository(**config):
    data = (WEIGHTS.view(np.uint32) >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": [64, 32], "data_offsets": [0, len(data)]}
    names = ("model.embed_tokens.weight", "model.layers.0.self_attn.q_proj.weight")
    header = json.dumps(dict.fromkeys(names, entry)).encode()
    sizes = ("hidden_size", "intermediate_size", "max_position_embeddings", "vocab_size")
    counts = ("num_hidden_layers", "num_attention_heads", "bos_token_id", "eos_token_id")
    described = {
        "config.json": {"model_type": "llama", "rms_norm_eps": 1e-5}
        | dict.fromkeys(sizes, 64)
        | dict.fromkeys(counts, 1)
        | config,
        "tokenizer.json": {
            "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
            "model": {"vocab": {"a": 0, "b": 1}, "merges": [["a", "b"]]},
            "added_tokens": [],
        },
        "tokenizer_config.json": {"chat_template": "{{ messages }}"},
    }
    files = {name: json.dumps(value).encode() for name, value in described.items()}
    return files | {"model.safetensors": len(header).to_bytes(8, "little") + header + data}


def test_progress_is_in_lines_where_stderr_is_no_terminal(hub, capsys):
    hub.files = {"small.json": b"{}", "large.bin": bytes(25 * 10**6)}
    download(REPO, list(hub.files))
    assert capsys.readouterr().err == "Downloading acme/model/large.bin: 25 MB\n"


def test_a_file_is_fetched_once_and_then_needs_no_network(hub, home):
    hub.files = {"onnx/a.bin": b"abc", "m.gguf": b"GGUF"}
    folder, model = download(REPO, ["onnx/a.bin"]), gguf_file(REPO)
    hub.stop()
    assert folder == download(REPO, ["onnx/a.bin"]) == home / "models/acme--model"
    assert (folder / "onnx/a.bin").read_bytes() == b"abc"
    assert gguf_file(REPO) == model
    with pytest.raises(ModelError, match=r"Cannot download other\.bin .* with a network"):
        download(REPO, ["other.bin"])


def test_a_killed_download_leaves_no_half_behind(hub):
    data = b"GGUF" + random.Random(0).randbytes(24 * 2**20)
    hub.files, hub.stall_at = {"m.gguf": data}, 22 * 2**20

    def large_files():
        return [file for file in folder_of(REPO).rglob("*") if file.stat().st_size > 2**20]

    with subprocess.Popen([sys.executable, "-c", FETCH]) as process:
        while not large_files():
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert not (folder_of(REPO) / "m.gguf").exists()
    (folder_of(REPO) / "m.gguf.of_release_0_1_0.part").write_bytes(data[: 2**21])
    hub.stall_at = None
    assert gguf_file(REPO).read_bytes() == data
    assert large_files() == [folder_of(REPO) / "m.gguf"]


def test_a_download_goes_on_after_a_broken_connection(hub):
    data = random.Random(0).randbytes(15 * 2**20)
    hub.files, hub.bytes_per_response = {"a.bin": data}, 12 * 2**20
    assert (download(REPO, ["a.bin"]) / "a.bin").read_bytes() == data
    assert [start > 0 for _, start in hub.downloads] == [False, True]


@pytest.mark.parametrize(("status", "error"), [(503, ModelError), (403, UsageError)])
def test_a_refused_download(hub, status, error):
    hub.files, hub.failures = {"a.bin": b"abc"}, [status] * 10
    with pytest.raises(error, match=f"HTTP {status}"):
        download(REPO, ["a.bin"])


def test_a_model_downloaded_by_release_0_1_0_is_found(hub, home):
    folder = home / "models/acme--model"
    folder.mkdir(parents=True)
    (folder / "converted-Q8_0.gguf").write_bytes(b"GGUF")
    (folder / "chosen-.txt").write_text("converted-Q8_0.gguf")
    (folder / "tokenizer.json").write_text("{}")
    hub.stop()
    assert gguf_file(REPO) == folder / "converted-Q8_0.gguf"
    assert download(REPO, ["tokenizer.json"]) == folder


def test_a_full_disk_is_reported_before_the_download(hub, monkeypatch):
    hub.files = {"a.bin": b"abcdef"}
    monkeypatch.setattr(shutil, "disk_usage", lambda _: types.SimpleNamespace(free=5))
    with pytest.raises(StorageError, match=r"it needs .* CREWYARD_MODELS_DIR"):
        download(REPO, ["a.bin"])
    assert hub.downloads == []


def test_conversion_keeps_the_weights_and_interleaves_rotary_halves(hub):
    hub.files = safetensors_repository()
    tensors = gguf.GGUFReader(gguf_file(REPO)).tensors
    found = {t.name: gguf.dequantize(t.data, t.tensor_type) for t in tensors}
    assert np.allclose(found["token_embd.weight"], WEIGHTS, atol=0.04)
    assert np.allclose(found["blk.0.attn_q.weight"][:4], WEIGHTS[[0, 32, 1, 33]], atol=0.04)
    assert not (folder_of(REPO) / "model.safetensors").exists()


def test_after_a_killed_conversion_two_processes_at_once_finish_it(hub):
    hub.files = safetensors_repository()
    dying = "import gguf, os; gguf.GGUFWriter.write_tensor_data = lambda *_: os._exit(9);"
    assert subprocess.run([sys.executable, "-c", dying + FETCH]).returncode == 9
    assert list(folder_of(REPO).glob("*.part")) and not list(folder_of(REPO).glob("*.gguf"))
    processes = [subprocess.Popen([sys.executable, "-c", FETCH]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(gguf.GGUFReader(gguf_file(REPO)).tensors) == 2
    assert sorted(name for name, _ in hub.downloads) == sorted(hub.files)


def test_another_architecture_is_refused_before_its_weights_are_fetched(hub):
    hub.files = safetensors_repository(model_type="gpt2")
    with pytest.raises(UsageError, match='architecture is "gpt2"'):
        gguf_file(REPO)
    assert "model.safetensors" not in dict(hub.downloads)


PARTS = ["big/m-F16-00001-of-00002.gguf", "big/m-F16-00002-of-00002.gguf"]
QUANTS = ["m-Q4_K_M.gguf", "m-Q8_0.gguf", "m-IQ4_K_M.gguf", "mmproj-F16.gguf", *PARTS]


@pytest.mark.parametrize(
    ("choice", "fetched"),
    [("", QUANTS[:1]), (":q8_0", QUANTS[1:2]), (":m-IQ4_K_M.gguf", QUANTS[2:3]), (":F16", PARTS)],
)
def test_choosing_among_gguf_files(hub, choice, fetched):
    hub.files = {name: b"GGUF" + name.encode() for name in QUANTS}
    assert gguf_file(REPO + choice).read_bytes() == hub.files[fetched[0]]
    assert sorted(dict(hub.downloads)) == fetched


@pytest.mark.parametrize(
    ("model_id", "message"),
    [
        ("acme/model:Q2_K", "Choose from: big/m-F16.gguf"),
        ("acme/typo", "Check the name"),
        ("acme/a b", "not the name of a hub repository"),
        ("./missing.gguf", "cannot be read"),
        ("page.gguf", "not a GGUF file"),
    ],
)
def test_names_that_lead_nowhere(hub, tmp_path, monkeypatch, model_id, message):
    hub.files = dict.fromkeys(QUANTS, b"GGUF")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "page.gguf").write_text("<html>")
    with pytest.raises(UsageError, match=message):
        gguf_file(model_id)


def test_a_file_stays_inside_its_folder(hub):
    with pytest.raises(UsageError, match="not the name of a file inside"):
        download(REPO, ["../a.bin"])
