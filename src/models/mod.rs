//! All use of ONNX Runtime: model packages and the captioners that run them.

pub mod captioner;
pub mod clip;
mod convert;
mod decoder;
mod focus;
mod onnx;
pub mod own;
pub mod package;
pub mod runtime;
pub mod self_test;
mod sentence;
pub mod shared;
mod vision_language;
mod whisper;

pub use whisper::Whisper;
