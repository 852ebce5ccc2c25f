//! Gathers what a run's stored notices must not hold.

pub mod excerpt;
pub mod screening;

use std::path::PathBuf;

use scanpath_engine::error::Result;
use scanpath_io::formats::files::files_in;
use scanpath_io::recording::Recording;

use super::request::Request;
use crate::operator::definition::Graph;
use crate::operator::privacy::Privacy;

/// The names that `graph` takes out, and every path of the run.
pub fn privacy_of(graph: &Graph, request: &Request) -> Result<Privacy> {
    let mut names = Vec::new();
    for node in &graph.nodes {
        let listed = node.op.declaration.names.iter().map(|list| list.phrases()).collect::<Result<Vec<_>>>();
        names.extend(listed.map_err(|error| error.within(format_args!("node `{}`", node.name)))?.concat());
    }
    let mut paths = Vec::from_iter(graph.nodes.iter().flat_map(|node| node.reads.iter().cloned()));
    paths.extend(graph.files().map(PathBuf::from));
    paths.extend(request.given.iter().map(|(_, path)| path.clone()));
    if let Some(path) = &request.recording {
        paths.push(path.clone());
        // A recording that cannot be opened is reported by the run.
        paths.extend(files_in(path).unwrap_or_default());
        let recording = scanpath_engine::notices::quietly(|| Recording::open(path)).unwrap_or_default();
        paths.extend(recording.manifest.files().map(PathBuf::from));
    }
    paths.retain(|path| !path.to_string_lossy().contains("://"));
    paths.push(request.out.clone());
    Ok(Privacy::new(names, paths.iter().map(PathBuf::as_path)))
}
