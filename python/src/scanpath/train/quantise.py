"""Has ONNX Runtime multiply bytes: in a transformer's large matrices, or in a CNN."""

import os

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import numpy_helper
from onnx.helper import make_node

# A smaller matrix is not worth it.
FEWEST = 10_000
# With the full range of a byte, sums overflow on x86 processors that lack VNNI.
LARGEST = 63
# Smaller layers only mix the colours.
FEWEST_IN_A_LAYER = 100
# The share of a layer's values, at each end, that need not fit into the range of its bytes.
CLIPPED = 1e-5
ROUNDING = ["step", "zero", "levels", "rounded"]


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


def _ranges(model: onnx.ModelProto, names: list[str], frames: np.ndarray) -> np.ndarray:
    """The lowest and the highest that each of the values `names` reaches on `frames`, but for a few peaks."""
    # It reports to Microsoft unless this is set before it is loaded.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    tapped = onnx.ModelProto.FromString(model.SerializeToString())
    tapped.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(tapped.SerializeToString(), providers=["CPUExecutionProvider"])
    each = [
        [np.quantile(values, [CLIPPED, 1 - CLIPPED]) for values in session.run(names, {"frame": frame[None]})]
        for frame in frames
    ]
    return np.stack([np.min(each, 0)[:, 0].clip(None, 0), np.max(each, 0)[:, 1].clip(1e-6)], 1)


def round_to_bytes(model: onnx.ModelProto, frames: np.ndarray) -> None:
    """Rounds what goes into and out of a CNN's layers, in steps that suit `frames`.

    The weights stay as they are in the file, so scanpath can leave the rounding out again.
    """
    graph = model.graph
    weights = {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
    widened = [node for node in graph.node if node.op_type == "Cast" and node.input[0] in weights]
    weights |= {node.output[0]: weights[node.input[0]] for node in widened}
    layers = [
        node
        for node in graph.node
        if node.op_type == "Conv"
        and node.input[1] in weights
        and weights[node.input[1]].size >= FEWEST_IN_A_LAYER
    ]
    made = {layer.output[0] for layer in layers}
    for node in graph.node:
        if node.op_type in ("Add", "MaxPool", "Relu") and made.issuperset(node.input):
            # A ReLU becomes part of the layer before it.
            made -= {node.input[0]} if node.op_type == "Relu" else set()
            made.add(node.output[0])
    names = sorted((made | {layer.input[0] for layer in layers}) - {output.name for output in graph.output})
    steps: dict[str, tuple[ArrayLike, ArrayLike]] = {
        name: (np.float32((high - low) / 255), np.uint8(round(255 * low / (low - high))))
        for name, (low, high) in zip(names, _ranges(model, names, frames), strict=True)
    }
    for node in graph.node:
        # It pools bytes only if they keep their step.
        if node.op_type == "MaxPool" and node.output[0] in steps:
            steps[node.input[0]] = steps[node.output[0]]
    for layer in layers:
        kernels = weights[layer.input[1]].astype(np.float32)
        sizes = np.maximum(np.abs(kernels).reshape(len(kernels), -1).max(1), 1e-12) / LARGEST
        steps[layer.input[1]] = (sizes, np.zeros(len(sizes), np.int8))

    nodes, done = [], set()
    for node in graph.node:
        for index, name in enumerate(node.input):
            if name in steps:
                step, zero, levels, node.input[index] = (f"{name}.{part}" for part in ROUNDING)
                if name not in done:
                    graph.initializer.extend(
                        map(numpy_helper.from_array, map(np.asarray, steps[name]), [step, zero])
                    )
                    nodes.append(make_node("QuantizeLinear", [name, step, zero], [levels], axis=0))
                    nodes.append(
                        make_node("DequantizeLinear", [levels, step, zero], [node.input[index]], axis=0)
                    )
                    done.add(name)
        nodes.append(node)
    graph.ClearField("node")
    graph.node.extend(nodes)
