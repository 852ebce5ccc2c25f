//! Runs nodes as tasks joined by bounded edges. It knows no operator by name.

mod edges;
mod node;
mod operator;
mod pace;
mod stop;
mod summary;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use tokio::task::JoinSet;

use edges::{Edges, Ends};
use node::Node;
pub use operator::{Behaviour, Flow, Operator, Output, Source};
use pace::Pace;
pub use stop::Stop;
pub use summary::Summary;

use crate::error::Error;

/// One output of one node, by position.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stream {
    pub node: usize,
    pub port: usize,
}

/// A node that is ready to run.
pub struct Task {
    pub name: String,
    pub behaviour: Behaviour,
    /// What each input port reads; `None` for a port left unconnected.
    pub inputs: Vec<Option<Stream>>,
    /// Whether the summary lists it.
    pub listed: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Paces sources at this multiple of real time. With `None` they run as fast as they can.
    pub speed: Option<f64>,
    /// An edge is full when it holds this many messages...
    pub queue_messages: usize,
    /// ...or this many bytes.
    pub queue_bytes: usize,
    /// How far a full edge may grow to end a deadlock.
    pub growth_bytes: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { speed: None, queue_messages: 512, queue_bytes: 16 << 20, growth_bytes: 2 << 30 }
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
            let name = format!("`{}` → `{}`", tasks[from.node].name, task.name);
            ends.push(Ends { from, to, input, name });
        }
    }
    let edges = Arc::new(Edges::new(ends, tasks.len(), options));
    let pace = Pace::start(options.speed);
    let mut summary = Summary::new(&tasks);

    let mut running = JoinSet::new();
    let mut nodes = std::collections::HashMap::new();
    for (index, task) in tasks.into_iter().enumerate() {
        let blocks = task.behaviour.blocks();
        let work = Node::new(index, edges.clone(), stop.clone()).run(task.behaviour, pace);
        let handle = if blocks {
            let runtime = tokio::runtime::Handle::current();
            running.spawn_blocking(move || runtime.block_on(work))
        } else {
            running.spawn(work)
        };
        nodes.insert(handle.id(), index);
    }
    while let Some(ended) = running.join_next_with_id().await {
        let (id, (counts, result)) = ended.unwrap_or_else(|panic| {
            let bug = Error::failed(format!("this is a bug in scanpath: {panic}"));
            (panic.id(), (Default::default(), Err(bug)))
        });
        summary.record(nodes[&id], counts, result);
    }
    summary.close(|node| edges.discarded_for(node));
    summary
}
