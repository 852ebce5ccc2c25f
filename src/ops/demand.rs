//! Works out which of a video's frames anything in a graph will look at.

use std::sync::Arc;

use super::Graph;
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

/// For the frames of the node at `source`: `None` unless all that reads their pixels samples them.
pub(super) fn of(graph: &Graph, source: usize) -> Option<Demand> {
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
