//! Makes the `smolvlm-256m` package from its makers' safetensors file.
//!
//! The ONNX graphs hold no weights. They point into that file, so installing needs no PyTorch and
//! no second copy.

mod text;
mod vision;

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::{Deref, DerefMut};
use std::path::Path;

use safetensors::tensor::Metadata;

use super::onnx::{BFLOAT16, FLOAT, Graph, int};
use crate::cache::{HubFile, download};
use crate::error::{Error, Result};

const REPOSITORY: &str = "HuggingFaceTB/SmolVLM-256M-Instruct";
const TOKENIZER: HubFile = HubFile {
    repository: REPOSITORY,
    name: "tokenizer.json",
    bytes: 3_548_256,
    sha256: "5ece781dc8d2b2f3e2f289ca0ae50b17cfc27dd27bfe7971bb8241e0b964331a",
};
const WEIGHTS: HubFile = HubFile {
    repository: REPOSITORY,
    name: "model.safetensors",
    bytes: 513_028_808,
    sha256: "74dea5904032e5ae99a2e0eef5179e6ac0f1dedc3ab0c7c2a5d4d387c843203e",
};

pub fn fill(folder: &Path) -> Result<()> {
    download(&TOKENIZER, folder)?;
    download(&WEIGHTS, folder)?;
    write_graphs(folder).map_err(|cause| Error::writing(folder, cause))
}

fn write_graphs(folder: &Path) -> io::Result<()> {
    let mut file = File::open(folder.join(WEIGHTS.name))?;
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    let index: Metadata = serde_json::from_reader(io::BufReader::new(file.take(length)))?;

    type Build = fn(&mut Network);
    for (name, build) in [
        ("vision.onnx", vision::encoder as Build),
        ("embed.onnx", text::embedding),
        ("decoder.onnx", text::decoder),
    ] {
        let mut network = Network { graph: Graph::default(), index: &index, data_start: 8 + length as usize };
        build(&mut network);
        fs::write(folder.join(name), network.graph.into_model())?;
    }
    fs::write(folder.join("model.yaml"), include_str!("model.yaml"))
}

/// A graph that can name the weights in the safetensors file.
struct Network<'a> {
    graph: Graph,
    index: &'a Metadata,
    data_start: usize,
}

impl Deref for Network<'_> {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl DerefMut for Network<'_> {
    fn deref_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }
}

impl Network<'_> {
    /// In bfloat16, with any axes after the first made one.
    fn stored(&mut self, name: &str) -> String {
        let tensor = self.index.info(name).expect("the checksum fixes which tensors there are");
        let mut shape = vec![tensor.shape[0] as i64];
        shape.extend(tensor.shape[1..].iter().map(|&size| size as i64).reduce(|a, b| a * b));
        let (start, end) = tensor.data_offsets;
        self.graph.external(WEIGHTS.name, self.data_start + start..self.data_start + end, BFLOAT16, &shape)
    }

    fn widen(&mut self, value: &str) -> String {
        self.op("Cast", &[value], [int("to", FLOAT.into())])
    }

    fn weight(&mut self, name: &str) -> String {
        let stored = self.stored(name);
        self.widen(&stored)
    }

    /// The linear `layer`, with its bias if it has one, on the rows of `x`.
    fn linear(&mut self, x: &str, layer: &str) -> String {
        let bias = format!("{layer}.bias");
        let mut inputs = vec![x.to_owned(), self.weight(&format!("{layer}.weight"))];
        if self.index.info(&bias).is_some() {
            inputs.push(self.weight(&bias));
        }
        self.op("Gemm", &inputs.iter().map(String::as_str).collect::<Vec<_>>(), [int("transB", 1)])
    }
}
