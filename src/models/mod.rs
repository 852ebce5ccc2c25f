//! All use of ONNX Runtime: model packages and the captioners that run them.

pub mod asking;
pub mod captioner;
pub mod choosing;
pub mod clip;
mod conversations;
mod convert;
mod decoder;
mod describing;
mod endpoint;
mod focus;
pub mod labeller;
pub mod matching;
mod mel;
pub mod name_recognizer;
pub mod naming;
mod noun_phrase;
mod onnx;
pub mod own;
pub mod package;
pub mod patches;
mod precision;
pub mod runtime;
pub mod self_test;
mod sentence;
pub mod shared;
pub mod source;
mod text_core;
pub mod text_detector;
mod vision_language;
pub mod voices;
mod whisper;

pub use whisper::{Whisper, ends_sentence};
