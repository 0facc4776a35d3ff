"""A BERT sentence encoder on onnxruntime, built from the publisher's safetensors.

The matrices are quantised to 8 bits as the graph is built. The table of word vectors, four fifths
of the file, stays on disk and is read a row at a time.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

_MAX_TOKENS = 256
# Without VNNI, x86 adds pairs of products in 16 bits, which weights of a full 8 bits overflow.
_WEIGHT_RANGE = 63


class Encoder:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self._weights = _map_safetensors(folder / "model.safetensors")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        # Leave the other cores to the host. Callers on several threads still run in parallel.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            _Graph(self._weights, config).serialise(), options, ["CPUExecutionProvider"]
        )

    def encode(self, text: str) -> np.ndarray:
        """One text at a time: in a batch, its quantisation would depend on the others."""
        ids = self._tokenizer.encode(text[: 16 * _MAX_TOKENS]).ids
        tokens = (
            self._weights["embeddings.word_embeddings.weight"][ids]
            + self._weights["embeddings.position_embeddings.weight"][: len(ids)]
            + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        return np.asarray(self._session.run(None, {"tokens": tokens})[0]).mean(axis=0)


def _map_safetensors(path: Path) -> dict[str, np.ndarray]:
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    return {
        name: np.ndarray(entry["shape"], "<f4", data, start + entry["data_offsets"][0])
        for name, entry in json.loads(data[8:start].tobytes()).items()
        if entry.get("dtype") == "F32"
    }


class _Graph:
    def __init__(self, weights: dict[str, np.ndarray], config: dict[str, Any]) -> None:
        self._weights, self._config = weights, config
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialise(self) -> bytes:
        state = self._normalise("tokens", "embeddings")
        for number in range(self._config["num_hidden_layers"]):
            state = self._layer(state, f"encoder.layer.{number}")
        shape = ["length", self._config["hidden_size"]]
        first, last = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
            for name in ("tokens", state)
        )
        graph = helper.make_graph(self._nodes, "encoder", first, last, self._constants)
        sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=sets, ir_version=8).SerializeToString()

    def _layer(self, state: str, name: str) -> str:
        node, width = self._node, self._config["hidden_size"]
        heads = self._config["num_attention_heads"]

        def by_head(part: str, order: list[int]) -> str:
            projected = self._linear(state, f"{name}.attention.self.{part}")
            split = node("Reshape", projected, np.array([-1, heads, width // heads], np.int64))
            return node("Transpose", split, perm=order)

        affinity = node("MatMul", by_head("query", [1, 0, 2]), by_head("key", [1, 2, 0]))
        scaled = node("Mul", affinity, np.array((width // heads) ** -0.5, np.float32))
        mixed = node("MatMul", node("Softmax", scaled), by_head("value", [1, 0, 2]))
        mixed = node("Transpose", mixed, perm=[1, 0, 2])
        mixed = node("Reshape", mixed, np.array([-1, width], np.int64))
        state = self._output(mixed, state, f"{name}.attention.output")
        wide = self._linear(state, f"{name}.intermediate.dense")
        return self._output(node("Gelu", wide, domain="com.microsoft"), state, f"{name}.output")

    def _output(self, value: str, residual: str, name: str) -> str:
        return self._normalise(
            self._node("Add", self._linear(value, f"{name}.dense"), residual), name
        )

    def _normalise(self, value: str, name: str) -> str:
        scale, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        return self._node("LayerNormalization", value, scale, bias, epsilon=epsilon)

    def _linear(self, value: str, name: str) -> str:
        matrix = self._weights[f"{name}.weight"].T
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _WEIGHT_RANGE
        quantised = np.round(matrix / scale).astype(np.int8)
        operands = (quantised, scale, np.zeros(len(scale), np.int8), self._weights[f"{name}.bias"])
        return self._node("DynamicQuantizeMatMul", value, *operands, domain="com.microsoft")

    def _node(self, kind: str, *operands: str | np.ndarray, **attributes: Any) -> str:
        output = f"v{len(self._nodes)}"
        names = [o if isinstance(o, str) else f"{output}.{n}" for n, o in enumerate(operands)]
        for name, operand in zip(names, operands, strict=True):
            if not isinstance(operand, str):
                self._constants.append(numpy_helper.from_array(operand, name))
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output
