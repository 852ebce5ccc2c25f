//! Works out which camera each source of gaze or sound belongs to.

use super::model::{Aliases, Node};
use super::parse::Link;
use super::ports::Carries;
use crate::config::{Place, Problems, nearest};
use crate::data::Kind;

/// `written` has each node's place, and what its key `video` names.
pub fn assign<T>(
    nodes: &mut [Node<T>],
    written: &[(Place, Option<Link>)],
    aliases: &Aliases,
    problems: &mut Problems,
) {
    for (index, (place, named)) in written.iter().enumerate() {
        if !nodes[index].ports.names_a_camera {
            continue;
        }
        let camera = named.as_ref().and_then(|link| named_camera(nodes, link, aliases, problems));
        let aligned_with = aligned_with(nodes, index);
        if named.is_none() && nodes[index].is_source_of(Kind::Gaze) {
            let candidates =
                if aligned_with.is_empty() { equal_cameras(nodes) } else { aligned_with.clone() };
            if let [first, second, ..] = &candidates[..] {
                let name = &nodes[index].name;
                let fault =
                    format!("the gaze of node `{name}` could be in the pixels of `{first}` or of `{second}`");
                problems.add(place.problem(fault).help(format!("name its camera, as with `video: {first}`")));
            }
        }
        nodes[index].camera = camera;
        nodes[index].aligned_with = aligned_with;
    }
}

fn named_camera<T>(
    nodes: &[Node<T>],
    link: &Link,
    aliases: &Aliases,
    problems: &mut Problems,
) -> Option<String> {
    let name = aliases.get(&link.stream).map_or(Some(&link.stream), Option::as_ref)?;
    let mut streams = nodes.iter().flat_map(|node| &node.outputs);
    let found = streams.find(|stream| stream.name == *name && stream.kind == Kind::Frames);
    if found.is_none() {
        let cameras = nodes.iter().filter(|node| node.is_source_of(Kind::Frames));
        let problem = link.place.problem(format!("`video` must name a camera's node, and `{name}` is none"));
        problems.add(problem.help(nearest(name, cameras.map(|node| node.name.as_str()))));
    }
    found.map(|frames| nodes[frames.source].name.clone())
}

/// The cameras whose frames are given the gaze of the node at `source`.
fn aligned_with<T>(nodes: &[Node<T>], source: usize) -> Vec<String> {
    let takes_it = |node: &&Node<T>| {
        let mut inputs = node.ports.inputs.iter().zip(&node.inputs);
        inputs.any(|(port, input)| {
            port.gives == Some(Carries::GAZE) && input.as_ref().is_some_and(|gaze| gaze.source == source)
        })
    };
    let frames = nodes.iter().filter(takes_it).filter_map(|node| node.inputs[0].as_ref());
    let mut cameras = Vec::from_iter(frames.map(|frames| nodes[frames.source].name.clone()));
    cameras.sort();
    cameras.dedup();
    cameras
}

/// The graph's cameras, unless one of them may be the recording's own video, which would then come first.
fn equal_cameras<T>(nodes: &[Node<T>]) -> Vec<String> {
    let cameras = || nodes.iter().filter(|node| node.is_source_of(Kind::Frames));
    let are_equal = cameras().all(|camera| camera.ports.has_own_input && camera.name != "video");
    cameras().filter(|_| are_equal).map(|camera| camera.name.clone()).collect()
}
