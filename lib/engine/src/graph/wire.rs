//! Connects nodes: finds each stream, refuses cycles, and checks the types of ports.

use std::collections::{BTreeMap, HashMap};

use super::cameras;
use super::model::{Aliases, Node, Stream};
use super::parse::{Link, ParsedNode};
use super::ports::{Carries, InputPort, OutputPort, Ports};
use crate::config::{Place, Problems, nearest};
use crate::data::Kind;

/// A node's position in the file and one of its output ports.
type Origin = (usize, usize);

pub fn connect<T>(
    mut parsed: Vec<ParsedNode<T>>,
    aliases: &Aliases,
    problems: &mut Problems,
) -> Vec<Node<T>> {
    // The order in the file means nothing, so it must not show in the order of a run's output.
    parsed.sort_by(|a, b| a.name.cmp(&b.name));
    let origins = resolve(&parsed, aliases, problems);
    let mut sorter = Sorter { parsed: &parsed, origins: &origins, path: Vec::new(), order: Vec::new() };
    (0..parsed.len()).for_each(|node| sorter.visit(node, problems));
    let order = sorter.order;

    let mut parsed: Vec<_> = parsed.into_iter().map(Some).collect();
    let mut streams: HashMap<Origin, (Stream, bool)> = HashMap::new();
    let mut nodes = Vec::new();
    let mut written = Vec::new();
    for index in order {
        let ParsedNode { name, place, operator, is_implicit, reads, keys, op, links, camera, .. } =
            parsed[index].take().expect("each node is ordered once");
        let Some((ports, op)) = op else { continue };
        let mut inputs: Vec<Option<Stream>> = vec![None; ports.inputs.len()];
        // After a fault upstream, what the frames carry is unknown and is not complained about.
        let mut is_certain = !links.is_empty() || ports.inputs.is_empty();
        for (link, origin) in links.iter().zip(&origins[index]) {
            let (Some(port), Some((stream, is_known))) =
                (link.port, origin.and_then(|origin| streams.get(&origin)))
            else {
                is_certain = false;
                continue;
            };
            let input = &ports.inputs[port];
            is_certain &= *is_known & check_type(&name, input, link, stream, *is_known, problems);
            let mut earlier = inputs.iter().zip(&ports.inputs).filter(|(_, other)| other.name == input.name);
            if (input.is_list || ports.writes.is_some())
                && earlier.any(|(other, _)| other.as_ref().is_some_and(|other| other.name == stream.name))
            {
                let problem = link.place.problem(format!("node `{name}` is given `{}` twice", stream.name));
                problems.add(problem.help("name it once"));
            }
            inputs[port] = Some(stream.clone());
        }
        check_replacing(&name, &place, &ports, &inputs, problems);
        let first = inputs.first().and_then(Option::as_ref);
        let output = |(port, &OutputPort { name: port_name, kind }): (usize, &OutputPort)| {
            let kind = first.filter(|_| ports.keeps_kind).map_or(kind, |first| first.kind);
            let kept = first
                .filter(|first| first.kind == kind || (first.kind, kind) == (Kind::Frames, Kind::Windows));
            let mut carries = kept.map(|first| first.carries.clone()).unwrap_or_default();
            if port == 0 {
                add_given(&mut carries, &ports, &inputs);
            }
            let node = nodes.len();
            let source = first.map_or(nodes.len(), |first| first.source);
            let stream = Stream { name: stream_name(&name, port_name), node, port, kind, carries, source };
            streams.insert((index, port), (stream.clone(), is_certain));
            stream
        };
        let outputs = ports.outputs.iter().enumerate().map(output).collect();
        written.push((place, camera));
        nodes.push(Node {
            name,
            operator,
            is_implicit,
            reads,
            keys,
            op,
            ports,
            inputs,
            outputs,
            camera: None,
            aligned_with: Vec::new(),
        });
    }
    cameras::assign(&mut nodes, &written, aliases, problems);
    nodes
}

/// The ports that have a stream.
fn connected<'a>(ports: &'a Ports, inputs: &'a [Option<Stream>]) -> impl Iterator<Item = &'a InputPort> {
    ports.inputs.iter().zip(inputs).filter(|(_, stream)| stream.is_some()).map(|(port, _)| port)
}

/// Adds what a node gives its main output to what that `carries` from its first input.
fn add_given(carries: &mut Vec<Carries>, ports: &Ports, inputs: &[Option<Stream>]) {
    let given = Vec::from_iter(connected(ports, inputs).filter_map(|port| port.gives));
    let viewers = given.iter().filter(|&&given| given == Carries::GAZE).count();
    carries.retain(|&carried| carried != Carries::Viewers || viewers == 0);
    for new in given.into_iter().chain((viewers > 1).then_some(Carries::Viewers)) {
        if !carries.contains(&new) {
            carries.push(new);
        }
    }
}

