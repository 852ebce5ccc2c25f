//! The user's cache of run-time libraries and models, and how things get into it.

mod download;
mod entry;
mod model_wheel;
mod wheels;

pub use download::Repository;
pub use entry::{damaged, ensure, find, preload, root};
pub use model_wheel::ModelWheel;
pub use wheels::{CUDA_LIBRARIES, LSL, NVRTC, ONNX_RUNTIME, ONNX_RUNTIME_GPU, Wheel};
