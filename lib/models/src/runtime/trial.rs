//! A tiny model with each kind of operator that our models run on a GPU. It shows whether ONNX Runtime works
//! on a device, which its start does not.

use ort::session::Session;
use ort::value::Tensor;
use scanpath_engine::error::{Error, Result};

use super::onnx::{DataType, GraphBuilder, int, ints, text};
use super::precision::in_half_precision;
use super::{Runtime, failed, values};
use crate::convert::eight_bits;

const PICTURE: [i64; 4] = [1, 4, 8, 8];
/// The same values as four tokens. 64 is the size of our models' attention heads, which decides the kernel.
const TOKENS: [i64; 3] = [1, 4, 64];

const OF_ONE: [&str; 23] = [
    "Abs",
    "Cos",
    "Erf",
    "Gelu",
    "GlobalAveragePool",
    "HardSigmoid",
    "Identity",
    "LeakyRelu",
    "LogSoftmax",
    "LpNormalization",
    "ReduceL2",
    "ReduceMax",
    "ReduceMean",
    "Relu",
    "Sigmoid",
    "Sin",
    "Softmax",
    "Sqrt",
    "Squeeze",
    "Tanh",
    "Transpose",
    "com.microsoft.FastGelu",
    "com.microsoft.Gelu",
];
const OF_TWO: [&str; 7] = ["Add", "Div", "MatMul", "Mul", "Pow", "Sub", "Sum"];

/// Values from 0.1 to 0.9, for which every operator is defined.
fn numbers(count: i64) -> Vec<f32> {
    (0..count).map(|index| 0.5 + 0.4 * (index as f32 * 0.7).cos()).collect()
}

fn weights(graph: &mut GraphBuilder, shape: &[i64]) -> String {
    graph.floats(&numbers(shape.iter().product()), shape)
}

fn on_pictures(graph: &mut GraphBuilder, x: &str) -> Vec<String> {
    let [kernel, channels] = [&[4, 4, 3, 3][..], &[4]].map(|shape| weights(graph, shape));
    let window = || [ints("kernel_shape", &[2, 2])];
    let [larger, padding] = [&[1, 4, 12, 12][..], &[0, 0, 1, 1, 0, 0, 1, 1]].map(|it| graph.integers(it));
    vec![
        graph.op("Conv", &[x, &kernel, &channels], []),
        graph.op("ConvTranspose", &[x, &kernel], []),
        graph.op("MaxPool", &[x], window()),
        graph.op("AveragePool", &[x], window()),
        graph.op("BatchNormalization", &[x, &channels, &channels, &channels, &channels], []),
        graph.op("InstanceNormalization", &[x, &channels, &channels], []),
        graph.op("Resize", &[x, "", "", &larger], [text("mode", "cubic")]),
        graph.op("Pad", &[x, &padding], []),
    ]
}

fn on_tokens(graph: &mut GraphBuilder, x: &str) -> Vec<String> {
    let tokens = graph.reshape(x, &TOKENS);
    let rows = graph.reshape(x, &TOKENS[1..]);
    let [scale, dense, gates, memory] =
        [&[64][..], &[64, 8], &[1, 8, 64], &[1, 8, 2]].map(|shape| weights(graph, shape));
    // Some kernels go by the number of queries alone to tell whether a mask's rows are aligned.
    let queries = graph.op("Concat", &[tokens.as_str(); 4], [int("axis", 1)]);
    let [keys, mask, angles] = [&[1, 5, 64][..], &[1, 1, 16, 5], &[4, 32]].map(|shape| weights(graph, shape));
    let first = graph.integers(&[0]);
    let masked = [&queries, &keys, &keys, "", "", &mask];
    vec![
        graph.op("com.microsoft.MultiHeadAttention", &[tokens.as_str(); 3], [int("num_heads", 1)]),
        graph.op("com.microsoft.MultiHeadAttention", &masked, [int("num_heads", 1)]),
        graph.op("com.microsoft.RotaryEmbedding", &[&tokens, &first, &angles, &angles], []),
        graph.op("LayerNormalization", &[&rows, &scale, &scale], []),
        graph.op("SimplifiedLayerNormalization", &[&rows, &scale], []),
        graph.op("Gemm", &[&rows, &dense], []),
        graph.op("LSTM", &[&tokens, &gates, &memory], [int("hidden_size", 2)]),
        eight_bits::in_blocks(graph, &rows, &numbers(8 * 64), 64),
    ]
}

