//! A tiny model whose answer is known, which shows that ONNX Runtime works on a device.

use ort::value::Tensor;
use scanpath_engine::error::{Error, Result};

use super::onnx::{DataType, GraphBuilder};
use super::{Runtime, failed, values};

const SIDE: usize = 16;

/// Runs a dense layer, a convolution that halves and a ReLU, and compares them with the same sums worked out
/// here. On a GPU they take cuBLAS, cuDNN and one of ONNX Runtime's own kernels.
pub fn run(runtime: &Runtime) -> Result<()> {
    let input: Vec<f32> = (0..SIDE).map(|index| (index as f32).sin()).collect();
    let weights: Vec<f32> = (0..SIDE * SIDE).map(|index| (index as f32 * 0.7).cos()).collect();
    let shape = [1, SIDE as i64];

    let mut graph = GraphBuilder::default();
    let x = graph.input("x", DataType::Float, &shape);
    let w = graph.floats(&weights, &[SIDE as i64; 2]);
    let product = graph.op("MatMul", &[&x, &w], []);
    let picture = graph.reshape(&product, &[1, 1, 4, 4]);
    let half = graph.floats(&[0.5], &[1; 4]);
    let halved = graph.op("Conv", &[&picture, &half], []);
    let halved = graph.reshape(&halved, &shape);
    let y = graph.op("Relu", &[&halved], []);
    graph.output("y", &y, &shape);

    let mut session = runtime.load_bytes(&graph.into_model())?;
    let tensor = Tensor::from_array((shape, input.clone())).map_err(failed)?;
    let found = values(&session.run(ort::inputs![tensor]).map_err(failed)?, "y")?;
    let expected = (0..SIDE).map(|column| {
        input.iter().zip(weights[column..].iter().step_by(SIDE)).map(|(x, w)| x * w).sum::<f32>().max(0.0)
            / 2.0
    });
    let agrees =
        found.len() == SIDE && expected.zip(found).all(|(expected, found)| (expected - found).abs() < 1e-4);
    if agrees { Ok(()) } else { Err(Error::failed("the test model gives a wrong answer")) }
}
