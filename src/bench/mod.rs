//! What benchmarks and fuzzers reach of the engine. None of it is part of the public interface.

pub mod fuzz;

pub use crate::compute::cuda::{Gpu, Kernels, Launch, Launcher};
pub use crate::compute::{Compute, Cpu, Preparation};
pub use crate::data::{
    Attention, Channel, Colour, Layout, Message, Orientation, OwnedPixels, Picture, Size, Time,
};
pub use crate::engine::{Behaviour, Flow, Operator, Options, Output, Source, Stop, Stream, Task, run};
pub use crate::error::Result;
pub use crate::server::proto;
