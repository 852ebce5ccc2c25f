//! Makes the `voices` package: pyannote's model of when someone speaks, and Resemblyzer's of who it is.

use std::fs;
use std::path::Path;

use scanpath_cache::{ModelWheel, Repository};
use scanpath_engine::error::{Error, Result};

use super::write_manifest;
use crate::kinds::SPEAKERS;
use crate::runtime::onnx::DataType::Float;
use crate::runtime::onnx::{GraphBuilder, int};

const SEGMENTATION: Repository = Repository {
    name: "onnx-community/pyannote-segmentation-3.0",
    revision: "733a93b6473d019a773298e08cefa686894b1854",
    files: &[(
        "onnx/model.onnx",
        5_986_908,
        "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
    )],
};

const ENCODER: ModelWheel = ModelWheel {
    project: "resemblyzer",
    version: "0.1.4",
    sha256: "8f12eb2f1a9982d32e8db7856de754709b59c93a77bcf0ff536584b619a9dd1f",
    files: &[("resemblyzer/pretrained.pt", CHECKPOINT), ("Resemblyzer-0.1.4.dist-info/LICENSE", "LICENSE")],
};
const CHECKPOINT: &str = "pretrained.pt";

const BANDS: i64 = 40;
const WIDTH: i64 = 256;
/// Where the tensors begin in the checkpoint, which is a pickle and is never run. The checksum fixes them.
/// For each layer of the LSTM: the weights of its input and its state, and then their biases.
const LAYERS: [[usize; 4]; 3] = [
    [269_883, 433_723, 5_676_603, 5_680_699],
    [1_482_299, 2_530_875, 5_684_795, 5_688_891],
    [3_579_451, 4_628_027, 5_692_987, 5_697_083],
];
const LINEAR: [usize; 2] = [7731, 6699];

fn encoder(checkpoint: &[u8]) -> Vec<u8> {
    let floats = |start: usize, count: i64| {
        let bytes = checkpoint[start..][..4 * count as usize].as_chunks().0;
        Vec::from_iter(bytes.iter().map(|bytes| f32::from_le_bytes(*bytes)))
    };
    // PyTorch and ONNX have the four gates in different orders.
    let gates = |start: usize, columns: i64| {
        let count = WIDTH * columns;
        [0, 3, 1, 2].map(|gate| floats(start + 4 * gate * count as usize, count)).concat()
    };
    let mut graph = GraphBuilder::default();
    let mut x = graph.input("mel", Float, &[-1, BANDS]);
    let mut columns = BANDS;
    for [of_input, of_state, input_bias, state_bias] in LAYERS {
        let of_input = graph.floats(&gates(of_input, columns), &[1, 4 * WIDTH, columns]);
        let of_state = graph.floats(&gates(of_state, WIDTH), &[1, 4 * WIDTH, WIDTH]);
        let bias = graph.floats(&[gates(input_bias, 1), gates(state_bias, 1)].concat(), &[1, 8 * WIDTH]);
        let steps = graph.reshape(&x, &[-1, 1, columns]);
        x = graph.op("LSTM", &[&steps, &of_input, &of_state, &bias], [int("hidden_size", WIDTH)]);
        columns = WIDTH;
    }
    let states = graph.reshape(&x, &[-1, WIDTH]);
    let last = graph.integers(&[-1]);
    let last = graph.op("Gather", &[&states, &last], []);
    let weight = graph.floats(&floats(LINEAR[0], WIDTH * WIDTH), &[WIDTH, WIDTH]);
    let bias = graph.floats(&floats(LINEAR[1], WIDTH), &[WIDTH]);
    let projected = graph.op("Gemm", &[&last, &weight, &bias], [int("transB", 1)]);
    let active = graph.op("Relu", &[&projected], []);
    let voice = graph.op("LpNormalization", &[&active], []);
    graph.output("voice", &voice, &[1, WIDTH]);
    graph.into_model()
}

pub fn fill(folder: &Path) -> Result<()> {
    let unwritable = |cause| Error::writing(folder, cause);
    fs::create_dir(folder.join("onnx")).map_err(unwritable)?;
    SEGMENTATION.download(folder)?;
    ENCODER.download(folder)?;
    let convert = || {
        fs::rename(folder.join("onnx/model.onnx"), folder.join("speech.onnx"))?;
        fs::write(folder.join("voice.onnx"), encoder(&fs::read(folder.join(CHECKPOINT))?))?;
        fs::remove_dir(folder.join("onnx")).and(fs::remove_file(folder.join(CHECKPOINT)))
    };
    convert().map_err(unwritable)?;
    let about = "pyannote's segmentation 3.0 (MIT) and Resemble AI's Resemblyzer (Apache-2.0).";
    write_manifest(folder, SPEAKERS, "voices", about)
}
