"""DINOv2 (Oquab et al., 2023) as an ONNX graph, built from the weights as their publisher stores them.

The linear layers, which are most of the work, multiply bytes: see `_Graph.linear`.
"""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

PATCH = 14  # pixels along a patch's side
WIDTH = 384  # numbers in a token

_LAYERS = 12
_HEADS = 6
_EPSILON = 1e-6
_LARGEST_WEIGHT = 63  # seven bits: without VNNI, x86 adds two products in 16 bits, which eight would overflow
_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's fused operators


def build_graph(weights: Mapping[str, np.ndarray]) -> bytes:
    """Return the transformer, from embedded `tokens` to `features`, both (pictures, tokens, WIDTH)."""
    graph, tokens = _Graph(weights), "tokens"
    for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
        normed = graph.normalise(tokens, f"{layer}.norm1")
        inputs = [graph.linear(normed, f"{layer}.attention.attention.{part}") for part in ("query", "key", "value")]
        attended = graph.node("MultiHeadAttention", *inputs, domain=_RUNTIME, num_heads=_HEADS)
        change = graph.linear(attended, f"{layer}.attention.output.dense", weights[f"{layer}.layer_scale1.lambda1"])
        tokens = graph.node("Add", tokens, change)
        hidden = graph.linear(graph.normalise(tokens, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        hidden = graph.node("Gelu", hidden, domain=_RUNTIME)
        change = graph.linear(hidden, f"{layer}.mlp.fc2", weights[f"{layer}.layer_scale2.lambda1"])
        tokens = graph.node("Add", tokens, change)
    graph.nodes.append(helper.make_node("Identity", [graph.normalise(tokens, "layernorm")], ["features"]))
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["pictures", "tokens", WIDTH])]
        for name in ("tokens", "features")
    ]
    whole = helper.make_graph(graph.nodes, "dinov2", ends[0], ends[1], graph.constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    return helper.make_model(whole, opset_imports=versions, ir_version=8).SerializeToString()


class _Graph:
    """Collects nodes. Each method returns the name of the value that it adds."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | np.ndarray, domain: str = "", **attributes: float) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], None, None, domain, None, **attributes))
        return output

    def normalise(self, value: str, name: str) -> str:
        scale, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self.node("LayerNormalization", value, scale, bias, epsilon=_EPSILON)

    def linear(self, value: str, name: str, gain: np.ndarray | float = 1.0) -> str:
        """Weights are rounded here, with a step for each output, and the input is rounded as it comes."""
        matrix, bias = self._weights[f"{name}.weight"].T * gain, self._weights[f"{name}.bias"] * gain
        steps = np.abs(matrix).max(axis=0) / _LARGEST_WEIGHT
        rounded = np.round(matrix / steps).astype(np.int8)
        return self.node("DynamicQuantizeMatMul", value, rounded, steps, "", bias, domain=_RUNTIME)

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), f"constant{len(self.constants)}"))
        return self.constants[-1].name
