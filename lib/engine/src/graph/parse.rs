//! Turns YAML into configured nodes, each checked on its own.

use std::collections::HashMap;
use std::path::{Component, PathBuf};

use super::expand::ExpandedNode;
use super::model::OpKind;
use super::ports::Ports;
use crate::config::{Data, Entry, Keys, Place, Problems, Value, nearest};

/// The operator whose stream every graph has.
const NOTICES: &str = "notices";
/// The name of the notices' stream, and the fallback if a node already has that name. The fallback cannot
/// clash, since a node's name has no spaces.
pub const NOTICE_STREAMS: [&str; 2] = [NOTICES, "all notices"];

pub struct ParsedNode<T> {
    pub name: String,
    pub place: Place,
    /// The operator's name.
    pub operator: &'static str,
    pub is_implicit: bool,
    pub reads: Vec<PathBuf>,
    /// `None` if the operator is unknown.
    pub op: Option<(Ports, T)>,
    pub links: Vec<Link>,
    /// What its key `video` names.
    pub camera: Option<Link>,
    /// Its keys as they were written, and the same without the private ones.
    pub keys: serde_json::Map<String, serde_json::Value>,
    pub public_keys: serde_json::Map<String, serde_json::Value>,
}

/// One stream that a node names.
pub struct Link {
    /// `None` if the port is unknown.
    pub port: Option<usize>,
    pub stream: String,
    pub place: Place,
}

impl<T> ParsedNode<T> {
    fn unknown(name: &str, place: &Place) -> Self {
        Self {
            name: name.into(),
            place: place.clone(),
            operator: "",
            is_implicit: false,
            reads: Vec::new(),
            op: None,
            links: Vec::new(),
            camera: None,
            keys: serde_json::Map::new(),
            public_keys: serde_json::Map::new(),
        }
    }
}

/// Parses every node. A node whose expansion failed keeps only its name.
pub fn nodes<T>(
    expanded: &[ExpandedNode],
    catalog: &[OpKind<T>],
    problems: &mut Problems,
) -> Vec<ParsedNode<T>> {
    let parse = |written: &ExpandedNode| {
        let parsed = written.is_sound.then(|| node(written, catalog, problems)).flatten();
        parsed.unwrap_or_else(|| ParsedNode::unknown(&written.entry.key, &written.entry.place))
    };
    let mut nodes: Vec<_> = expanded.iter().map(parse).collect();
    check_clashes(&nodes, problems);
    if let Some(kind) =
        catalog.iter().find(|kind| kind.name == NOTICES && kind.describe().0.inputs.is_empty())
    {
        let name = NOTICE_STREAMS[usize::from(nodes.iter().any(|node| node.name == NOTICES))];
        let place = Place::default();
        let op = Some((kind.configure)(&mut Keys::new(&[], String::new(), &place, problems)));
        nodes.push(ParsedNode {
            operator: NOTICES,
            is_implicit: true,
            op,
            ..ParsedNode::unknown(name, &place)
        });
    }
    nodes
}

fn node<T>(written: &ExpandedNode, catalog: &[OpKind<T>], problems: &mut Problems) -> Option<ParsedNode<T>> {
    let entry = &written.entry;
    let name = &written.entry.key;
    let mut keys = Keys::of(&entry.value, format!("node `{name}`"), "{ op: video }", problems)?;
    let operator = keys.required::<String>(
        "op",
        "it names the operator, as in `op: video`; or else `graph` names a graph to include",
    );
    let kind = catalog.iter().find(|kind| Some(kind.name) == operator.as_deref());
    if let (None, Some(operator), Some(value)) = (kind, operator, keys.raw("op", "")) {
        let problem = value.place.problem(format!("unknown operator `{operator}` in node `{name}`"));
        keys.problems.add(problem.help(nearest(&operator, catalog.iter().map(|kind| kind.name))));
    }
    let inputs = keys.raw("in", "");
    let mut parsed = ParsedNode::unknown(name, &entry.place);
    let Some(kind) = kind else {
        // Only the operator knows its keys, but its inputs can still be looked for.
        let streams = inputs.map(items).unwrap_or_default().into_iter().flat_map(items);
        parsed.links = streams.filter_map(|value| link(name, None, value, problems)).collect();
        return Some(parsed);
    };
    keys.private.clear();
    let (mut ports, op) = (kind.configure)(&mut keys);
    let given = entry.value.entries().unwrap_or_default().iter().filter(|key| keys.has(&key.key));
    parsed.keys = given.map(|key| (key.key.clone(), key.value.json())).collect();
    parsed.public_keys = parsed.keys.clone();
    parsed.public_keys.retain(|key, _| !keys.private.contains(key));
    parsed.reads = keys.files.drain(..).filter(|file| ports.writes.as_ref() != Some(file)).collect();
    let mut streams_in = |key: &str| {
        let mut value = keys.raw(key, "")?.clone();
        written.scope.resolve(&mut value, keys.problems).then_some(value)
    };
    // A list of streams can stand beside `in` as well as inside it.
    let lists = ports.inputs.iter().enumerate().filter(|(_, port)| port.is_list);
    let lists = Vec::from_iter(lists.filter_map(|(index, port)| Some((index, streams_in(port.name)?))));
    let camera = ports.names_a_camera.then(|| streams_in("video")).flatten();
    keys.finish();

    let mut given = match inputs {
        Some(value) => by_port(name, value, &mut ports, problems),
        None => Vec::new(),
    };
    given.extend(lists.iter().map(|(port, value)| (Some(*port), value)));
    parsed.links = links(entry, given, &mut ports, problems);
    parsed.camera = camera.and_then(|value| link(name, None, &value, problems));
    Some(ParsedNode { operator: kind.name, op: Some((ports, op)), ..parsed })
}

