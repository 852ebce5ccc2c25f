//! Lets redaction hear what is said around an excerpt, and keeps that from every other node.
//!
//! A name can begin before the excerpt, lie in a cue that the excerpt cuts, or be known only by a word
//! outside it. So the nodes that lead to a redaction's words run over more than the excerpt, and all their
//! other readers get their streams through a task that cuts them to it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use scanpath_engine::data::{Kind, Message, Time};
use scanpath_engine::engine::{Behaviour, Outlet, Output, Processor, Task};
use scanpath_engine::error::Result;
use scanpath_engine::graph::{Carries, Stream};
use scanpath_io::recording::Origin;

use crate::operator::definition::Node;
use crate::run::sources::Found;

/// How much more sound is read at each end: the longest stretch that Whisper hears at once.
const MORE_SOUND: Duration = Duration::from_secs(30);
/// Words cost little, so all earlier ones are read. Later ones have a limit, since a source may have no end.
const MORE_WORDS: Duration = Duration::from_secs(3600);

/// The nodes that run over more than the excerpt. The default is for a whole run, and changes nothing.
#[derive(Default)]
pub struct Excerpt {
    /// The nodes that may emit something outside the excerpt, each with the excerpt's span.
    wider: BTreeMap<usize, Range<Time>>,
    /// Each node that reads all of such a stream, with that stream's node and port.
    uncut: BTreeSet<(usize, usize, usize)>,
}

fn is_speech(stream: &Stream) -> bool {
    matches!(stream.kind, Kind::Words | Kind::Audio)
}

fn reads_only_speech(node: &Node) -> bool {
    node.ports.writes.is_none() && node.links().all(|(_, stream)| is_speech(stream))
}

fn redacts_speech(node: &Node) -> bool {
    reads_only_speech(node) && node.ports.inputs.iter().any(|port| port.gives == Some(Carries::Redacted))
}

/// The nodes that could run over more than the excerpt: stored speech, and whatever is made of only that.
fn able_to_widen(nodes: &[(usize, &Node)], found: &BTreeMap<usize, Found>) -> BTreeSet<usize> {
    let mut able = BTreeSet::new();
    for (index, node) in nodes {
        let is_able = match found.get(index) {
            Some(source) => {
                let is_stored = !source.is_live && !matches!(source.stream.origin, Origin::Pushed);
                is_stored && node.outputs.iter().all(is_speech)
            }
            None => reads_only_speech(node) && node.links().all(|(_, stream)| able.contains(&stream.node)),
        };
        if is_able {
            able.insert(*index);
        }
    }
    able
}

impl Excerpt {
    /// Widens the spans of those sources in `found` that a redaction's words come from.
    pub fn widen(nodes: &[(usize, &Node)], found: &mut BTreeMap<usize, Found>) -> Self {
        let mut excerpt = Self::default();
        let able = able_to_widen(nodes, found);
        // All sources of speech have the same span.
        let span = able.iter().find_map(|index| Some(found.get(index)?.span.clone()));
        let Some(span) = span.filter(|span| *span != (Time::MIN..Time::MAX)) else {
            return excerpt;
        };
        let mut wanted = BTreeSet::new();
        for &(index, node) in nodes.iter().rev() {
            for (_, stream) in node.links().filter(|(_, stream)| able.contains(&stream.node)) {
                if wanted.contains(&index) || (stream.kind == Kind::Words && redacts_speech(node)) {
                    wanted.insert(stream.node);
                    excerpt.uncut.insert((index, stream.node, stream.port));
                    excerpt.wider.insert(index, span.clone());
                    excerpt.wider.insert(stream.node, span.clone());
                }
            }
            if let Some(source) = found.get_mut(&index).filter(|_| wanted.contains(&index)) {
                source.span = match node.is_source_of(Kind::Audio) {
                    true => span.start - MORE_SOUND..span.end + MORE_SOUND,
                    false => Time::MIN..span.end + MORE_WORDS,
                };
            }
        }
        excerpt
    }

    /// Puts a task that cuts before every other reader. The first `node_count` of `tasks` are the graph's.
    pub fn cut(&self, node_count: usize, tasks: &mut Vec<Task>) {
        for (index, span) in &self.wider {
            tasks[*index].excerpt = Some(span.clone());
        }
        let mut cutters = BTreeMap::new();
        for (reader, owner) in owners(node_count, tasks).into_iter().enumerate() {
            for input in 0..tasks[reader].inputs.len() {
                let Some(from) = tasks[reader].inputs[input] else { continue };
                let Some(span) = self.wider.get(&from.node) else { continue };
                if self.uncut.contains(&(owner, from.node, from.port)) {
                    continue;
                }
                let cutter = cutters.entry((from.node, from.port)).or_insert_with(|| {
                    let name = tasks[from.node].name.clone();
                    tasks.push(Task::new(name, Behaviour::task(Cut(span.clone())), [from]));
                    Outlet { node: tasks.len() - 1, port: 0 }
                });
                tasks[reader].inputs[input] = Some(*cutter);
            }
        }
    }
}

/// For each task, the node that it is a stage of, or else itself.
fn owners(node_count: usize, tasks: &[Task]) -> Vec<usize> {
    let mut owners = Vec::from_iter(0..tasks.len());
    for node in 0..node_count {
        let mut readers = vec![node];
        while let Some(reader) = readers.pop() {
            for stage in tasks[reader].inputs.iter().flatten().filter(|from| from.node >= node_count) {
                owners[stage.node] = node;
                readers.push(stage.node);
            }
        }
    }
    owners
}

/// Passes on what lies in its span.
struct Cut(Range<Time>);

impl Processor for Cut {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        if let Some(part) = message.within(&self.0) {
            out.emit(part);
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        out.advance(bound.min(self.0.end));
        Ok(())
    }
}
