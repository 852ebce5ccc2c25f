//! What a run has done so far, for whoever asks while it goes on.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::Task;
use super::edges::Edges;
use super::summary::Counts;
use crate::sync::lock;

/// A count that one node adds to, so that it needs no lock.
#[derive(Default)]
pub(super) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, more: u64) {
        self.0.store(self.0.load(Relaxed) + more, Relaxed);
    }
}

/// One node's counts.
#[derive(Default)]
pub(super) struct Tally {
    pub received: Counter,
    pub sent: Counter,
    pub busy_nanos: Counter,
    pub dropped: Mutex<BTreeMap<&'static str, u64>>,
}

impl Tally {
    pub fn counts(&self) -> Counts {
        let [received, sent, busy] =
            [&self.received, &self.sent, &self.busy_nanos].map(|count| count.0.load(Relaxed));
        Counts { received, sent, busy: Duration::from_nanos(busy), dropped: lock(&self.dropped).clone() }
    }
}

#[derive(Default)]
pub struct Traffic {
    pub names: [String; 2],
    pub passed: u64,
    pub queued: u64,
    pub dropped: u64,
}

struct Watched {
    nodes: Vec<(String, Arc<Tally>)>,
    edges: Arc<Edges>,
}

/// It shows the nodes that the graph names, and nothing until the run begins.
#[derive(Clone, Default)]
pub struct Monitor(Arc<OnceLock<Watched>>);

impl Monitor {
    pub(super) fn watch(&self, tasks: &[Task], tallies: &[Arc<Tally>], edges: &Arc<Edges>) {
        let listed = tasks.iter().zip(tallies).filter(|(task, _)| task.listed);
        let nodes = listed.map(|(task, tally)| (task.name.clone(), tally.clone())).collect();
        self.0.get_or_init(|| Watched { nodes, edges: edges.clone() });
    }

    pub fn nodes(&self) -> Vec<(String, Counts)> {
        let nodes = self.0.get().into_iter().flat_map(|watched| &watched.nodes);
        nodes.map(|(name, tally)| (name.clone(), tally.counts())).collect()
    }

    /// A stage has the name of the node that it stands before, so the edge from one to the other is left out.
    pub fn edges(&self) -> Vec<Traffic> {
        let Some(Watched { nodes, edges }) = self.0.get() else { return Vec::new() };
        let mut traffic = edges.traffic();
        traffic.retain(|Traffic { names: [from, to], .. }| {
            from != to && nodes.iter().any(|(name, _)| name == to)
        });
        traffic
    }
}
