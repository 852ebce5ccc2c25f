//! CPU and CUDA kernels, and all use of ONNX Runtime: model packages and the code that runs each kind.

pub mod captions;
pub mod compute;
mod convert;
pub mod doctor;
mod endpoint;
pub mod english;
pub mod imported;
pub mod kinds;
pub mod labels;
pub mod language;
pub mod package;
pub mod privacy;
pub mod runtime;
pub mod source;
pub mod speech;

pub use speech::whisper::{Whisper, ends_sentence};
