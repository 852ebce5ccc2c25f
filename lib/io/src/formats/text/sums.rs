//! Tells a spreadsheet's row of sums from the events above it.

use std::time::Duration;

use scanpath_engine::data::Time;

use super::table::{Table, simplified};
use crate::formats::Tally;

const TITLES: &[&str] =
    &["total", "totals", "grandtotal", "sum", "sums", "average", "mean", "summe", "gesamt"];
/// How far a spreadsheet's rounding may move a sum.
const ROUNDING: Duration = Duration::from_millis(6);

#[derive(Default)]
pub struct Sums {
    rows: usize,
    starts: Time,
    ends: Time,
    /// Whether any row so far has had a name.
    has_names: bool,
}

impl Sums {
    /// Whether the current row sums up those above it, which is then counted. `times` are the columns of the
    /// start and the end with their units, and `name` is that of the kind or the label.
    pub fn leaves_out(
        &mut self,
        table: &mut Table,
        times: [(usize, i64); 2],
        name: Option<usize>,
        tally: &mut Tally,
    ) -> bool {
        let is_title = |column: usize| {
            let cell = table.cell(column);
            cell.len() < 16 && TITLES.contains(&simplified(&String::from_utf8_lossy(cell)).as_str())
        };
        let has_title = is_title(0);
        let is_named = name.is_some_and(|name| !table.cell(name).is_empty());
        let [start, end] = times.map(|(column, unit)| table.time(column, unit).ok().flatten());
        let is_near = |time: Option<Time>, sum| time.is_some_and(|time| time.distance(sum) <= ROUNDING);
        let adds_up = self.rows >= 2 && is_near(start, self.starts) && is_near(end, self.ends);
        let is_sums = match is_named {
            true => has_title && adds_up,
            false => has_title || (adds_up && (self.has_names || self.rows > 3)),
        };
        if is_sums {
            tally.add("sum-row", "rows of sums");
        } else if let Some((start, end)) = start.zip(end) {
            self.rows += 1;
            self.starts = self.starts.after(start);
            self.ends = self.ends.after(end);
            self.has_names |= is_named;
        }
        is_sums
    }
}
