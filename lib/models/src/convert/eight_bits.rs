//! Linear layers in int8, which a CPU multiplies faster than floats.
//!
//! Each short block of weights has its own scale, and ONNX Runtime gives one to each such block of the input.
//! So one outlier costs precision only in its own block.

use crate::runtime::onnx::{DataType, GraphBuilder, int};

const BLOCK: usize = 64;
/// The `accuracy_level` at which ONNX Runtime also quantizes the input to int8.
const INT8_ACCURACY_LEVEL: i64 = 4;

/// The rows of `x` times `weights`, which hold `inputs` values for each output. `bias` may be empty.
pub fn linear(graph: &mut GraphBuilder, x: &str, weights: &[f32], inputs: usize, bias: &str) -> String {
    assert!(inputs.is_multiple_of(BLOCK), "a row is made of whole blocks");
    let mut levels = Vec::with_capacity(weights.len());
    let mut scales = Vec::new();
    for block in weights.chunks(BLOCK) {
        let scale = block.iter().fold(1e-12, |most: f32, weight| most.max(weight.abs())) / 127.0;
        levels.extend(block.iter().map(|weight| (weight / scale + 128.5) as u8));
        scales.push(scale);
    }
    let [inputs, outputs, block] = [inputs, weights.len() / inputs, BLOCK].map(|count| count as i64);
    let levels = graph.bytes(levels, DataType::Uint8, &[outputs, inputs / block, block]);
    let scales = graph.floats(&scales, &[outputs, inputs / block]);
    let sizes = [("K", inputs), ("N", outputs), ("bits", 8), ("block_size", block)];
    let attributes = sizes.into_iter().chain([("accuracy_level", INT8_ACCURACY_LEVEL)]);
    let attributes = Vec::from_iter(attributes.map(|(name, value)| int(name, value)));
    graph.op("com.microsoft.MatMulNBits", &[x, &levels, &scales, "", "", bias], attributes)
}

#[test]
fn it_is_near_the_exact_product_even_beside_a_huge_row_and_an_empty_one() {
    use crate::compute::{Device, DeviceChoice};
    use crate::runtime::{Runtime, values};

    let weights = Vec::from_iter((0..3 * 128).map(|index| (index as f32 * 0.99).cos()));
    let row = |size: f32| (0..128).map(move |index| size * (index as f32).sin());
    let sizes = [1.0, 1e4, 0.0];
    let mut graph = GraphBuilder::default();
    let x = graph.input("x", DataType::Float, &[3, 128]);
    let y = linear(&mut graph, &x, &weights, 128, "");
    graph.output("y", &y, &[3, 3]);
    let runtime = Runtime::on(&Device::open(DeviceChoice::Cpu).unwrap()).unwrap();
    let mut session = runtime.load_bytes(&graph.into_model()).unwrap();
    let x = Vec::from_iter(sizes.into_iter().flat_map(row));
    let x = ort::value::Tensor::from_array(([3, 128], x)).unwrap();
    let found = values(&session.run(ort::inputs![x]).unwrap(), "y").unwrap();
    for (found, size) in found.chunks(3).zip(sizes) {
        for (found, weights) in found.iter().zip(weights.chunks(128)) {
            let exact: f32 = row(size).zip(weights).map(|(x, weight)| x * weight).sum();
            assert!((found - exact).abs() <= 0.1 * size, "{found} against {exact}");
        }
    }
}
