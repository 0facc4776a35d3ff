"""Safetensors of the SmolLM2 kind to a Q8_0 GGUF file, one tensor in memory at a time."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub.utils import tqdm

from ...errors import UsageError
from .. import hub

DESCRIPTION_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")

_Q8 = gguf.GGMLQuantizationType.Q8_0
_Q8_BLOCK, _Q8_BLOCK_BYTES = gguf.GGML_QUANT_SIZES[_Q8]
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class _Tensor:
    name: str
    dtype: str
    stored: np.ndarray

    @property
    def quantized(self) -> bool:
        return self.stored.ndim == 2 and self.stored.shape[1] % _Q8_BLOCK == 0


def check_supported(folder: Path, repo: str) -> None:
    """Refuse, before its weights are fetched, a model that would convert into nonsense."""
    config, tokenizer, options = _read_descriptions(folder)
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    if config.get("model_type") != "llama":
        fault = f'its architecture is "{config.get("model_type")}"'
    elif config.get("rope_scaling") or config.get("attention_bias") or config.get("mlp_bias"):
        fault = "it uses scaled positions or biases"
    elif [step.get("type") for step in steps] != ["Digits", "ByteLevel"]:
        fault = "its tokenizer is of another kind"
    elif not isinstance(options.get("chat_template"), str):
        fault = "it has no chat template"
    else:
        return
    raise UsageError(
        f"Only models built like SmolLM2 are converted, and {repo} is not: {fault}. "
        "Name a repository of GGUF files, as local/owner/name-GGUF, or a .gguf file."
    )


def convert(folder: Path, weights: Sequence[str], target: Path) -> None:
    config, tokenizer, options = _read_descriptions(folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = [tensor for file in weights for tensor in _tensors(folder / file, names)]
    partial = target.with_suffix(".part")
    partial.unlink(missing_ok=True)
    writer = gguf.GGUFWriter(partial, "llama")
    _add_shape(writer, config)
    _add_vocabulary(writer, config, tokenizer, options)
    total = 0
    for tensor in tensors:
        shape, count = tensor.stored.shape, tensor.stored.size
        size = count // _Q8_BLOCK * _Q8_BLOCK_BYTES if tensor.quantized else count * 4
        kind = _Q8 if tensor.quantized else None
        writer.add_tensor_info(tensor.name, shape, np.dtype(np.float32), size, kind)
        total += size
    hub.require_space(folder, total)
    hub.print_progress(f"Converting the model in {folder}")
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tqdm(tensors, desc="Converting", unit=" tensors", disable=None):
            writer.write_tensor_data(_converted(tensor, config))
        writer.close()
        hub.publish(partial, target)
    finally:
        partial.unlink(missing_ok=True)
        writer.close()


def _read_descriptions(folder: Path) -> list[dict[str, Any]]:
    return [json.loads((folder / name).read_bytes()) for name in DESCRIPTION_FILES]


def _tensors(file: Path, names: gguf.TensorNameMap) -> Iterator[_Tensor]:
    """Read a safetensors file: the header's length, a JSON header, then the tensors' bytes."""
    data = np.memmap(file, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name == "__metadata__" or name.endswith("inv_freq"):
            continue
        if (renamed := names.get_name(name, try_suffixes=(".weight",))) is None:
            raise ValueError(f"unknown tensor {name}")
        stored = np.frombuffer(
            data,
            _STORED_AS[entry["dtype"]],
            count=math.prod(entry["shape"]),
            offset=start + entry["data_offsets"][0],
        )
        yield _Tensor(renamed, entry["dtype"], stored.reshape(entry["shape"]))


def _converted(tensor: _Tensor, config: dict[str, Any]) -> np.ndarray:
    rows = tensor.stored
    if tensor.name.endswith(("attn_q.weight", "attn_k.weight")):
        # For rotary embeddings, Transformers pairs a head's halves, and llama.cpp adjacent rows.
        halves = rows.reshape(-1, 2, _head_size(config) // 2, rows.shape[1])
        rows = halves.swapaxes(1, 2).reshape(rows.shape)
    parts = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[start : start + _ROWS_AT_ONCE]
        if tensor.dtype == "BF16":
            part = (part.astype(np.uint32) << 16).view(np.float32)
        part = part.astype(np.float32, copy=False)
        parts.append(gguf.quantize(part, _Q8) if tensor.quantized else part)
    return np.concatenate(parts)


def _head_size(config: dict[str, Any]) -> int:
    return config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base((config.get("rope_parameters") or config).get("rope_theta", 10_000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _add_vocabulary(
    writer: gguf.GGUFWriter,
    config: dict[str, Any],
    tokenizer: dict[str, Any],
    options: dict[str, Any],
) -> None:
    tokens = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([int(kind) for kind in kinds])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(bool(options.get("add_bos_token")))
    writer.add_chat_template(options["chat_template"])
