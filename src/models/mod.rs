//! All use of ONNX Runtime: model packages and the captioners that run them.

pub mod captioner;
pub mod clip;
mod convert;
mod decoder;
mod focus;
pub mod labeller;
pub mod matching;
mod onnx;
pub mod own;
pub mod package;
pub mod patches;
pub mod runtime;
pub mod self_test;
mod sentence;
pub mod shared;
mod vision_language;
mod whisper;

pub use whisper::Whisper;
