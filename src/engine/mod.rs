//! Runs nodes as tasks joined by bounded edges. It knows no operator by name.

mod edges;
mod monitor;
mod node;
mod operator;
mod pace;
mod stop;
mod summary;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use tokio::task::JoinSet;

use edges::{Edges, Ends};
pub use monitor::Monitor;
use monitor::Tally;
use node::Node;
pub use operator::{Behaviour, Flow, Operator, Output, Source};
pub use pace::Pace;
pub use stop::Stop;
pub use summary::Summary;

use crate::data::Time;
use crate::error::Error;

/// One output of one node, by position.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stream {
    pub node: usize,
    pub port: usize,
}

/// What the summary and the witness call a message that a slow node never got.
pub const SHED: &str = "messages that it was too slow for";

/// A node that is ready to run.
pub struct Task {
    pub name: String,
    pub behaviour: Behaviour,
    /// What each input port reads; `None` for a port left unconnected.
    pub inputs: Vec<Option<Stream>>,
    /// Whether the summary lists it.
    pub listed: bool,
    /// Whether only the newest message waits for it, instead of all that its edges hold.
    pub sheds: bool,
}

impl Task {
    /// A task that the graph does not name, and the summary does not list.
    pub fn hidden(name: String, behaviour: Behaviour, inputs: impl IntoIterator<Item = Stream>) -> Self {
        Self { name, behaviour, inputs: inputs.into_iter().map(Some).collect(), listed: false, sheds: false }
    }
}

/// Hears of every drop: the node, the time that it had reached, how many, and what they were.
pub type Witness = Arc<dyn Fn(&str, Time, u64, &str) + Send + Sync>;

#[derive(Clone)]
pub struct Options {
    pub pace: Pace,
    pub monitor: Monitor,
    /// What sources send before this is passed over, and they end with it.
    pub span: Range<Time>,
    /// An edge is full when it holds this many messages...
    pub queue_messages: usize,
    /// ...or this many bytes.
    pub queue_bytes: usize,
    /// How far a full edge may grow to end a deadlock.
    pub growth_bytes: usize,
    pub witness: Option<Witness>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            pace: Pace::default(),
            monitor: Monitor::default(),
            span: Time::MIN..Time::MAX,
            queue_messages: 512,
            queue_bytes: 16 << 20,
            growth_bytes: 2 << 30,
            witness: None,
        }
    }
}

impl Options {
    /// A live source cannot wait, so its edges have room for the time that a join waits.
    pub fn live() -> Self {
        Self { queue_messages: 200_000, queue_bytes: 256 << 20, ..Self::default() }
    }
}

/// Runs `tasks`, which must form no cycle, until every one has ended.
///
/// A node that fails stops the sources. The others finish what is under way and close their outputs.
pub async fn run(tasks: Vec<Task>, options: Options, stop: Stop) -> Summary {
    let mut ends = Vec::new();
    for (to, task) in tasks.iter().enumerate() {
        for (input, from) in task.inputs.iter().enumerate() {
            let Some(from) = *from else { continue };
            let names = [tasks[from.node].name.clone(), task.name.clone()];
            ends.push(Ends { from, to, input, names, sheds: task.sheds });
        }
    }
    let edges = Arc::new(Edges::new(ends, tasks.len(), &options));
    let tallies: Vec<Arc<Tally>> = tasks.iter().map(|_| Arc::default()).collect();
    options.monitor.watch(&tasks, &tallies, &edges);
    options.pace.begin();
    let mut summary = Summary::new(&tasks);

    let mut running = JoinSet::new();
    let mut nodes = std::collections::HashMap::new();
    for (index, task) in tasks.into_iter().enumerate() {
        let blocks = task.behaviour.blocks();
        let work =
            Node::new(index, task.name, tallies[index].clone(), edges.clone(), stop.clone(), options.clone())
                .run(task.behaviour);
        let handle = if blocks {
            let runtime = tokio::runtime::Handle::current();
            running.spawn_blocking(move || runtime.block_on(work))
        } else {
            running.spawn(work)
        };
        nodes.insert(handle.id(), index);
    }
    while let Some(ended) = running.join_next_with_id().await {
        let (id, result) = ended.unwrap_or_else(|panic| {
            let bug = Error::failed(format!("this is a bug in scanpath: {panic}"));
            (panic.id(), Err(bug))
        });
        summary.record(nodes[&id], tallies[nodes[&id]].counts(), result);
    }
    summary.was_stopped = stop.is_requested();
    summary.close(|node| edges.unread_by(node));
    summary
}
