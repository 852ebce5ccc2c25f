//! Which pictures, sound and files of a graph may reach a client. What it crops or redacts may not.

use std::path::Path;

use scanpath_engine::data::Kind;
use scanpath_engine::graph::{Carries, Stream};
use tonic::Status;

use crate::operator::definition::{Graph, Node};

/// Whether `node` writes the file `name` into the run's own folder.
pub fn writes(node: &Node, name: &str) -> bool {
    node.ports.writes.as_deref() == Some(Path::new(name))
}

/// Refuses a stream unless it is of frames that have been through all that hides parts of their camera's.
pub fn check_may_be_shown(graph: &Graph, stream: &Stream) -> Result<(), Status> {
    if stream.kind != Kind::Frames {
        return Err(Status::invalid_argument(format!(
            "`jpeg` is for frames, and `{}` has {}",
            stream.name, stream.kind
        )));
    }
    graph.hiding_more(stream).map_or(Ok(()), |hidden| {
        Err(Status::permission_denied(format!(
            "`{}` shows what the node `{}` takes out; ask for the pixels of that stream, or of a later one",
            stream.name, hidden.name
        )))
    })
}

/// For each camera, the frames that carry most of what the viewer draws. A camera with gaze comes first.
pub fn shown_streams(graph: &Graph) -> Vec<&Stream> {
    let worth =
        |stream: &&Stream| [Carries::Map, Carries::GAZE].map(|wanted| stream.carries.contains(&wanted));
    // Of two crops side by side, each shows what the other takes out, and the graph has seen both.
    let may_be_shown = |stream: &&Stream| graph.hiding_more(stream).is_none() || graph.is_cropped(stream);
    let best = |camera: usize| {
        let own =
            graph.streams_to_serve().filter(|stream| (stream.kind, stream.source) == (Kind::Frames, camera));
        own.filter(may_be_shown).max_by_key(|stream| (graph.hiding_more(stream).is_none(), worth(stream)))
    };
    let mut shown = Vec::from_iter((0..graph.nodes.len()).filter_map(best));
    shown.sort_by_key(|stream| std::cmp::Reverse(worth(stream)));
    shown
}

/// For each microphone, its last stream. Where words are redacted, sound that is not would give them away.
pub fn heard_streams(graph: &Graph) -> Vec<&Stream> {
    let is_redacted = |stream: &Stream| stream.carries.contains(&Carries::Redacted);
    let hides_speech =
        graph.streams().any(|stream| matches!(stream.kind, Kind::Words | Kind::Audio) && is_redacted(stream));
    let last = |microphone: usize| {
        let own = graph
            .streams_to_serve()
            .filter(|stream| (stream.kind, stream.source) == (Kind::Audio, microphone));
        own.filter(|stream| !hides_speech || is_redacted(stream)).last()
    };
    (0..graph.nodes.len()).filter_map(last).collect()
}

/// The files that the graph writes, but for those that hold what it elsewhere crops or redacts.
pub fn files_to_serve(graph: &Graph) -> impl Iterator<Item = &Path> {
    let is_harmless = |(_, stream): (&str, &Stream)| {
        graph.streams_to_serve().any(|served| served.name == stream.name)
            && (!matches!(stream.kind, Kind::Frames | Kind::Windows) || graph.hiding_more(stream).is_none())
    };
    graph
        .nodes
        .iter()
        .filter(move |node| node.links().all(is_harmless))
        .filter_map(|node| node.ports.writes.as_deref())
}
