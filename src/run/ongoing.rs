//! Works out which nodes hear of a fixation while it still goes on.

use crate::operator::declaration::Ongoing;
use crate::operator::definition::Node;

/// The nodes that use such messages, or pass them to one that does, by their indices. `is_early` says whether a
/// node labels a fixation from its beginning.
pub fn takers(nodes: &[(usize, &Node)], is_early: impl Fn(&Node) -> bool) -> Vec<usize> {
    let mut takers = Vec::new();
    for &(index, node) in nodes.iter().rev() {
        let takes = match node.op.declaration.ongoing {
            Ongoing::Ignores => false,
            Ongoing::Passes => is_read_by(nodes, index, &takers),
            Ongoing::Uses => true,
            Ongoing::UsesIfLive => is_early(node),
        };
        takers.extend(takes.then_some(index));
    }
    takers
}

/// Whether one of the `takers` reads events of the node at `writer`.
pub fn is_read_by(nodes: &[(usize, &Node)], writer: usize, takers: &[usize]) -> bool {
    let mut inputs =
        nodes.iter().filter(|(index, _)| takers.contains(index)).flat_map(|(_, node)| node.links());
    inputs.any(|(_, input)| input.node == writer && input.kind == scanpath_engine::data::Kind::Events)
}
