//! Makes the `smolvlm-256m` package from its makers' safetensors file.

mod text;
mod vision;

use std::path::Path;

use super::network::{Network, write_graph};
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
    write_graph(folder, "vision.onnx", vision::encoder)?;
    write_graph(folder, "embed.onnx", text::embedding)?;
    write_graph(folder, "decoder.onnx", text::decoder)?;
    std::fs::write(folder.join("model.yaml"), include_str!("model.yaml"))
        .map_err(|cause| Error::writing(folder, cause))
}
