//! What benchmarks and fuzzers reach of the engine. None of it is part of the public interface.

pub mod fuzz;

pub use crate::compute::cuda::{Gpu, Kernels, Launch, Launcher};
pub use crate::compute::{Compute, Cpu, Preparation};
pub use crate::data::{
    Attention, Audio, Channel, Colour, Layout, Message, Orientation, OwnedPixels, Picture, Size, Time,
};
pub use crate::engine::{Behaviour, Capacity, Controls, Flow, Outlet, Output, Processor, Reader, Task, run};
pub use crate::error::Result;
pub use crate::server::proto;
