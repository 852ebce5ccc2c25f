//! The operators. A new one is a file here and a line in [`CATALOG`].

mod align;
mod assemble;
mod attention;
mod audio;
mod caption;
mod context;
mod gaze;
pub mod print;
mod reference;
mod scene;
mod video;
mod window;
mod write;

pub use assemble::assemble;
pub use context::{Context, GivenFiles};
pub use reference::reference;

use crate::engine::Behaviour;
use crate::error::Result;
use crate::graph::{self, OpKind};

pub type Graph = graph::Graph<Box<dyn Op>>;
type Node = graph::Node<Box<dyn Op>>;
type Kind = OpKind<Box<dyn Op>>;
type Configured = (graph::Ports, Box<dyn Op>);

pub const CATALOG: &[Kind] =
    &[video::OP, audio::OP, gaze::OP, align::OP, attention::OP, window::OP, caption::OP, write::OP];

/// An operator with its keys read.
pub trait Op: Send + Sync {
    /// Opens the files and models that `node`, whose operator this is, needs for one run.
    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour>;

    /// Whether it reads a video, which then sets the recording clock for the other sources.
    fn sets_the_clock(&self) -> bool {
        false
    }
}
