//! Reads and checks graphs. It knows nothing about running them.

mod overrides;
mod parse;
mod ports;
mod text;
mod wire;

pub use ports::{Carries, InputPort, OutputPort, Ports, StreamType};
pub use text::GraphText;

use crate::config::{Keys, Problems, Value, nearest};
use crate::error::{Error, Result};

/// An operator that a graph can name. `T` is a configured one.
pub struct OpKind<T> {
    pub name: &'static str,
    pub about: &'static str,
    /// Reads a node's keys. After reporting a fault it still returns something, so checking goes on.
    pub configure: fn(&mut Keys) -> (Ports, T),
}

/// A checked graph. Each node comes after all that it reads.
pub struct Graph<T> {
    pub nodes: Vec<Node<T>>,
}

pub struct Node<T> {
    pub name: String,
    pub op: T,
    /// The stream that each input port reads.
    pub inputs: Vec<Option<Stream>>,
    pub outputs: Vec<Stream>,
    /// The file that it writes, as the graph gives it.
    pub writes: Option<std::path::PathBuf>,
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
    /// Checks `graph` with the `NODE.KEY=VALUE` overrides applied. The error shows every fault.
    pub fn check(graph: &GraphText, overrides: &[String], catalog: &[OpKind<T>]) -> Result<Self> {
        let mut problems = Problems::default();
        let graph = Value::parse(&graph.name, &graph.text, &mut problems)
            .and_then(|root| parse::nodes(&root, overrides, catalog, &mut problems))
            .and_then(|nodes| wire::connect(nodes, &mut problems));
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
        (Self { nodes }, stream)
    }

    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.nodes.iter().flat_map(|node| &node.outputs)
    }

    pub fn stream(&self, name: &str) -> Result<&Stream> {
        self.streams().find(|stream| stream.name == name).ok_or_else(|| {
            let help = nearest(name, self.streams().map(|stream| stream.name.as_str()));
            Error::input(format!("the graph has no stream `{name}`; {help}"))
        })
    }
}