/// Reports a node that would throw away something that its frames carry.
fn check_replacing(
    node: &str,
    place: &Place,
    ports: &Ports,
    inputs: &[Option<Stream>],
    problems: &mut Problems,
) {
    let Some(Some(frames)) = inputs.first() else { return };
    let mut given = connected(ports, inputs).filter(|port| port.must_be_first).filter_map(|port| port.gives);
    let Some(lost) = given.find(|given| frames.carries.contains(given)) else { return };
    let fault =
        format!("node `{node}` would replace the {} that `{}` carries", lost.describe().0, frames.name);
    let cure = match lost {
        Carries::GAZE => "for several viewers, give one `align` node `gaze: [a, b]`",
        _ => "read the frames from before they got that",
    };
    problems.add(place.problem(fault).help(format!("{cure}; or set `replace: true`")));
}

fn stream_name(node: &str, port: Option<&str>) -> String {
    port.map_or_else(|| node.to_owned(), |port| format!("{node}.{port}"))
}

/// For each link of each node, where its stream comes from.
fn resolve<T>(
    parsed: &[ParsedNode<T>],
    aliases: &Aliases,
    problems: &mut Problems,
) -> Vec<Vec<Option<Origin>>> {
    let mut streams = BTreeMap::new();
    for (index, node) in parsed.iter().enumerate() {
        match &node.op {
            Some((ports, _)) => streams.extend(
                ports
                    .outputs
                    .iter()
                    .enumerate()
                    .map(|(port, output)| (stream_name(&node.name, output.name), (index, port))),
            ),
            None => streams.extend([(node.name.clone(), (index, 0))]),
        }
    }
    let mut find = |node: &ParsedNode<T>, link: &Link| {
        let stream = aliases.get(&link.stream).map_or(Some(&link.stream), Option::as_ref)?;
        let name = &node.name;
        let preferred =
            link.port.zip(node.op.as_ref()).and_then(|(port, (ports, _))| ports.inputs[port].prefers);
        let origin = streams.get(&stream_name(stream, preferred)).or_else(|| streams.get(stream)).copied();
        if origin.is_none() && parsed.iter().any(|other| other.name == *stream) {
            problems.add(link.place.problem(format!("node `{name}` reads `{stream}`, which has no output")));
        } else if origin.is_none() && aliases.values().all(Option::is_some) {
            // Where a graph could not be included, nobody knows which streams it would have had.
            let others = streams.keys().map(String::as_str).filter(|other| other != name);
            let problem = link.place.problem(format!("unknown input stream `{stream}` in node `{name}`"));
            problems.add(problem.help(nearest(stream, others)));
        }
        origin
    };
    parsed.iter().map(|node| node.links.iter().map(|link| find(node, link)).collect()).collect()
}

struct Sorter<'a, T> {
    parsed: &'a [ParsedNode<T>],
    origins: &'a [Vec<Option<Origin>>],
    /// The stack of the depth-first search. Each node on it reads the next.
    path: Vec<usize>,
    order: Vec<usize>,
}

impl<T> Sorter<'_, T> {
    fn visit(&mut self, node: usize, problems: &mut Problems) {
        if self.order.contains(&node) {
            return;
        }
        self.path.push(node);
        for (link, origin) in self.parsed[node].links.iter().zip(&self.origins[node]) {
            let Some((from, _)) = *origin else { continue };
            if let Some(start) = self.path.iter().position(|&other| other == from) {
                let ring = self.path[start..].iter().rev().chain([&node]);
                let names: Vec<&str> = ring.map(|&node| self.parsed[node].name.as_str()).collect();
                let problem = link.place.problem(format!("the graph has a cycle: {}", names.join(" → ")));
                problems.add(problem.help("a node cannot read what is made from its own output"));
            } else {
                self.visit(from, problems);
            }
        }
        self.path.pop();
        self.order.push(node);
    }
}

/// Whether `given` suits `port`.
fn check_type(
    node: &str,
    port: &InputPort,
    link: &Link,
    given: &Stream,
    certain: bool,
    problems: &mut Problems,
) -> bool {
    let stream = &link.stream;
    if !port.accepts.contains(&given.kind) {
        let kinds: Vec<String> = port.accepts.iter().map(Kind::to_string).collect();
        let fault = format!(
            "wrong port type: node `{node}` takes {} here, but `{stream}` gives {}",
            kinds.join(" or "),
            given.kind
        );
        problems.add(link.place.problem(fault));
        return false;
    }
    if let Some(needed) =
        port.needs.filter(|needed| certain && given.kind == Kind::Frames && !given.carries.contains(needed))
    {
        let (what, cure) = needed.describe();
        let fault = format!(
            "wrong port type: node `{node}` needs frames that carry {what}, and those of `{stream}` do not"
        );
        problems.add(link.place.problem(fault).help(cure));
        return false;
    }
    if port.is_for_one_viewer && given.carries.contains(&Carries::Viewers) {
        let fault =
            format!("node `{node}` follows one viewer's gaze, and `{stream}` carries that of several");
        problems.add(link.place.problem(fault).help("give it the frames of an `align` node with one `gaze`"));
        return false;
    }
    true
}
