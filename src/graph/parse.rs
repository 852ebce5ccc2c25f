//! Turns YAML into configured nodes, each checked on its own.

use std::path::{Component, PathBuf};

use super::{OpKind, Ports};
use crate::config::{Data, Entry, Keys, Place, Problems, Value, nearest};

pub struct ParsedNode<T> {
    pub name: String,
    /// The operator's name.
    pub kind: &'static str,
    pub reads: Vec<PathBuf>,
    /// `None` if the operator is unknown.
    pub op: Option<(Ports, T)>,
    pub links: Vec<Link>,
}

/// One entry of a node's `in`.
pub struct Link {
    /// `None` if the port is unknown.
    pub port: Option<usize>,
    pub stream: String,
    pub place: Place,
}

pub fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
}

/// Of a node that is not sound, only the name is taken.
pub fn nodes<T>(
    entries: &[(Entry, bool)],
    catalog: &[OpKind<T>],
    problems: &mut Problems,
) -> Vec<ParsedNode<T>> {
    let parse = |(entry, is_sound): &(Entry, bool)| {
        let unknown = || ParsedNode {
            name: entry.key.clone(),
            kind: "",
            reads: Vec::new(),
            op: None,
            links: Vec::new(),
        };
        is_sound.then(|| node(entry, catalog, problems)).flatten().unwrap_or_else(unknown)
    };
    let nodes: Vec<_> = entries.iter().map(parse).collect();
    check_files(&nodes, entries, problems);
    nodes
}

fn node<T>(entry: &Entry, catalog: &[OpKind<T>], problems: &mut Problems) -> Option<ParsedNode<T>> {
    let name = entry.key.clone();
    let mut keys = Keys::of(&entry.value, format!("node `{name}`"), "{ op: video }", problems)?;
    let written = keys.required::<String>(
        "op",
        "it names the operator, as in `op: video`; or else `graph` names a graph to include",
    );
    let kind = catalog.iter().find(|kind| Some(kind.name) == written.as_deref());
    if let (None, Some(written), Some(value)) = (kind, written, keys.raw("op", "")) {
        let problem = value.place.problem(format!("unknown operator `{written}` in node `{name}`"));
        keys.problems.add(problem.help(nearest(&written, catalog.iter().map(|kind| kind.name))));
    }
    let inputs = keys.raw("in", "");
    let mut op = kind.map(|kind| (kind.configure)(&mut keys));
    let mut reads = std::mem::take(&mut keys.files);
    reads.retain(|file| op.as_ref().is_some_and(|(ports, _)| ports.writes.as_ref() != Some(file)));
    // Only the operator knows its keys.
    if op.is_some() {
        keys.finish();
    }
    if let Some((ports, _)) = op.as_mut().filter(|(ports, _)| ports.repeats) {
        ports.inputs.resize(inputs.map_or(1, |inputs| listed(inputs).len().max(1)), ports.inputs[0].clone());
    }
    let links = links(entry, inputs, op.as_ref().map(|(ports, _)| ports), problems);
    Some(ParsedNode { name, kind: kind.map_or("", |kind| kind.name), reads, op, links })
}

/// The items of a list, the values of a mapping, or else the one value.
fn listed(value: &Value) -> Vec<&Value> {
    match &value.data {
        Data::List(items) => items.iter().collect(),
        Data::Map(entries) => entries.iter().map(|entry| &entry.value).collect(),
        _ => vec![value],
    }
}

fn links(node: &Entry, inputs: Option<&Value>, ports: Option<&Ports>, problems: &mut Problems) -> Vec<Link> {
    let name = &node.key;
    let known = ports.map_or(&[][..], |ports| &ports.inputs);
    let written: Vec<(Option<usize>, &Value)> = match inputs {
        None => Vec::new(),
        Some(value) if ports.is_some() && known.is_empty() => {
            problems.add(
                value
                    .place
                    .problem(format!("node `{name}` is a source and takes no input"))
                    .help("remove `in`"),
            );
            Vec::new()
        }
        Some(value) if ports.is_some_and(|ports| ports.repeats) => {
            (0..).map(Some).zip(listed(value)).collect()
        }
        Some(Value { data: Data::Map(entries), .. }) => {
            let port_of = |entry: &Entry| known.iter().position(|port| port.name == entry.key);
            for entry in entries.iter().filter(|entry| ports.is_some() && port_of(entry).is_none()) {
                let problem = entry.place.problem(format!("unknown input `{}` in node `{name}`", entry.key));
                problems.add(problem.help(nearest(&entry.key, known.iter().map(|port| port.name))));
            }
            entries.iter().map(|entry| (port_of(entry), &entry.value)).collect()
        }
        Some(value) => vec![(ports.map(|_| 0), value)],
    };
    // A misspelt port has been reported already; it need not be reported as missing too.
    if written.iter().all(|(port, _)| port.is_some()) {
        for (index, port) in known.iter().enumerate() {
            if !port.optional && written.iter().all(|(given, _)| *given != Some(index)) {
                let problem = node.place.problem(format!("node `{name}` needs its input `{}`", port.name));
                problems.add(problem.help(format!("add `in: {{ {}: NODE }}`", port.name)));
            }
        }
    }
    let link = |(port, value): (Option<usize>, &Value)| {
        if value.text().is_none() {
            let problem = value.place.problem(format!("an input of node `{name}` must name a stream"));
            problems.add(problem.help("write `in: NODE`, or `in: { PORT: NODE, ... }` for several"));
        }
        Some(Link { port, stream: value.text()?.to_owned(), place: value.place.clone() })
    };
    written.into_iter().filter_map(link).collect()
}

fn check_files<T>(nodes: &[ParsedNode<T>], entries: &[(Entry, bool)], problems: &mut Problems) {
    let mut writers = std::collections::HashMap::new();
    for (node, (entry, _)) in nodes.iter().zip(entries) {
        let Some(path) = node.op.as_ref().and_then(|(ports, _)| ports.writes.as_ref()) else { continue };
        let parts: Vec<_> = path.components().filter(|part| *part != Component::CurDir).collect();
        if let Some(other) = writers.insert(parts, &node.name) {
            let problem = entry.place.problem(format!(
                "nodes `{other}` and `{}` both write {}",
                node.name,
                path.display()
            ));
            problems.add(problem.help("give each its own `path`"));
        }
    }
}
