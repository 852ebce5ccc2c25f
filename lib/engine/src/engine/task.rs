//! What the engine is given to run.

use std::collections::HashSet;
use std::ops::Range;

use super::Behaviour;
use crate::data::{Kind, Reason, Time};

/// The reason for a message that a slow node never got.
pub const TOO_SLOW: Reason = Reason { code: "too-slow", what: "messages that it was too slow for" };

/// One output of one task, by position.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outlet {
    pub node: usize,
    pub port: usize,
}

/// A node that is ready to run.
pub struct Task {
    pub name: String,
    pub behaviour: Behaviour,
    /// What each input port reads; `None` for a port left unconnected.
    pub inputs: Vec<Option<Outlet>>,
    /// The kind of each output, which its messages are held to. `None` for one output of any kind.
    pub outputs: Option<Vec<Kind>>,
    /// Whether the summary lists it.
    pub is_listed: bool,
    /// Whether its input edges keep only the newest message, and drop older ones.
    pub sheds: bool,
    /// Whether it gets the messages about events that have not ended.
    pub takes_ongoing: bool,
    /// The inputs and times of the messages that it was too slow for in the run that is being replayed.
    pub shed_before: HashSet<(usize, Time)>,
    /// Whether, once the run is stopped, it drops the queued input that it cannot process quickly.
    pub stops_early: bool,
    /// For a source: messages before this span are skipped, and the source ends when the span does.
    pub span: Range<Time>,
    /// The part of the recording that is run, if this task also handles what lies around it.
    pub excerpt: Option<Range<Time>>,
    /// Whether it is the source of the run's notices, which come in no order of time.
    pub gives_notices: bool,
}

impl Task {
    /// A task that the summary does not list, with one output.
    pub fn new(name: String, behaviour: Behaviour, inputs: impl IntoIterator<Item = Outlet>) -> Self {
        Self {
            name,
            behaviour,
            inputs: inputs.into_iter().map(Some).collect(),
            outputs: None,
            is_listed: false,
            sheds: false,
            takes_ongoing: false,
            shed_before: HashSet::new(),
            stops_early: false,
            span: Time::MIN..Time::MAX,
            excerpt: None,
            gives_notices: false,
        }
    }
}

/// For each task, whether it goes on until the notices have ended: their source, whatever reads nothing else,
/// and whatever reads them and is read by nobody. No other task ever waits for one of these.
pub(super) fn waits_for_notices(tasks: &[Task]) -> Vec<bool> {
    let writers = |task: &Task| Vec::from_iter(task.inputs.iter().flatten().map(|from| from.node));
    let is_read: HashSet<usize> = tasks.iter().flat_map(writers).collect();
    let mut ends_last = Vec::from_iter(tasks.iter().map(|task| task.gives_notices));
    while let Some(next) = (0..tasks.len()).find(|&index| {
        let from = || tasks[index].inputs.iter().flatten().map(|from| ends_last[from.node]);
        !ends_last[index] && from().any(|it| it) && (from().all(|it| it) || !is_read.contains(&index))
    }) {
        ends_last[next] = true;
    }
    ends_last
}
