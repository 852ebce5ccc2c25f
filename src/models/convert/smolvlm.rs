//! Makes the `smolvlm-256m` package: a SigLIP picture encoder before a Llama decoder.

use std::path::Path;

use super::llama::Llama;
use super::network::{WEIGHTS, read_config, write_graph};
use super::siglip::Siglip;
use crate::cache::Repository;
use crate::error::{Error, Result};

const SOURCE: Repository = Repository {
    name: "HuggingFaceTB/SmolVLM-256M-Instruct",
    revision: "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    files: &[
        ("tokenizer.json", 3_548_256, "5ece781dc8d2b2f3e2f289ca0ae50b17cfc27dd27bfe7971bb8241e0b964331a"),
        ("config.json", 7353, "b70fb4bfde88df9eeebc9d8ff523733b8bf70d6c9b06c610325960e06ae9db52"),
        (WEIGHTS, 513_028_808, "74dea5904032e5ae99a2e0eef5179e6ac0f1dedc3ab0c7c2a5d4d387c843203e"),
    ],
};

#[derive(serde::Deserialize)]
struct Config {
    vision_config: Siglip,
    text_config: Llama,
    scale_factor: i64,
}

pub fn fill(folder: &Path) -> Result<()> {
    SOURCE.download(folder)?;
    let Config { vision_config: vision, text_config: text, scale_factor } =
        read_config(folder, "config.json")?;
    write_graph(folder, "vision.onnx", |net| vision.encoder(net, scale_factor, text.hidden_size))?;
    write_graph(folder, "embed.onnx", |net| text.embedding(net))?;
    write_graph(folder, "decoder.onnx", |net| text.decoder(net))?;
    std::fs::write(folder.join("model.yaml"), include_str!("smolvlm.yaml"))
        .map_err(|cause| Error::writing(folder, cause))
}
