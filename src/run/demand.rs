//! Works out how much of a node's pixels the rest of a graph will look at.

use std::collections::BTreeMap;
use std::sync::Arc;

use scanpath_engine::data::{Event, Kind};
use scanpath_io::media::{Demand, Foreseen};

use super::foresight;
use super::sources::Found;
use crate::operator::declaration::{Iter, PixelUse};
use crate::operator::definition::Node;

/// Which frames of the camera at `source` are looked at, if not all. `nodes` are those that run, and
/// `found` has their sources' streams. While somebody `is_watching`, all are.
pub fn frames(
    nodes: &[(usize, &Node)],
    found: &BTreeMap<usize, Found>,
    source: usize,
    is_watching: super::IsWatched,
) -> Option<Demand> {
    let (mut have_them, mut demands) = (vec![source], Vec::new());
    // The nodes whose fixations must be known beforehand, each with whether frames are read in their middles.
    let mut finders = BTreeMap::new();
    for &(index, node) in nodes {
        if node.links().any(|(_, input)| input.kind == Kind::Frames && have_them.contains(&input.node)) {
            match &node.op.declaration.pixels {
                PixelUse::Nothing | PixelUse::AtWindowSize => have_them.push(index),
                PixelUse::Samples(demand) => demands.push(demand.clone()),
                PixelUse::AroundFreezes(demand) if reads_freezes(nodes, node, source) => {
                    demands.push(demand.clone())
                }
                PixelUse::ForHeadMovement(_) => {
                    finders.entry(index).or_insert((node, false));
                }
                PixelUse::AtFixations(also) => {
                    let (index, finder) = finder_of_fixations(nodes, node)?;
                    finders.insert(index, (finder, true));
                    demands.extend(also.clone());
                }
                PixelUse::AroundFreezes(_) | PixelUse::Detail | PixelUse::Any | PixelUse::Packets => {
                    return None;
                }
            }
        }
    }
    for (finder, are_middles_read) in finders.into_values() {
        let fixations = fixations_of(found, finder)?;
        demands.extend(are_middles_read.then(|| foresight::middles(fixations)));
    }
    if demands.is_empty() {
        return None;
    }
    demands.push(Arc::new(move |_: &Foreseen| is_watching()));
    Some(Arc::new(move |frame| demands.iter().any(|demand| demand(frame))))
}

/// The node that first made the events which `reader` reads, if they have only been labelled since.
fn finder_of_fixations<'a>(nodes: &[(usize, &'a Node)], reader: &Node) -> Option<(usize, &'a Node)> {
    let (_, events) = reader.links().find(|(_, input)| input.kind == Kind::Events)?;
    let &(index, node) = nodes.iter().find(|(index, _)| *index == events.node)?;
    if ["label", "areas"].contains(&node.operator) {
        finder_of_fixations(nodes, node)
    } else {
        Some((index, node))
    }
}

/// The fixations that `finder` will find, if they follow from a gaze file alone.
fn fixations_of(found: &BTreeMap<usize, Found>, finder: &Node) -> Option<Iter<Event>> {
    let PixelUse::ForHeadMovement(find) = &finder.op.declaration.pixels else { return None };
    let (_, gaze) = finder.links().next()?;
    Some(find(foresight::gaze_on_a_screen(found.get(&gaze.node)?)?))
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
