"""Stores a graph's large matrices as bytes, for ONNX Runtime to multiply as integers."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.helper import make_node

# A smaller matrix is not worth it.
FEWEST = 10_000
# With the full range of a byte, sums overflow on x86 processors that lack VNNI.
LARGEST = 63


def _in_integers(product: onnx.NodeProto, matrix: np.ndarray, graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Nodes that do what `product` does. Each column of `matrix` gets its own scale."""
    parts = ["levels", "scales", "bytes", "step", "zero", "sums", "floats", "unit"]
    levels, scales, given, step, zero, sums, floats, unit = (f"{product.output[0]}.{part}" for part in parts)
    sizes = np.maximum(np.abs(matrix).max(0), 1e-12) / LARGEST
    graph.initializer.append(numpy_helper.from_array(np.rint(matrix / sizes).astype(np.int8), levels))
    graph.initializer.append(numpy_helper.from_array(sizes, scales))
    return [
        make_node("DynamicQuantizeLinear", [product.input[0]], [given, step, zero]),
        make_node("MatMulInteger", [given, levels, zero], [sums]),
        make_node("Cast", [sums], [floats], to=onnx.TensorProto.FLOAT),
        make_node("Mul", [step, scales], [unit]),
        make_node("Mul", [floats, unit], [product.output[0]]),
    ]


def quantise(graph: onnx.GraphProto) -> None:
    """Changes each product with a matrix of weights, which is nearly all of a transformer."""
    weights = {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
    matrices = {
        name: values for name, values in weights.items() if values.ndim == 2 and values.size >= FEWEST
    }
    nodes = []
    for node in graph.node:
        if node.op_type == "Transpose" and node.input[0] in matrices:
            matrices[node.output[0]] = matrices[node.input[0]].T
        is_changed = node.op_type == "MatMul" and node.input[1] in matrices
        nodes += _in_integers(node, matrices[node.input[1]], graph) if is_changed else [node]
    # Going backwards finds all that the outputs still need.
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    initializers = [weight for weight in graph.initializer if weight.name in needed]
    graph.ClearField("node")
    graph.ClearField("initializer")
    graph.node.extend(reversed(kept))
    graph.initializer.extend(initializers)