/// The items of a list, the values of a mapping, or else the one value.
fn items(value: &Value) -> Vec<&Value> {
    match &value.data {
        Data::List(items) => items.iter().collect(),
        Data::Map(entries) => entries.iter().map(|entry| &entry.value).collect(),
        _ => vec![value],
    }
}

/// What the `in` of the node `name` gives each port.
fn by_port<'a>(
    name: &str,
    value: &'a Value,
    ports: &mut Ports,
    problems: &mut Problems,
) -> Vec<(Option<usize>, &'a Value)> {
    let Some(last) = ports.inputs.last().cloned() else {
        problems.add(
            value.place.problem(format!("node `{name}` is a source and takes no input")).help("remove `in`"),
        );
        return Vec::new();
    };
    if ports.repeats {
        ports.inputs.resize(items(value).len().max(1), last);
        ports.inputs[0].is_optional = false;
        return (0..).map(Some).zip(items(value)).collect();
    }
    let Some(entries) = value.entries() else { return vec![(Some(0), value)] };
    let with_port = |entry: &'a Entry| {
        let port = ports.inputs.iter().position(|port| port.name == entry.key);
        if port.is_none() {
            let problem = entry.place.problem(format!("unknown input `{}` in node `{name}`", entry.key));
            problems.add(problem.help(nearest(&entry.key, ports.inputs.iter().map(|port| port.name))));
        }
        (port, &entry.value)
    };
    entries.iter().map(with_port).collect()
}

/// Each stream of a list gets a port of its own, after the others.
fn links(
    node: &Entry,
    given: Vec<(Option<usize>, &Value)>,
    ports: &mut Ports,
    problems: &mut Problems,
) -> Vec<Link> {
    let name = &node.key;
    // A misspelt port has been reported already; it need not be reported as missing too.
    if given.iter().all(|(port, _)| port.is_some()) {
        for (index, port) in ports.inputs.iter().enumerate() {
            if !port.is_optional && given.iter().all(|(other, _)| *other != Some(index)) {
                let problem = node.place.problem(format!("node `{name}` needs its input `{}`", port.name));
                problems.add(problem.help(format!("add `in: {{ {}: NODE }}`", port.name)));
            }
        }
    }
    let mut links = Vec::new();
    for (port, value) in given {
        let Some(list) = port.map(|port| ports.inputs[port].clone()).filter(|port| port.is_list) else {
            links.extend(link(name, port, value, problems));
            continue;
        };
        for item in items(value) {
            links.extend(link(name, Some(ports.inputs.len()), item, problems));
            ports.inputs.push(list.clone());
        }
    }
    links
}

fn link(node: &str, port: Option<usize>, value: &Value, problems: &mut Problems) -> Option<Link> {
    if value.text().is_none() {
        let problem = value.place.problem(format!("an input of node `{node}` must name a stream"));
        problems.add(problem.help("write `in: NODE`, or `in: { PORT: NODE, ... }` for several"));
    }
    Some(Link { port, stream: value.text()?.to_owned(), place: value.place.clone() })
}

/// Reports two nodes that write one file.
fn check_clashes<T>(nodes: &[ParsedNode<T>], problems: &mut Problems) {
    let mut owners = HashMap::new();
    for node in nodes {
        let Some(path) = node.op.as_ref().and_then(|(ports, _)| ports.writes.as_ref()) else { continue };
        let path = PathBuf::from_iter(path.components().filter(|part| *part != Component::CurDir));
        if let Some(other) = owners.insert(path.clone(), &node.name) {
            let fault = format!("nodes `{other}` and `{}` both write {}", node.name, path.display());
            problems.add(node.place.problem(fault).help("give each its own `path`"));
        }
    }
}
