//! Makes the SmolVLM packages: a SigLIP picture encoder before a Llama decoder.

use std::fs;
use std::path::Path;

use scanpath_cache::Repository;
use scanpath_engine::error::{Error, Result};

use super::llama::Llama;
use super::network::{Arithmetic, WEIGHTS, read_config, write_graph};
use super::siglip::Siglip;

pub struct Variant {
    name: &'static str,
    trained_on: &'static str,
    source: Repository,
}

const TOKENIZER: (&str, u64, &str) =
    ("tokenizer.json", 3_548_256, "5ece781dc8d2b2f3e2f289ca0ae50b17cfc27dd27bfe7971bb8241e0b964331a");

pub const SMALL: Variant = Variant {
    name: "smolvlm-256m",
    trained_on: "The Cauldron and Docmatix: general pictures and documents",
    source: Repository {
        name: "HuggingFaceTB/SmolVLM-256M-Instruct",
        revision: "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
        files: &[
            TOKENIZER,
            ("config.json", 7353, "b70fb4bfde88df9eeebc9d8ff523733b8bf70d6c9b06c610325960e06ae9db52"),
            (WEIGHTS, 513_028_808, "74dea5904032e5ae99a2e0eef5179e6ac0f1dedc3ab0c7c2a5d4d387c843203e"),
        ],
    },
};

pub const LARGE: Variant = Variant {
    name: "smolvlm2-500m",
    trained_on: "LLaVA-OneVision and nine other open sets: general pictures, text and videos",
    source: Repository {
        name: "HuggingFaceTB/SmolVLM2-500M-Video-Instruct",
        revision: "4cde9d208e19519c36917aa170fffc7e381aa0ad",
        files: &[
            TOKENIZER,
            ("config.json", 3767, "ea6bc1237e96247f6258de3e202e2e62b93d6f386dc47e7b36b5588bf3a15e17"),
            (WEIGHTS, 2_029_990_624, "b9bfd456c9472c0acd5719d6e514c4b859891af205ee1a736552fd3497b8b0c3"),
        ],
    },
};

#[derive(serde::Deserialize)]
struct Config {
    vision_config: Siglip,
    text_config: Llama,
    scale_factor: i64,
}

pub fn fill(variant: &Variant, folder: &Path) -> Result<()> {
    variant.source.download(folder)?;
    write_package(variant, folder, false)
}

/// Makes the int8 package, which shares the downloaded files of the `exact` package.
pub fn fill_in_eight_bits(variant: &Variant, exact: &Path, folder: &Path) -> Result<()> {
    for (name, ..) in variant.source.files {
        let (from, to) = (exact.join(name), folder.join(name));
        let shared = fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop));
        shared.map_err(|cause| Error::writing(&to, cause))?;
    }
    write_package(variant, folder, true)
}

fn write_package(variant: &Variant, folder: &Path, has_eight_bits: bool) -> Result<()> {
    let Config { vision_config: vision, text_config: text, scale_factor } =
        read_config(folder, "config.json")?;
    let (for_pictures, for_text, suffix) = match has_eight_bits {
        true => (Arithmetic::Rotated, Arithmetic::Blocks, "-8bit"),
        false => (Arithmetic::Floats, Arithmetic::Floats, ""),
    };
    write_graph(folder, "vision.onnx", |net| {
        net.arithmetic = for_pictures;
        vision.encoder(net, scale_factor, text.hidden_size);
    })?;
    write_graph(folder, "embed.onnx", |net| text.embedding(net))?;
    write_graph(folder, "decoder.onnx", |net| {
        net.arithmetic = for_text;
        text.decoder(net);
    })?;
    let Variant { name, trained_on, source } = variant;
    let about =
        format!("{}, trained by Hugging Face on {trained_on}, not ultrasound. Apache-2.0.", source.name);
    let manifest = format!("{}name: {name}{suffix}\nabout: {about:?}\n", include_str!("smolvlm.yaml"));
    fs::write(folder.join("model.yaml"), manifest).map_err(|cause| Error::writing(folder, cause))
}
