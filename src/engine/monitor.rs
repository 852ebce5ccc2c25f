//! What a run has done so far, for whoever asks while it goes on.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::Task;
use super::edges::Edges;
use super::summary::Counts;
use crate::sync::lock;

/// One node's counts.
#[derive(Clone, Default)]
pub(super) struct Tally(Arc<Mutex<Counts>>);

impl Tally {
    pub fn counts(&self) -> MutexGuard<'_, Counts> {
        lock(&self.0)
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
    nodes: Vec<(String, Tally)>,
    edges: Arc<Edges>,
}

/// It shows the nodes that the graph names, and nothing until the run begins.
#[derive(Clone, Default)]
pub struct Monitor(Arc<OnceLock<Watched>>);

impl Monitor {
    pub(super) fn watch(&self, tasks: &[Task], tallies: &[Tally], edges: &Arc<Edges>) {
        let listed = tasks.iter().zip(tallies).filter(|(task, _)| task.listed);
        let nodes = listed.map(|(task, tally)| (task.name.clone(), tally.clone())).collect();
        self.0.get_or_init(|| Watched { nodes, edges: edges.clone() });
    }

    pub fn nodes(&self) -> Vec<(String, Counts)> {
        let nodes = self.0.get().into_iter().flat_map(|watched| &watched.nodes);
        nodes.map(|(name, tally)| (name.clone(), tally.counts().clone())).collect()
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
