"""A BERT or XLM-RoBERTa encoder as an ONNX graph with 8-bit weights, made from the weights that model hubs hold."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import InferenceSession, SessionOptions

from siteseek.indexer.arrays import Array

WEIGHT_RANGE = 63  # with all 8 bits, the sums overflow on processors without VNNI
RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's fused operators


def encoder_session(weight: Callable[[str], Array], config: dict[str, Any], *, first_only: bool) -> InferenceSession:
    """A session that maps one text's summed token embeddings to the last hidden states, or only the first token's."""
    graph, epsilon, layers = _Graph(), config["layer_norm_eps"], config["num_hidden_layers"]

    def dense(states: str, name: str) -> str:
        matrix, biases = weight(f"{name}.weight").T, weight(f"{name}.bias")
        scales = np.abs(matrix).max(axis=0).clip(1e-9) / WEIGHT_RANGE
        quantized = np.ascontiguousarray((matrix / scales).round().astype(np.int8))
        return graph.add("DynamicQuantizeMatMul", states, quantized, scales, "", biases, domain=RUNTIME)

    def normalized(states: str, name: str) -> str:
        scale, bias = weight(f"{name}.LayerNorm.weight"), weight(f"{name}.LayerNorm.bias")
        return graph.add("LayerNormalization", states, scale, bias, epsilon=epsilon)

    states = normalized("input", "embeddings")
    for number in range(layers):
        layer = f"encoder.layer.{number}"
        keys, values = (dense(states, f"{layer}.attention.self.{part}") for part in ("key", "value"))
        if first_only and number == layers - 1:
            states = graph.add("Gather", states, np.array([0]), axis=1)
        queries, heads = dense(states, f"{layer}.attention.self.query"), config["num_attention_heads"]
        attended = graph.add("MultiHeadAttention", queries, keys, values, num_heads=heads, domain=RUNTIME)
        attended = dense(attended, f"{layer}.attention.output.dense")
        states = normalized(graph.add("Add", attended, states), f"{layer}.attention.output")
        inner = graph.add("Gelu", dense(states, f"{layer}.intermediate.dense"), domain=RUNTIME)
        states = normalized(graph.add("Add", dense(inner, f"{layer}.output.dense"), states), f"{layer}.output")
    return graph.session({"input": TensorProto.FLOAT}, states, TensorProto.FLOAT)


def product_session() -> InferenceSession:
    """A session that multiplies a row by a matrix in 8-bit integers, which numpy cannot do quickly."""
    graph = _Graph()
    product = graph.add("MatMulInteger", "row", "matrix")
    return graph.session({"row": TensorProto.UINT8, "matrix": TensorProto.INT8}, product, TensorProto.INT32)


class _Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Returns the name of the output."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        self._nodes.append(helper.make_node(operator, names, [output := f"node{len(self._nodes)}"], **attributes))
        return output

    def _constant(self, array: Array) -> str:
        self._constants.append(numpy_helper.from_array(array, name := f"constant{len(self._constants)}"))
        return name

    def session(self, inputs: dict[str, int], output: str, output_type: int) -> InferenceSession:
        declared = [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs.items()]
        result = helper.make_tensor_value_info(output, output_type, None)
        graph = helper.make_graph(self._nodes, "siteseek", declared, [result], self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        options = SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3  # callers run several texts at once
        model = helper.make_model(graph, opset_imports=versions, ir_version=8)
        return InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
