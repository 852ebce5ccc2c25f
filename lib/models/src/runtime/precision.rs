//! Rewrites a graph to multiply in another precision. Its inputs and outputs keep their types.

use std::collections::HashSet;

use prost::Message;

use super::onnx::proto::{ModelProto, NodeProto, TensorProto};
use super::onnx::{DataType, int};

/// These get all their inputs in half precision.
const PRODUCTS: [&str; 4] = ["Conv", "Gemm", "MatMul", "MultiHeadAttention"];
/// These stay in half precision if their first input is.
const FOLLOWERS: [&str; 8] =
    ["FastGelu", "Gelu", "MaxPool", "Relu", "Reshape", "Slice", "Squeeze", "Transpose"];

fn node(op: &str, inputs: &[&str], output: &str) -> NodeProto {
    let input = inputs.iter().map(|&input| input.into()).collect();
    NodeProto { op_type: Some(op.into()), input, output: vec![output.into()], ..Default::default() }
}

fn cast(value: &str, to: DataType, output: &str) -> NodeProto {
    NodeProto { attribute: vec![int("to", to as i64)], ..node("Cast", &[value], output) }
}

/// What a package calls the copy in 8 bits that it may have of its encoder `name`.
pub fn name_in_eight_bits(name: &str) -> String {
    name.replace(".onnx", "-8bit.onnx")
}

/// Replaces the int8 matrix products that scanpath-train puts in a recogniser, for which a GPU has no
/// kernels, by products with the same weights as floats.
fn without_int8_products(nodes: Vec<NodeProto>) -> Vec<NodeProto> {
    let mut changed = Vec::new();
    let mut replaced = HashSet::new();
    for next in nodes {
        let product = next.output.first().and_then(|bytes| bytes.strip_suffix(".bytes"));
        if let Some(product) = product.filter(|_| next.op_type() == "DynamicQuantizeLinear") {
            let [levels, widened, scales, matrix] =
                ["levels", "widened", "scales", "matrix"].map(|part| format!("{product}.{part}"));
            changed.push(cast(&levels, DataType::Float, &widened));
            changed.push(node("Mul", &[&widened, &scales], &matrix));
            changed.push(node("MatMul", &[&next.input[0], &matrix], product));
            replaced.insert(product.to_owned());
        } else if !next.output.iter().any(|output| replaced.contains(output)) {
            changed.push(next);
        }
    }
    changed
}

/// Bypasses the int8 quantization that scanpath-train puts around a CNN's layers.
fn without_quantization(mut nodes: Vec<NodeProto>) -> Vec<NodeProto> {
    for input in nodes.iter_mut().flat_map(|node| &mut node.input) {
        input.truncate(input.trim_end_matches(".rounded").len());
    }
    nodes
}

/// Converts `nodes` to fp16. Each fp16 result is followed by a cast back to fp32, which `rewritten` removes
/// if nothing reads it.
fn to_fp16(nodes: Vec<NodeProto>, weights: &[TensorProto]) -> Vec<NodeProto> {
    // The colour-mixing convolution stays in fp32: it is cheap, and a recogniser reads what it makes.
    let mixes_colours = |name: &str| {
        weights.iter().any(|weight| weight.name() == name && matches!(weight.dims[..], [1 | 3, 3, 1, 1]))
    };
    let half = |value: &str| format!("{value}.in-half");
    let mut changed = Vec::new();
    let mut fp16_results = HashSet::new();
    let mut cast_to_fp16 = HashSet::new();
    for mut node in nodes {
        let count = match node.op_type() {
            _ if node.output.len() != 1 => 0,
            "Conv" if node.input.iter().any(|input| mixes_colours(input)) => 0,
            op if PRODUCTS.contains(&op) => node.input.len(),
            op if FOLLOWERS.contains(&op) && fp16_results.contains(&node.input[0]) => 1,
            "Add" if node.input.iter().all(|input| fp16_results.contains(input)) => 2,
            _ => 0,
        };
        for input in node.input[..count].iter_mut().filter(|input| !input.is_empty()) {
            if !fp16_results.contains(input) && cast_to_fp16.insert(input.clone()) {
                changed.push(cast(input, DataType::Float16, &half(input)));
            }
            *input = half(input);
        }
        let widened = node.output.first_mut().filter(|_| count > 0).map(|output| {
            let widened = cast(&half(output), DataType::Float, output);
            fp16_results.insert(std::mem::replace(output, half(output)));
            widened
        });
        changed.extend([node].into_iter().chain(widened));
    }
    changed
}

/// Converts a model to fp16, for a GPU's tensor cores. Norms, softmaxes and a transformer's residual stream
/// stay in fp32, since those are where fp16 overflows or loses most.
pub fn in_half_precision(model: &[u8]) -> Option<Vec<u8>> {
    rewritten(model, |nodes, weights| to_fp16(without_int8_products(without_quantization(nodes)), weights))
}

pub fn without_rounding(model: &[u8]) -> Option<Vec<u8>> {
    rewritten(model, |nodes, _| without_int8_products(without_quantization(nodes)))
}

/// Rewrites `model` with the nodes from `change`, less those that no output needs. `None` if it is not ONNX.
fn rewritten(model: &[u8], change: fn(Vec<NodeProto>, &[TensorProto]) -> Vec<NodeProto>) -> Option<Vec<u8>> {
    let mut model = ModelProto::decode(model).ok()?;
    let graph = model.graph.as_mut()?;
    let mut needed = HashSet::<String>::from_iter(graph.output.iter().map(|output| output.name().into()));
    for node in change(std::mem::take(&mut graph.node), &graph.initializer).into_iter().rev() {
        if node.output.iter().any(|output| needed.contains(output)) {
            needed.extend(node.input.iter().cloned());
            graph.node.push(node);
        }
    }
    graph.node.reverse();
    Some(model.encode_to_vec())
}

#[test]
fn the_bundled_cnn_multiplies_in_half_precision_with_no_rounding_to_bytes() {
    let stored = crate::package::Package::Bundled.read("features.onnx").unwrap();
    let nodes = |model: &[u8], op: &str| {
        let all = ModelProto::decode(model).unwrap().graph.unwrap().node;
        Vec::from_iter(all.into_iter().filter(|node| node.op_type() == op))
    };
    let halved = in_half_precision(&stored).unwrap();
    assert!(!nodes(&stored, "QuantizeLinear").is_empty() && nodes(&halved, "QuantizeLinear").is_empty());
    assert_eq!(nodes(&halved, "Conv").len(), nodes(&stored, "Conv").len());
    let is_halved = |node: &NodeProto| node.input.iter().all(|input| input.ends_with(".in-half"));
    let mix = &nodes(&halved, "Conv")[0];
    let layers = &nodes(&halved, "Conv")[1..];
    assert!(!is_halved(mix) && layers.iter().all(is_halved));
}
