//! Starts the tasks of a run, and waits for all of them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;

use super::behaviour::Work;
use super::edges::{Capacity, Edges};
use super::monitor::{Counters, Monitor};
use super::node::NodeRunner;
use super::summary::{Row, Summary};
use super::task::{Task, waits_for_notices};
use super::thread::bug;
use super::{Pace, Stop};
use crate::error::Error;
use crate::notices::Notices;

/// How long a drop may wait to be summed with others of its kind.
const DROPS_EVERY: Duration = Duration::from_secs(1);

/// The handles by which a run is steered and watched. Clones share them.
#[derive(Clone, Default)]
pub struct Controls {
    pub stop: Stop,
    pub pace: Pace,
    pub monitor: Monitor,
    pub notices: Notices,
}

/// Runs `tasks`, which must form no cycle, until every one has ended.
///
/// A node that fails stops the sources. The others finish what is under way and close their outputs.
pub async fn run(tasks: Vec<Task>, capacity: Capacity, controls: Controls) -> Summary {
    let Controls { stop, pace, monitor, notices } = controls;
    let began = Instant::now();
    let ends_last = waits_for_notices(&tasks);
    let edges = Arc::new(Edges::new(&tasks, &ends_last, capacity, &notices));
    let counters: Vec<Arc<Counters>> = tasks.iter().map(|_| Arc::default()).collect();
    monitor.watch(&tasks, &counters, &edges);
    pace.begin();

    let mut running = JoinSet::new();
    let mut indices = HashMap::new();
    let mut rows = Vec::new();
    for (index, task) in tasks.into_iter().enumerate() {
        rows.push(Row { name: task.name.clone(), is_listed: task.is_listed, counts: Default::default() });
        let has_thread = matches!(task.behaviour.work, Work::Processor { has_thread: true, .. });
        let reporter = notices.reporter(Some(&task.name));
        let shared = (counters[index].clone(), edges.clone(), stop.clone(), pace.clone());
        let work = reporter.during_task(NodeRunner::run(index, task, shared, reporter.clone()));
        let handle = if has_thread {
            let runtime = tokio::runtime::Handle::current();
            running.spawn_blocking(move || runtime.block_on(work))
        } else {
            running.spawn(work)
        };
        indices.insert(handle.id(), index);
    }

    let mut failures = Vec::new();
    let mut ticks = tokio::time::interval(DROPS_EVERY);
    while !running.is_empty() {
        if indices.values().all(|&index| ends_last[index]) {
            notices.end_streams();
        }
        tokio::select! {
            _ = ticks.tick() => notices.flush(),
            Some(ended) = running.join_next_with_id() => {
                let (id, result) = ended.unwrap_or_else(|panic| (panic.id(), Err(bug(panic))));
                let name = &rows[indices.remove(&id).expect("each task ends once")].name;
                failures.extend(result.err().map(|error| (format!("node `{name}`"), error)));
            }
        }
    }
    notices.flush();
    for (index, row) in rows.iter_mut().enumerate() {
        row.counts = counters[index].counts(edges.unread_by(index));
    }
    Summary { rows, errors: by_cause(failures), was_stopped: stop.is_requested(), elapsed: began.elapsed() }
}

/// One error for each cause. Nodes that share a device all fail when it does.
fn by_cause(failures: Vec<(String, Error)>) -> Vec<Error> {
    let mut causes: Vec<(String, Error)> = Vec::new();
    for (node, error) in failures {
        match causes.iter_mut().find(|(_, earlier)| earlier.to_string() == error.to_string()) {
            Some((nodes, _)) => *nodes = format!("{nodes} and {node}"),
            None => causes.push((node, error)),
        }
    }
    causes.into_iter().map(|(nodes, error)| error.within(nodes)).collect()
}
