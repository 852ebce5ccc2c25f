//! Makes model packages from publishers' safetensors and configs, so that installing one needs no PyTorch.

pub mod dinov2;
mod llama;
mod network;
mod siglip;
pub mod smolvlm;
pub mod whisper;
