//! Works out how much of a node's pixels the rest of a graph will look at.

use std::sync::Arc;

use crate::data::Kind;
use crate::media::{Demand, Foreseen};
use crate::operator::declaration::PixelUse;
use crate::operator::definition::Node;

/// Which frames of the camera at `source` are looked at, if not all. `nodes` are those that run.
/// While somebody `is_watching`, all are.
pub fn frames(
    nodes: &[(usize, &Node)],
    source: usize,
    is_watching: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
) -> Option<Demand> {
    let (mut have_them, mut demands) = (vec![source], Vec::new());
    for &(index, node) in nodes {
        if node.links().any(|(_, input)| input.kind == Kind::Frames && have_them.contains(&input.node)) {
            match &node.op.declaration.pixels {
                PixelUse::Nothing | PixelUse::AtWindowSize => have_them.push(index),
                PixelUse::Samples(demand) => demands.push(demand.clone()),
                PixelUse::AroundFreezes(demand) if reads_freezes(nodes, node, source) => {
                    demands.push(demand.clone())
                }
                PixelUse::AroundFreezes(_) | PixelUse::Detail | PixelUse::Any | PixelUse::Packets => {
                    return None;
                }
            }
        }
    }
    if demands.is_empty() {
        return None;
    }
    demands.extend(is_watching.map(|is_watching| Arc::new(move |_: &Foreseen| is_watching()) as Demand));
    Some(Arc::new(move |frame| demands.iter().any(|demand| demand(frame))))
}

/// Whether `node` reads the freezes of the camera at `source`.
fn reads_freezes(nodes: &[(usize, &Node)], node: &Node, source: usize) -> bool {
    let is_a_freeze = |at| nodes.iter().any(|&(index, node)| index == at && node.operator == "freeze");
    node.links().any(|(_, input)| input.source == source && is_a_freeze(input.node))
}

/// Whether the windows of the node at `writer` are read, and only at their own `size`.
pub fn is_read_at_window_size(nodes: &[(usize, &Node)], writer: usize) -> bool {
    let readers = || nodes.iter().filter(|(_, node)| node.links().any(|(_, input)| input.node == writer));
    readers().count() > 0
        && readers().all(|(_, node)| matches!(node.op.declaration.pixels, PixelUse::AtWindowSize))
}

/// Whether the windows of the node at `writer` reach a node that needs their frames' own pixels.
pub fn is_read_in_detail(nodes: &[(usize, &Node)], writer: usize) -> bool {
    let mut have_them = vec![writer];
    nodes.iter().any(|&(index, node)| {
        let reads =
            node.links().any(|(_, input)| input.kind == Kind::Windows && have_them.contains(&input.node));
        have_them.extend(reads.then_some(index));
        reads && matches!(node.op.declaration.pixels, PixelUse::Detail)
    })
}
