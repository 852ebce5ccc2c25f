//! The user's cache of run-time libraries and models, and how things get into it.

mod cuda;
mod download;
mod entry;
mod hub;
mod model_wheel;
mod package_index;
mod wheels;

pub use cuda::CudaBuild;
pub use entry::{damaged, ensure, find, preload, root, short_digest};
pub use hub::Repository;
pub use model_wheel::ModelWheel;
pub use wheels::{LSL, NVRTC, ONNX_RUNTIME, Wheel};
