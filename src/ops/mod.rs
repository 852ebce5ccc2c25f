//! The operators. A new one is a file here and a line in [`CATALOG`].

mod align;
mod assemble;
mod attention;
pub mod audio;
mod caption;
mod context;
mod crop;
pub mod extract;
mod fixations;
mod freeze;
pub mod gaze;
mod live;
mod overlay;
pub mod print;
mod reference;
mod replay;
mod saliency;
pub mod scene;
pub mod source;
mod transcribe;
mod transcript;
mod video;
mod window;
mod write;

pub use align::Overlap;
pub use assemble::{assemble, execute};
pub use context::{Context, Request};
pub use reference::reference;

use crate::engine::Behaviour;
use crate::error::Result;
use crate::graph::{self, OpKind};

pub type Graph = graph::Graph<Box<dyn Op>>;
type Node = graph::Node<Box<dyn Op>>;
type Kind = OpKind<Box<dyn Op>>;
type Configured = (graph::Ports, Box<dyn Op>);

pub const CATALOG: &[Kind] = &[
    video::OP,
    audio::OP,
    gaze::OP,
    transcript::OP,
    fixations::OP,
    align::OP,
    crop::OP,
    attention::OP,
    freeze::OP,
    window::OP,
    saliency::OP,
    transcribe::OP,
    caption::OP,
    overlay::OP,
    write::OP,
];

/// An operator with its keys read.
pub trait Op: Send + Sync {
    /// Opens the files and models that `node`, whose operator this is, needs for one run.
    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour>;

    /// An operator to stand before one input. It takes each message as it comes, while the node may be waiting for another input.
    fn stage(&self, _node: &Node, _input: usize, _context: &mut Context) -> Result<Option<Behaviour>> {
        Ok(None)
    }

    /// Whether, in a live run, it takes the newest message and leaves those it is too slow for.
    fn sheds_when_live(&self) -> bool {
        false
    }

    /// Whether it writes a run log, which never replaces a file and needs the video's packets.
    fn is_a_log(&self) -> bool {
        false
    }

    /// Whether it reads a video, which then sets the recording clock for the other sources.
    fn sets_the_clock(&self) -> bool {
        false
    }
}
