"""Int8 matrix products whose result does not depend on the rest of the batch.

ONNX Runtime's own dynamic quantisation takes one scale for a whole batch. A pair then scores differently beside
other pairs, and one large activation costs every token its precision. Here each token has its own scale.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_CONSTANTS: dict[str, NDArray[Any]] = {
    "int8/last_axis": np.array([-1], np.int64),
    "int8/one": np.array(1, np.float32),
    "int8/step": np.array(1 / 127, np.float32),
    "int8/tiny": np.array(1e-12, np.float32),
    "int8/zero_point": np.array(128, np.uint8),
}


def quantize(path: Path) -> None:
    """Rewrite, in place, every product of activations with a weight matrix."""
    model = onnx.load(path)
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    added = {name: numpy_helper.from_array(value, name) for name, value in _CONSTANTS.items()}
    nodes: list[onnx.NodeProto] = []
    prepared: set[str] = set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in weights or len(weights[node.input[1]].dims) != 2:
            nodes.append(node)
            continue
        (tokens, weight), (output,) = node.input, node.output
        if tokens not in prepared:
            prepared.add(tokens)
            nodes += _quantize_tokens(tokens)
        matrix = numpy_helper.to_array(weights[weight])
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12).astype(np.float32) / 127
        for suffix, value in (("int8", np.round(matrix / scale).astype(np.int8)), ("scale", scale)):
            added[f"{weight}/{suffix}"] = numpy_helper.from_array(value, f"{weight}/{suffix}")
        operands = [f"{tokens}/int8", f"{weight}/int8", "int8/one", f"{weight}/scale", "int8/zero_point"]
        nodes += [
            helper.make_node("MatMulIntegerToFloat", operands, [f"{output}/unscaled"], domain="com.microsoft"),
            helper.make_node("Mul", [f"{output}/unscaled", f"{tokens}/scale"], [output]),
        ]
    used = {name for node in nodes for name in node.input}
    tensors = [tensor for name, tensor in {**weights, **added}.items() if name in used]
    rewritten = helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors)
    opsets = [*model.opset_import, helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(rewritten, opset_imports=opsets, ir_version=model.ir_version), path)


def _quantize_tokens(tokens: str) -> list[onnx.NodeProto]:
    steps = [
        ("Abs", [tokens], "size"),
        ("ReduceMax", [f"{tokens}/size", "int8/last_axis"], "largest"),
        ("Max", [f"{tokens}/largest", "int8/tiny"], "range"),
        ("Mul", [f"{tokens}/range", "int8/step"], "scale"),
        ("Reciprocal", [f"{tokens}/scale"], "factor"),
        ("Mul", [tokens, f"{tokens}/factor"], "scaled"),
        ("QuantizeLinear", [f"{tokens}/scaled", "int8/one", "int8/zero_point"], "int8"),
    ]
    return [helper.make_node(operator, inputs, [f"{tokens}/{result}"]) for operator, inputs, result in steps]
