"""ONNX models that are small enough to write out."""

import onnx


def model(signature, body):
    """Writes model.onnx from ONNX's own text format."""
    text = f'<ir_version: 9, opset_import: ["" : 17]> g {signature} {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), "model.onnx")


def colour_model(shape="N, 3, 8, 8", axes="2, 3"):
    model(f"(float[{shape}] x) => (float[N, 3] y)", f"y = ReduceMean <axes = [{axes}], keepdims = 0> (x)")
