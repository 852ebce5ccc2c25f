//! Linear layers in int8, which a CPU multiplies faster than floats.
//!
//! A transformer's values have a few outliers, which would take all of int8's range from the rest. Each of
//! the two ways here keeps them from that. `weights` hold `inputs` values for each output.

use crate::runtime::onnx::{DataType, GraphBuilder, int};

const BLOCK: usize = 64;
/// The `accuracy_level` at which ONNX Runtime also quantizes the input to int8.
const INT8_ACCURACY_LEVEL: i64 = 4;
/// With larger weights, the 16-bit sums of a processor that has no VNNI would overflow.
const LARGEST_ROTATED: f32 = 63.0;

fn largest(values: &[f32]) -> f32 {
    values.iter().fold(1e-12, |most, value| most.max(value.abs()))
}

/// For a few rows at a time, as in a language model. Each block of weights and of `x` has its own scale.
pub fn in_blocks(graph: &mut GraphBuilder, x: &str, weights: &[f32], inputs: usize) -> String {
    assert!(inputs.is_multiple_of(BLOCK), "a row is made of whole blocks");
    let mut levels = Vec::with_capacity(weights.len());
    let mut scales = Vec::new();
    for block in weights.chunks(BLOCK) {
        let scale = largest(block) / 127.0;
        levels.extend(block.iter().map(|weight| (weight / scale + 128.5) as u8));
        scales.push(scale);
    }
    let [inputs, outputs, block] = [inputs, weights.len() / inputs, BLOCK].map(|count| count as i64);
    let levels = graph.bytes(levels, DataType::Uint8, &[outputs, inputs / block, block]);
    let scales = graph.floats(&scales, &[outputs, inputs / block]);
    let sizes = [("K", inputs), ("N", outputs), ("bits", 8), ("block_size", block)];
    let attributes = sizes.into_iter().chain([("accuracy_level", INT8_ACCURACY_LEVEL)]);
    let attributes = Vec::from_iter(attributes.map(|(name, value)| int(name, value)));
    graph.op("com.microsoft.MatMulNBits", &[x, &levels, &scales], attributes)
}

/// The Walsh–Hadamard transform of each block. It keeps dot products, and spreads an outlier over its block.
fn rotate(values: &mut [f32]) {
    for half in (0..BLOCK.ilog2()).map(|step| 1 << step) {
        for pair in values.chunks_exact_mut(2 * half) {
            let (low, high) = pair.split_at_mut(half);
            low.iter_mut().zip(high).for_each(|(a, b)| (*a, *b) = (*a + *b, *a - *b));
        }
    }
    values.iter_mut().for_each(|value| *value /= (BLOCK as f32).sqrt());
}

/// The rows of `x`, which have `inputs` values, as [`of_rotated`] takes them.
pub fn rotated(graph: &mut GraphBuilder, x: &str, inputs: usize) -> String {
    assert!(inputs.is_multiple_of(BLOCK), "a row is made of whole blocks");
    let mut matrix = Vec::from_iter((0..BLOCK * BLOCK).map(|at| f32::from(at / BLOCK == at % BLOCK)));
    rotate(&mut matrix);
    let matrix = graph.floats(&matrix, &[BLOCK as i64; 2]);
    let blocks = graph.reshape(x, &[-1, BLOCK as i64]);
    let product = graph.op("MatMul", &[&blocks, &matrix], []);
    graph.reshape(&product, &[-1, inputs as i64])
}

/// For many rows at a time, as in a picture's encoder. All of `x` shares one scale, which is twice as fast.
pub fn of_rotated(
    graph: &mut GraphBuilder,
    x: &str,
    mut weights: Vec<f32>,
    inputs: usize,
    bias: &str,
) -> String {
    rotate(&mut weights);
    let outputs = weights.len() / inputs;
    let scales = Vec::from_iter(weights.chunks(inputs).map(|row| largest(row) / LARGEST_ROTATED));
    let mut levels = vec![0; weights.len()];
    for (output, (row, scale)) in weights.chunks(inputs).zip(&scales).enumerate() {
        for (level, weight) in levels[output..].iter_mut().step_by(outputs).zip(row) {
            *level = ((weight / scale).round() as i8).cast_unsigned();
        }
    }
    let levels = graph.bytes(levels, DataType::Int8, &[inputs as i64, outputs as i64]);
    let scales = graph.floats(&scales, &[outputs as i64]);
    let multiply = "com.microsoft.DynamicQuantizeMatMul";
    if inputs <= outputs {
        return graph.op(multiply, &[x, &levels, &scales, "", bias], []);
    }
    // A layer that narrows follows an activation and no norm, so some of its rows are far larger than others.
    let axis = graph.integers(&[1]);
    let least = graph.floats(&[1e-12], &[]);
    let sizes = graph.op("Abs", &[x], []);
    let sizes = graph.op("ReduceMax", &[&sizes, &axis], []);
    let sizes = graph.op("Add", &[&sizes, &least], []);
    let alike = graph.op("Div", &[x, &sizes], []);
    let product = graph.op(multiply, &[&alike, &levels, &scales], []);
    let product = graph.op("Mul", &[&product, &sizes], []);
    graph.op("Add", &[&product, bias], [])
}

#[test]
fn each_is_near_the_exact_product_even_beside_a_huge_row_and_an_empty_one() {
    use crate::compute::{Device, DeviceChoice};
    use crate::runtime::{Runtime, values};

    let weights = Vec::from_iter((0..3 * 128).map(|index| (index as f32 * 0.99).cos()));
    let row = |size: f32| (0..128).map(move |index| size * (index as f32).sin());
    let sizes = [1.0, 1e4, 0.0];
    let mut graph = GraphBuilder::default();
    let x = graph.input("x", DataType::Float, &[3, 128]);
    let y = in_blocks(&mut graph, &x, &weights, 128);
    graph.output("blocks", &y, &[3, 3]);
    let (x, bias) = (rotated(&mut graph, &x, 128), graph.floats(&[0.0; 3], &[3]));
    let y = of_rotated(&mut graph, &x, weights.clone(), 128, &bias);
    graph.output("rotated", &y, &[3, 3]);
    let runtime = Runtime::on(&Device::open(DeviceChoice::Cpu).unwrap()).unwrap();
    let mut session = runtime.load_bytes(&graph.into_model()).unwrap();
    let x = Vec::from_iter(sizes.into_iter().flat_map(row));
    let x = ort::value::Tensor::from_array(([3, 128], x)).unwrap();
    let outputs = session.run(ort::inputs![x]).unwrap();
    for (way, tolerance) in [("blocks", 0.1), ("rotated", 0.7)] {
        for (found, size) in values(&outputs, way).unwrap().chunks(3).zip(sizes) {
            for (found, weights) in found.iter().zip(weights.chunks(128)) {
                let exact: f32 = row(size).zip(weights).map(|(x, weight)| x * weight).sum();
                assert!((found - exact).abs() <= tolerance * size, "{way}: {found} against {exact}");
            }
        }
    }
}
