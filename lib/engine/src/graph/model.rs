//! A checked graph, as plain data.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::params::Param;
use super::ports::{Carries, Ports, added_fields};
use super::text::GraphText;
use crate::config::{KeyDoc, Keys, Place, Problems, nearest};
use crate::data::Kind;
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
        let mut ignored_problems = Problems::default();
        let mut keys = Keys::new(&[], String::new(), &Place::default(), &mut ignored_problems);
        ((self.configure)(&mut keys).0, keys.finish())
    }
}

/// The stream that each node that is a graph stands for. It is `None` after a fault that has been reported.
pub type Aliases = BTreeMap<String, Option<String>>;

/// Each node comes after all that it reads.
pub struct Graph<T> {
    pub nodes: Vec<Node<T>>,
    pub params: Vec<Param>,
    /// The graph's own text, and those of all graphs that it includes.
    pub texts: Vec<GraphText>,
    /// What it was checked with, as for `--set`.
    pub settings: Vec<String>,
    pub(super) aliases: Aliases,
    /// Each node's keys but the private ones, by its name.
    pub(super) stored: serde_json::Map<String, serde_json::Value>,
}

pub struct Node<T> {
    pub name: String,
    /// The operator's name.
    pub operator: &'static str,
    /// Whether it is the source of the notices, which a graph has without naming it.
    pub is_implicit: bool,
    /// The files and folders that its keys name as inputs.
    pub reads: Vec<PathBuf>,
    /// Its keys as they were written, with the parameters filled in.
    pub keys: serde_json::Map<String, serde_json::Value>,
    pub op: T,
    /// Its ports, with one input port for each entry of `inputs`.
    pub ports: Ports,
    /// The stream that each input reads.
    pub inputs: Vec<Option<Stream>>,
    pub outputs: Vec<Stream>,
    /// For a source: the camera that its key `video` names.
    pub camera: Option<String>,
    /// For a source of gaze: the cameras whose frames it is given to.
    pub aligned_with: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Stream {
    /// `NODE`, or `NODE.PORT` for a further output.
    pub name: String,
    pub node: usize,
    pub port: usize,
    pub kind: Kind,
    pub carries: Vec<Carries>,
    /// The source that its first inputs lead back to. For frames, that is their camera.
    pub source: usize,
}

impl Stream {
    /// The JSON fields that all of its messages have.
    pub fn columns(&self) -> impl Iterator<Item = &'static str> {
        self.kind.columns().iter().copied().chain(added_fields(self.kind, &self.carries))
    }
}

impl From<&Stream> for crate::engine::Outlet {
    fn from(stream: &Stream) -> Self {
        Self { node: stream.node, port: stream.port }
    }
}

impl<T> Node<T> {
    pub fn is_source_of(&self, kind: Kind) -> bool {
        self.inputs.is_empty() && self.outputs.first().is_some_and(|output| output.kind == kind)
    }

    /// The streams that it reads, each with the name of its input.
    pub fn links(&self) -> impl Iterator<Item = (&'static str, &Stream)> {
        self.ports
            .inputs
            .iter()
            .zip(&self.inputs)
            .filter_map(|(port, input)| Some((port.name, input.as_ref()?)))
    }
}

impl<T> Graph<T> {
    /// For each node, whether it is needed to produce `stream`.
    pub fn needed_for(&self, stream: &Stream) -> Vec<bool> {
        let mut is_needed = vec![false; self.nodes.len()];
        is_needed[stream.node] = true;
        for (index, node) in self.nodes.iter().enumerate().rev() {
            node.links().for_each(|(_, input)| is_needed[input.node] |= is_needed[index]);
        }
        is_needed
    }

    /// The files that it was read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.texts.iter().filter_map(|text| text.path.as_deref())
    }

    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.nodes.iter().flat_map(|node| &node.outputs)
    }

    /// The checked graph, for storing with its results: every node with all keys that were set, except those
    /// that may hold names or paths. It is JSON, which is also YAML.
    pub fn stored(&self) -> String {
        serde_json::json!({ "version": self::VERSION, "nodes": self.stored }).to_string()
    }

    /// Puts `node`, whose one output is of the kind of its first input, before the first input of the node at
    /// `reader`. It takes that place, so every later node moves by one.
    pub fn insert_before(&mut self, reader: usize, mut node: Node<T>) {
        for other in &mut self.nodes {
            for stream in other.inputs.iter_mut().flatten().chain(&mut other.outputs) {
                stream.node += usize::from(stream.node >= reader);
                stream.source += usize::from(stream.source >= reader);
            }
        }
        let Some(input) = &mut self.nodes[reader].inputs[0] else { return };
        let output = Stream { name: node.name.clone(), node: reader, port: 0, ..input.clone() };
        node.inputs[0] = Some(std::mem::replace(input, output.clone()));
        node.outputs = vec![output];
        self.nodes.insert(reader, node);
    }

    pub fn stream(&self, name: &str) -> Result<&Stream> {
        let name = self.aliases.get(name).and_then(Option::as_deref).unwrap_or(name);
        self.streams().find(|stream| stream.name == name).ok_or_else(|| {
            let help = nearest(name, self.streams().map(|stream| stream.name.as_str()));
            Error::input(format!("the graph has no stream `{name}`; {help}"))
        })
    }
}

pub(super) const VERSION: u32 = 1;
