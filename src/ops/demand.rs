//! Works out how much of a node's pixels the rest of a graph will look at.

use std::sync::Arc;

use super::{Graph, Node};
use crate::data::Kind;
use crate::media::Demand;

/// What a node does with the pixels of the frames that it reads.
pub enum PixelUse {
    /// At most, it passes them on.
    Nothing,
    /// It reads those of some frames, which it knows beforehand.
    Samples(Demand),
    Any,
}

/// What is wanted of one node.
#[derive(Default)]
pub(super) struct Demands {
    /// Of a video: which frames, if not all.
    pub frames: Option<Demand>,
    /// Whether its output goes into `.npy` files and nowhere else, so that a window's pictures are needed only at its `size`.
    pub is_exported: bool,
}

impl Demands {
    pub fn on(graph: &Graph, node: usize, may_skip: bool) -> Self {
        let readers = Vec::from_iter(
            graph
                .nodes
                .iter()
                .filter(|reader| reader.inputs.iter().flatten().any(|input| input.node == node)),
        );
        let exports = |reader: &&Node| {
            reader.writes.as_ref().is_some_and(|path| path.extension().is_some_and(|end| end == "npy"))
        };
        Self {
            frames: (may_skip && graph.nodes[node].op.sets_the_clock())
                .then(|| frames(graph, node))
                .flatten(),
            is_exported: !readers.is_empty() && readers.iter().all(exports),
        }
    }
}

/// `None` unless all that reads the pixels of the node at `source` samples them.
fn frames(graph: &Graph, source: usize) -> Option<Demand> {
    let (mut has_them, mut demands) = (vec![false; graph.nodes.len()], Vec::new());
    has_them[source] = true;
    for (index, node) in graph.nodes.iter().enumerate() {
        if node
            .inputs
            .iter()
            .flatten()
            .any(|input| has_them[input.node] && input.stream_type.kind == Kind::Frames)
        {
            match node.op.pixel_use(node) {
                PixelUse::Nothing => has_them[index] = true,
                PixelUse::Samples(demand) => demands.push(demand),
                PixelUse::Any => return None,
            }
        }
    }
    if demands.is_empty() {
        return None;
    }
    Some(Arc::new(move |shown, is_last| demands.iter().any(|demand| demand(shown.clone(), is_last))))
}
