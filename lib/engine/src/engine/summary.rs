//! What each node did in a run.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::error::Error;

#[derive(Debug, Clone, Default)]
pub struct Counts {
    pub received: u64,
    pub sent: u64,
    pub dropped: BTreeMap<&'static str, u64>,
    /// What it was asked to remove.
    pub filtered: BTreeMap<&'static str, u64>,
    pub busy: Duration,
}

pub struct Row {
    pub name: String,
    pub is_listed: bool,
    pub counts: Counts,
}

pub struct Summary {
    pub rows: Vec<Row>,
    /// Each names its node. The first is the one that stopped the run.
    pub errors: Vec<Error>,
    /// Whether it was asked to stop before its last node had ended.
    pub was_stopped: bool,
    pub elapsed: Duration,
}

impl Summary {
    /// A line for each reason for which a node dropped something.
    pub fn drops(&self) -> impl Iterator<Item = String> {
        self.rows.iter().filter(|row| row.is_listed).flat_map(|Row { name, counts, .. }| {
            counts.dropped.iter().map(move |(what, count)| format!("`{name}` dropped {count} {what}"))
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = || self.rows.iter().filter(|row| row.is_listed);
        let width = rows().map(|row| row.name.chars().count()).fold(4, usize::max);
        writeln!(f, "{:width$} {:>9} {:>9} {:>9} {:>10}", "node", "in", "out", "dropped", "busy")?;
        for Row { name, counts, .. } in rows() {
            let Counts { received, sent, .. } = counts;
            let dropped = counts.dropped.values().sum::<u64>();
            let busy = counts.busy.as_secs_f64();
            writeln!(f, "{name:width$} {received:>9} {sent:>9} {dropped:>9} {busy:>8.3} s")?;
        }
        self.drops().try_for_each(|line| writeln!(f, "{line}"))?;
        for Row { name, counts, .. } in rows() {
            for (what, count) in &counts.filtered {
                writeln!(f, "`{name}` filtered out {count} {what}, as asked")?;
            }
        }
        write!(f, "ran for {:.3} s", self.elapsed.as_secs_f64())
    }
}
