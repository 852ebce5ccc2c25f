//! What each node did in a run.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use super::Task;
use crate::error::{Error, Result};

#[derive(Debug, Clone, Default)]
pub struct Counts {
    pub received: u64,
    pub sent: u64,
    pub dropped: BTreeMap<&'static str, u64>,
    pub busy: Duration,
}

pub struct Row {
    name: String,
    listed: bool,
    pub counts: Counts,
}

pub struct Summary {
    pub rows: Vec<Row>,
    /// Each names its node. The first is the one that stopped the run.
    pub errors: Vec<Error>,
    /// Whether it was asked to stop before its last node had ended.
    pub was_stopped: bool,
    start: Instant,
    elapsed: Duration,
}

impl Summary {
    pub(super) fn new(tasks: &[Task]) -> Self {
        let row =
            |task: &Task| Row { name: task.name.clone(), listed: task.listed, counts: Counts::default() };
        Self {
            rows: tasks.iter().map(row).collect(),
            errors: Vec::new(),
            was_stopped: false,
            start: Instant::now(),
            elapsed: Duration::ZERO,
        }
    }

    pub(super) fn record(&mut self, node: usize, counts: Counts, result: Result<()>) {
        let row = &mut self.rows[node];
        row.counts = counts;
        self.errors.extend(result.err().map(|error| error.within(format_args!("node `{}`", row.name))));
    }

    pub(super) fn close(&mut self, unread_by: impl Fn(usize) -> [(&'static str, u64); 2]) {
        self.elapsed = self.start.elapsed();
        for (node, row) in self.rows.iter_mut().enumerate() {
            for (what, count) in unread_by(node).into_iter().filter(|(_, count)| *count > 0) {
                *row.counts.dropped.entry(what).or_default() += count;
            }
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = || self.rows.iter().filter(|row| row.listed);
        let width = rows().map(|row| row.name.chars().count()).fold(4, usize::max);
        writeln!(f, "{:width$} {:>9} {:>9} {:>9} {:>10}", "node", "in", "out", "dropped", "busy")?;
        for Row { name, counts, .. } in rows() {
            let Counts { received, sent, .. } = counts;
            let (dropped, busy) = (counts.dropped.values().sum::<u64>(), counts.busy.as_secs_f64());
            writeln!(f, "{name:width$} {received:>9} {sent:>9} {dropped:>9} {busy:>8.3} s")?;
        }
        for Row { name, counts, .. } in rows() {
            for (what, count) in &counts.dropped {
                writeln!(f, "`{name}` dropped {count} {what}")?;
            }
        }
        write!(f, "ran for {:.3} s", self.elapsed.as_secs_f64())
    }
}
