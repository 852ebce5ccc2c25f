//! Reads and checks graphs. It knows nothing about running them.

mod draw;
mod expand;
mod overrides;
mod params;
mod parse;
mod ports;
mod schema;
mod text;
mod wire;

pub use params::Param;
pub use ports::{Carries, InputPort, OutputPort, Ports, StreamType};
pub use schema::schema;
pub use text::GraphText;

use std::path::{Path, PathBuf};

use crate::config::{KeyDoc, Keys, Place, Problems, nearest};
use crate::error::{Error, Result};

/// An operator that a graph can name. `T` is a configured one.
pub struct OpKind<T> {
    pub name: &'static str,
    pub about: &'static str,
    /// Reads a node's keys. After reporting a fault it still returns something, so checking goes on.
    pub configure: fn(&mut Keys) -> (Ports, T),
}

impl<T> OpKind<T> {
    /// Its ports when no key is given, and its keys.
    pub fn describe(&self) -> (Ports, Vec<KeyDoc>) {
        let mut unheard = Problems::default();
        let mut keys = Keys::new(&[], String::new(), &Place::default(), &mut unheard);
        ((self.configure)(&mut keys).0, keys.finish())
    }
}

/// A checked graph. Each node comes after all that it reads.
pub struct Graph<T> {
    pub nodes: Vec<Node<T>>,
    pub params: Vec<Param>,
    /// Its own, and those of all that it includes.
    pub texts: Vec<GraphText>,
    /// For each node that is a graph, the stream that it stands for.
    aliases: wire::Aliases,
}

pub struct Node<T> {
    pub name: String,
    /// The operator's name.
    pub kind: &'static str,
    /// The files and folders that its keys name as inputs.
    pub reads: Vec<PathBuf>,
    pub op: T,
    /// The stream that each input port reads.
    pub inputs: Vec<Option<Stream>>,
    pub outputs: Vec<Stream>,
    /// The file that it writes, as the graph gives it.
    pub writes: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct Stream {
    /// `NODE`, or `NODE.PORT` for a further output.
    pub name: String,
    pub node: usize,
    pub port: usize,
    pub stream_type: StreamType,
}

impl<T> Graph<T> {
    /// Checks `graph` with the settings of `--set` applied. The error shows every fault.
    pub fn check(graph: &GraphText, overrides: &[String], catalog: &[OpKind<T>]) -> Result<Self> {
        let mut problems = Problems::default();
        let graph = expand::expand(graph, overrides, &mut problems).map(|expanded| {
            let expand::Expanded { nodes, aliases, params, texts } = expanded;
            let nodes = wire::connect(parse::nodes(&nodes, catalog, &mut problems), &aliases, &mut problems);
            Self { nodes, params, texts, aliases }
        });
        problems.into_result(graph)
    }

    /// Only the nodes that it takes to make `stream`, and that stream among them.
    pub fn upstream_of(self, stream: &Stream) -> (Self, Stream) {
        let mut is_needed = vec![false; self.nodes.len()];
        is_needed[stream.node] = true;
        for (index, node) in self.nodes.iter().enumerate().rev() {
            for input in node.inputs.iter().flatten() {
                is_needed[input.node] |= is_needed[index];
            }
        }
        let renumber =
            |stream: &mut Stream| stream.node = is_needed[..stream.node].iter().filter(|&&kept| kept).count();
        let mut nodes: Vec<_> =
            self.nodes.into_iter().zip(&is_needed).filter_map(|(node, kept)| kept.then_some(node)).collect();
        let mut stream = stream.clone();
        let named =
            nodes.iter_mut().flat_map(|node| node.inputs.iter_mut().flatten().chain(&mut node.outputs));
        named.chain([&mut stream]).for_each(renumber);
        (Self { nodes, ..self }, stream)
    }

    /// The files that it was read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.texts.iter().filter_map(|text| text.path.as_deref())
    }

    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.nodes.iter().flat_map(|node| &node.outputs)
    }

    pub fn stream(&self, name: &str) -> Result<&Stream> {
        let name = self.aliases.get(name).and_then(Option::as_deref).unwrap_or(name);
        self.streams().find(|stream| stream.name == name).ok_or_else(|| {
            let help = nearest(name, self.streams().map(|stream| stream.name.as_str()));
            Error::input(format!("the graph has no stream `{name}`; {help}"))
        })
    }
}
