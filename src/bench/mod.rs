//! The engine's internals that benchmarks and fuzzers use. None of this is part of the public interface.

pub mod fuzz;

pub use crate::server::proto;
pub use scanpath_engine::data::{
    Attention, Audio, Channel, Colour, Layout, Message, Orientation, OwnedPixels, Picture, Size, Time,
};
pub use scanpath_engine::engine::{
    Behaviour, Capacity, Controls, Flow, Outlet, Output, Processor, Reader, Task, run,
};
pub use scanpath_engine::error::Result;
pub use scanpath_models::compute::cuda::{Gpu, Kernels, Launch, Launcher};
pub use scanpath_models::compute::{Compute, Cpu, Preparation};
