//! The operators. A new one is a file here and a line in [`BUILT_IN`].

mod align;
mod assemble;
mod attention;
pub mod audio;
mod caption;
mod context;
mod crop;
mod demand;
mod emitter;
pub mod extract;
mod fixations;
mod freeze;
pub mod gaze;
mod live;
mod overlay;
pub mod print;
mod python;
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
use demand::PixelUse;
pub use emitter::Emitter;
pub use reference::reference;

use std::sync::OnceLock;

use crate::engine::Behaviour;
use crate::error::{Error, Result};
use crate::graph::{self, GraphText, OpKind};

pub type Graph = graph::Graph<Box<dyn Op>>;
type Node = graph::Node<Box<dyn Op>>;
type Kind = OpKind<Box<dyn Op>>;
type Configured = (graph::Ports, Box<dyn Op>);

const BUILT_IN: &[Kind] = &[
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
    python::OP,
];

static CATALOG: OnceLock<Vec<Kind>> = OnceLock::new();

pub fn catalog() -> &'static [Kind] {
    CATALOG.get().map_or(BUILT_IN, Vec::as_slice)
}

/// Adds a program's own operators to the built-in ones. It can be done once.
pub fn register(own: impl IntoIterator<Item = Kind>) -> Result<()> {
    let mut all = Vec::from_iter(BUILT_IN.iter().map(|kind| OpKind { ..*kind }));
    for kind in own {
        if all.iter().any(|other| other.name == kind.name) {
            return Err(Error::failed(format!("there are two operators called `{}`", kind.name)));
        }
        all.push(kind);
    }
    CATALOG.set(all).map_err(|_| Error::failed("operators have been registered already"))
}

/// Checks `graph` with the `settings` of `--set`.
pub fn check(graph: &GraphText, settings: &[String]) -> Result<Graph> {
    Graph::check(graph, settings, catalog())
}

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

    fn pixel_use(&self, _node: &Node) -> PixelUse {
        PixelUse::Any
    }

    /// Whether a GPU would be of much use to it.
    fn runs_a_model(&self) -> bool {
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
