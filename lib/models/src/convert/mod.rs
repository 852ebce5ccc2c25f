//! Makes model packages from publishers' safetensors and configs, so that installing one needs no PyTorch.

pub mod bert;
pub mod dinov2;
pub(crate) mod eight_bits;
mod llama;
mod network;
pub mod ppocr;
mod siglip;
pub mod siglip2;
pub mod smolvlm;
pub mod voices;
pub mod whisper;

use std::path::Path;

use scanpath_engine::error::{Error, Result};

/// Writes the model.yaml of a kind that has no keys of its own.
fn write_manifest(folder: &Path, kind: &str, name: &str, about: &str) -> Result<()> {
    let manifest = format!("version: 1\nkind: {kind}\nname: {name}\nabout: {about}\n");
    std::fs::write(folder.join("model.yaml"), manifest).map_err(|cause| Error::writing(folder, cause))
}
