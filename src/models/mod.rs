//! All use of ONNX Runtime: model packages and the captioners that run them.

pub mod captioner;
pub mod clip;
mod decoder;
mod focus;
mod network;
mod onnx;
pub mod package;
pub mod runtime;
pub mod self_test;
mod sentence;
pub mod shared;
mod smolvlm;
mod vision_language;
mod whisper;

pub use whisper::Whisper;