fn rearranging(graph: &mut GraphBuilder, x: &str) -> Vec<String> {
    let [zero, one] = [0, 1].map(|value| graph.integers(&[value]));
    let half = graph.floats(&[0.5], &[]);
    let shape = graph.op("Shape", &[x], []);
    let same = graph.op("Equal", &[x, x], []);
    vec![
        graph.op("Cast", &[&same], [int("to", DataType::Float as i64)]),
        graph.op("Clip", &[x, &half], []),
        graph.op("Concat", &[x, x], [int("axis", 1)]),
        graph.op("ConstantOfShape", &[&shape], []),
        graph.op("Expand", &[x, &shape], []),
        graph.op("Gather", &[x, &one], [int("axis", 1)]),
        graph.op("Slice", &[x, &zero, &one, &one], []),
        graph.op("Split", &[x], [int("num_outputs", 1)]),
        graph.op("Unsqueeze", &[x, &zero], []),
    ]
}

/// Each output is named for its operator.
fn model() -> Vec<u8> {
    let mut graph = GraphBuilder::default();
    let x = graph.input("x", DataType::Float, &PICTURE);
    let mut results = Vec::from(OF_ONE.map(|op| graph.op(op, &[&x], [])));
    results.extend(OF_TWO.map(|op| graph.op(op, &[&x, &x], [])));
    for more in [on_pictures, on_tokens, rearranging] {
        results.extend(more(&mut graph, &x));
    }
    for result in results {
        let flat = graph.reshape(&result, &[-1]);
        graph.output(&format!("{result}.result"), &flat, &[-1]);
    }
    graph.into_model()
}

fn results(mut session: Session) -> Result<Vec<(String, Vec<f32>)>> {
    let x = Tensor::from_array((PICTURE, numbers(PICTURE.iter().product()))).map_err(failed)?;
    let outputs = session.run(ort::inputs![x]).map_err(failed)?;
    outputs.keys().map(|name| Ok((name.to_owned(), values(&outputs, name)?))).collect()
}

/// Fails unless each operator gives on `runtime`, in its precision, what it gives on the CPU in fp32.
pub fn run(runtime: &Runtime) -> Result<()> {
    let exact = model();
    let halved = runtime.fp16_encoders.then(|| in_half_precision(&exact).expect("it is ONNX"));
    let found = results(runtime.load_bytes(halved.as_ref().unwrap_or(&exact))?)?;
    let expected = results(runtime.as_stored_on_the_cpu().load_bytes(&exact)?)?;
    let is_near = |(found, expected): (&f32, &f32)| (found - expected).abs() <= 0.01 * (1.0 + expected.abs());
    let wrong = found.iter().zip(&expected).filter(|((_, found), (_, expected))| {
        found.len() != expected.len() || !found.iter().zip(expected).all(is_near)
    });
    let wrong = Vec::from_iter(wrong.map(|((name, _), _)| name.split('_').next().unwrap_or(name)));
    match wrong.is_empty() {
        true => Ok(()),
        false => Err(Error::failed(format!("these operators give wrong answers: {}", wrong.join(", ")))),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use prost::Message;

    use super::super::onnx::proto::ModelProto;
    use super::*;
    use crate::compute::{Device, DeviceChoice};
    use crate::package::{KNOWN, Known};

    fn operators(model: &[u8]) -> BTreeSet<String> {
        let nodes = ModelProto::decode(model).unwrap().graph.unwrap().node;
        nodes.iter().map(|node| node.op_type().to_owned()).collect()
    }

    #[test]
    fn it_passes_in_both_precisions() {
        let runtime = Runtime::on(&Device::open(DeviceChoice::Cpu).unwrap()).unwrap();
        for fp16_encoders in [false, true] {
            run(&Runtime { fp16_encoders, ..runtime.clone() }).unwrap();
        }
    }

    #[test]
    fn it_has_the_operators_of_the_bundled_model_and_of_each_that_has_been_fetched() {
        Known::named("ultrasound").unwrap().ensure().unwrap();
        let tried = operators(&model());
        // These run on the CPU, or are rewritten for a GPU.
        let is_left_out =
            |op: &str| op.to_lowercase().contains("quantize") || ["If", "MatMulInteger"].contains(&op);
        let files = KNOWN.iter().filter_map(Known::find).flat_map(|folder| folder.read_dir().unwrap());
        for path in files.map(|file| file.unwrap().path()) {
            if path.extension().is_some_and(|extension| extension == "onnx") {
                let used = operators(&std::fs::read(&path).unwrap());
                assert_eq!(used.difference(&tried).find(|op| !is_left_out(op)), None, "{path:?}");
            }
        }
    }
}
