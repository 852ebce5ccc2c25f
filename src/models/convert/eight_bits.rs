//! Linear layers that multiply bytes, which a CPU does nearly twice as fast as floats.
//!
//! Each row of the input and each column of the weights has its own scale, so one large value spoils no others.

use crate::models::onnx::{DataType, GraphBuilder};

/// With the full range of a byte, sums overflow on x86 processors that lack VNNI.
const LARGEST_WEIGHT: f32 = 63.0;
/// Keeps a row or a column of zeros from being divided by zero.
const SMALLEST: f32 = 1e-12;

/// The rows of `x` times `weights`, which hold `inputs` values for each output.
pub fn product(graph: &mut GraphBuilder, x: &str, weights: &[f32], inputs: usize) -> String {
    let outputs = weights.len() / inputs;
    let (mut levels, mut scales) = (vec![0_u8; weights.len()], Vec::new());
    for (output, weights) in weights.chunks(inputs).enumerate() {
        let scale = weights.iter().fold(SMALLEST, |most, weight| most.max(weight.abs())) / LARGEST_WEIGHT;
        for (input, weight) in weights.iter().enumerate() {
            levels[input * outputs + output] = (weight / scale).round_ties_even() as i8 as u8;
        }
        scales.push(scale);
    }
    let levels = graph.bytes(levels, DataType::Int8, &[inputs as i64, outputs as i64]);
    let scales = graph.floats(&scales, &[outputs as i64]);
    let [step, smallest] = [1.0 / 127.0, SMALLEST].map(|value| graph.floats(&[value], &[]));
    let (zero, last_axis) = (graph.bytes(vec![128], DataType::Uint8, &[]), graph.integers(&[-1]));

    let sizes = graph.op("Abs", &[x], []);
    let largest = graph.op("ReduceMax", &[&sizes, &last_axis], []);
    let largest = graph.op("Max", &[&largest, &smallest], []);
    let unit = graph.op("Div", &[x, &largest], []);
    let bytes = graph.op("QuantizeLinear", &[&unit, &step, &zero], []);
    let sums = graph.op("com.microsoft.MatMulIntegerToFloat", &[&bytes, &levels, &step, &scales, &zero], []);
    graph.op("Mul", &[&sums, &largest], [])
}

#[test]
fn it_is_near_the_exact_product_even_beside_a_huge_row_and_an_empty_one() {
    use crate::compute::{Device, DeviceChoice};
    use crate::models::runtime::{Runtime, values};

    let weights = Vec::from_iter((0..3 * 32).map(|index| (index as f32 * 0.7).cos()));
    let row = |size: f32| (0..32).map(move |index| size * (index as f32).sin());
    let sizes = [1.0, 1e4, 0.0];
    let mut graph = GraphBuilder::default();
    let x = graph.input("x", DataType::Float, &[3, 32]);
    let y = product(&mut graph, &x, &weights, 32);
    graph.output("y", &y, &[3, 3]);
    let runtime = Runtime::on(&Device::open(DeviceChoice::Cpu).unwrap()).unwrap();
    let mut session = runtime.load_bytes(&graph.into_model()).unwrap();
    let x =
        ort::value::Tensor::from_array(([3, 32], Vec::from_iter(sizes.into_iter().flat_map(row)))).unwrap();
    let found = values(&session.run(ort::inputs![x]).unwrap(), "y").unwrap();
    for (found, size) in found.chunks(3).zip(sizes) {
        for (found, weights) in found.iter().zip(weights.chunks(32)) {
            let exact: f32 = row(size).zip(weights).map(|(x, weight)| x * weight).sum();
            assert!((found - exact).abs() <= 0.06 * size, "{found} against {exact}");
        }
    }
}
