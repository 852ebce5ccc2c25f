//! Rewrites a graph to multiply in another precision. Its inputs and outputs keep their types.

use std::collections::{HashMap, HashSet};

use prost::Message;

use super::onnx::proto::{ModelProto, NodeProto};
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

/// Turns the products of bytes that scanpath-train writes back into products of floats. A card would hand
/// each of them to the CPU.
fn without_bytes(nodes: Vec<NodeProto>) -> Vec<NodeProto> {
    let (mut changed, mut before) = (Vec::new(), HashMap::new());
    for old in nodes {
        match (old.op_type(), &old.input[..], &old.output[..]) {
            ("DynamicQuantizeLinear", [floats], [bytes, ..]) => {
                before.insert(bytes.clone(), floats.clone());
            }
            ("MatMulInteger", [bytes, levels, _], [sums])
                if let (Some(floats), Some(product)) = (before.get(bytes), sums.strip_suffix(".sums")) =>
            {
                let [wide, scales, weights] =
                    ["wide", "scales", "weights"].map(|it| format!("{product}.{it}"));
                changed.push(cast(levels, DataType::Float, &wide));
                changed.push(node("Mul", &[&wide, &scales], &weights));
                changed.push(node("MatMul", &[floats, &weights], product));
            }
            (_, [first, ..], _) if [".sums", ".step", ".floats"].iter().any(|end| first.ends_with(end)) => {}
            _ => changed.push(old),
        }
    }
    changed
}

/// Leaves out the rounding to bytes that scanpath-train puts around a CNN's layers.
fn unrounded(mut nodes: Vec<NodeProto>) -> Vec<NodeProto> {
    for input in nodes.iter_mut().flat_map(|node| &mut node.input) {
        input.truncate(input.trim_end_matches(".rounded").len());
    }
    nodes
}

/// Each value that is worked out in half precision is followed by a cast back, which may not be needed.
fn halved(nodes: Vec<NodeProto>) -> Vec<NodeProto> {
    let half = |value: &str| format!("{value}.in-half");
    let (mut changed, mut made, mut narrowed) = (Vec::new(), HashSet::new(), HashSet::new());
    for mut node in nodes {
        let count = match node.op_type() {
            _ if node.output.len() != 1 => 0,
            op if PRODUCTS.contains(&op) => node.input.len(),
            op if FOLLOWERS.contains(&op) && made.contains(&node.input[0]) => 1,
            "Add" if node.input.iter().all(|input| made.contains(input)) => 2,
            _ => 0,
        };
        for input in node.input[..count].iter_mut().filter(|input| !input.is_empty()) {
            if !made.contains(input) && narrowed.insert(input.clone()) {
                changed.push(cast(input, DataType::Float16, &half(input)));
            }
            *input = half(input);
        }
        let widened = node.output.first_mut().filter(|_| count > 0).map(|output| {
            let widened = cast(&half(output), DataType::Float, output);
            made.insert(std::mem::replace(output, half(output)));
            widened
        });
        changed.extend([node].into_iter().chain(widened));
    }
    changed
}

/// For a card's matrix units. Norms, softmaxes and the sum that runs through a transformer stay in 32 bits,
/// since those are where 16 overflow or lose most.
pub fn in_half_precision(model: &[u8]) -> Option<Vec<u8>> {
    rewritten(model, |nodes| halved(without_bytes(unrounded(nodes))))
}

pub fn without_rounding(model: &[u8]) -> Option<Vec<u8>> {
    rewritten(model, unrounded)
}

/// With the nodes that `change` gives, less those that no output needs. `None` if `model` is no ONNX graph.
fn rewritten(model: &[u8], change: fn(Vec<NodeProto>) -> Vec<NodeProto>) -> Option<Vec<u8>> {
    let mut model = ModelProto::decode(model).ok()?;
    let graph = model.graph.as_mut()?;
    let mut needed = HashSet::<String>::from_iter(graph.output.iter().map(|output| output.name().into()));
    for node in change(std::mem::take(&mut graph.node)).into_iter().rev() {
        if node.output.iter().any(|output| needed.contains(output)) {
            needed.extend(node.input.iter().cloned());
            graph.node.push(node);
        }
    }
    graph.node.reverse();
    Some(model.encode_to_vec())
}

#[test]
fn the_bundled_classifier_multiplies_only_in_half_precision() {
    let stored = super::package::Package::Bundled.read("classifier.onnx").unwrap();
    let nodes = |model: &[u8]| ModelProto::decode(model).unwrap().graph.unwrap().node;
    let products = |model| nodes(model).into_iter().filter(|node| node.op_type().starts_with("MatMul"));
    let rewritten = in_half_precision(&stored).unwrap();
    assert!(products(&stored).any(|node| node.op_type() == "MatMulInteger"));
    assert_eq!(products(&rewritten).count(), products(&stored).count());
    assert!(products(&rewritten).flat_map(|node| node.input).all(|input| input.ends_with(".in-half")));
}
