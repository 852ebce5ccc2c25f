//! Works out how much of a node's pixels the rest of a graph will look at.

use scanpath_engine::data::Kind;

use crate::operator::declaration::PixelUse;
use crate::operator::definition::Node;

/// Whether one of the `nodes` that run reads every frame of the camera at `source`.
pub fn is_every_frame_read(nodes: &[(usize, &Node)], source: usize) -> bool {
    is_passed_to(nodes, source, Kind::Frames, &[PixelUse::EveryFrame, PixelUse::Packets])
}

/// Whether the messages of this `kind` that the node at `writer` gives reach a node with one of these `uses`.
fn is_passed_to(nodes: &[(usize, &Node)], writer: usize, kind: Kind, uses: &[PixelUse]) -> bool {
    let mut have_them = vec![writer];
    for &(index, node) in nodes {
        if node.links().any(|(_, input)| input.kind == kind && have_them.contains(&input.node)) {
            if uses.contains(&node.op.declaration.pixels) {
                return true;
            }
            have_them.push(index);
        }
    }
    false
}

/// Whether the windows of the node at `writer` are read, and only at their own `size`.
pub fn is_read_at_window_size(nodes: &[(usize, &Node)], writer: usize) -> bool {
    let readers = || nodes.iter().filter(|(_, node)| node.links().any(|(_, input)| input.node == writer));
    readers().count() > 0
        && readers().all(|(_, node)| matches!(node.op.declaration.pixels, PixelUse::AtWindowSize))
}

/// Whether the windows of the node at `writer` reach a node that needs their frames' own pixels.
pub fn is_read_in_detail(nodes: &[(usize, &Node)], writer: usize) -> bool {
    is_passed_to(nodes, writer, Kind::Windows, &[PixelUse::Detail])
}
