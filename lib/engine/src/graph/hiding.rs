//! What a graph takes out of its streams. Whatever serves pixels, words or sound asks here.

use super::model::{Graph, Node, Stream};
use super::ports::Carries;
use crate::data::Kind;

impl<T> Node<T> {
    fn redacts(&self) -> bool {
        self.ports.inputs.iter().any(|port| port.gives == Some(Carries::Redacted))
    }

    fn crops(&self) -> bool {
        self.ports.inputs.iter().any(|port| port.crops)
    }
}

impl<T> Graph<T> {
    /// The nodes that `stream` has come through by their first inputs, its own first.
    pub fn passed(&self, stream: &Stream) -> Vec<usize> {
        let before = |&node: &usize| self.nodes[node].links().next().map(|(_, from)| from.node);
        std::iter::successors(Some(stream.node), before).collect()
    }

    /// Whether `stream` has come through a node that crops.
    pub fn is_cropped(&self, stream: &Stream) -> bool {
        self.passed(stream).into_iter().any(|node| self.nodes[node].crops())
    }

    /// A stream that hides a part of the same camera's picture, which `stream` still shows.
    pub fn hiding_more(&self, stream: &Stream) -> Option<&Stream> {
        let passed = self.passed(stream);
        let hides_more = |other: &&Stream| {
            let node = &self.nodes[other.node];
            (other.kind, other.source) == (Kind::Frames, stream.source)
                && (node.crops() || node.redacts())
                && !passed.contains(&other.node)
        };
        self.streams().filter(hides_more).last()
    }

    /// The streams that clients may get: all except the unredacted frames, windows, audio and words of a
    /// source that the graph redacts.
    pub fn streams_to_serve(&self) -> impl Iterator<Item = &Stream> {
        let links = self.nodes.iter().filter(|node| node.redacts()).flat_map(Node::links);
        let private = Vec::from_iter(links.map(|(_, stream)| stream.source));
        self.streams().filter(move |stream| {
            !matches!(stream.kind, Kind::Frames | Kind::Windows | Kind::Audio | Kind::Words)
                || stream.carries.contains(&Carries::Redacted)
                || !private.contains(&stream.source)
        })
    }

    pub fn redacts(&self) -> bool {
        self.nodes.iter().any(Node::redacts)
    }
}
