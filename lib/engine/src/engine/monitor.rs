//! What a run has done so far, for whoever asks while it goes on.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::Task;
use super::edges::{Edges, Traffic};
use super::summary::Counts;
use crate::locks::lock;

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
pub(super) struct Counters {
    pub received: Counter,
    pub sent: Counter,
    pub busy_nanos: Counter,
    pub dropped: Mutex<BTreeMap<&'static str, u64>>,
    pub filtered: Mutex<BTreeMap<&'static str, u64>>,
}

impl Counters {
    /// `unread` is what was sent to the node and never reached it.
    pub fn counts(&self, unread: impl IntoIterator<Item = (&'static str, u64)>) -> Counts {
        let [received, sent, busy] =
            [&self.received, &self.sent, &self.busy_nanos].map(|count| count.0.load(Relaxed));
        let mut dropped = lock(&self.dropped).clone();
        let filtered = lock(&self.filtered).clone();
        for (what, count) in unread.into_iter().filter(|(_, count)| *count > 0) {
            *dropped.entry(what).or_default() += count;
        }
        Counts { received, sent, busy: Duration::from_nanos(busy), dropped, filtered }
    }
}

struct Watched {
    nodes: Vec<(String, usize, Arc<Counters>)>,
    edges: Arc<Edges>,
}

/// Gives live counts for the nodes that the graph names. It is empty until the run begins.
#[derive(Clone, Default)]
pub struct Monitor(Arc<OnceLock<Watched>>);

impl Monitor {
    pub(super) fn watch(&self, tasks: &[Task], counters: &[Arc<Counters>], edges: &Arc<Edges>) {
        let listed = tasks.iter().enumerate().filter(|(_, task)| task.is_listed);
        let nodes = listed.map(|(index, task)| (task.name.clone(), index, counters[index].clone())).collect();
        self.0.get_or_init(|| Watched { nodes, edges: edges.clone() });
    }

    pub fn nodes(&self) -> Vec<(String, Counts)> {
        let Some(Watched { nodes, edges }) = self.0.get() else { return Vec::new() };
        let counts = |index: usize, counters: &Counters| counters.counts(edges.unread_by(index));
        nodes.iter().map(|(name, index, counters)| (name.clone(), counts(*index, counters))).collect()
    }

    /// A stage has the name of the node that it stands before, so the edge between them is left out.
    pub fn edges(&self) -> Vec<Traffic> {
        let Some(Watched { nodes, edges }) = self.0.get() else { return Vec::new() };
        let mut traffic = edges.traffic();
        traffic.retain(|Traffic { names: [from, to], .. }| {
            from != to && nodes.iter().any(|(name, ..)| name == to)
        });
        traffic
    }
}
