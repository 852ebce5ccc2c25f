//! The table that `dataset build --labels` takes.

use std::ops::Range;

use scanpath_engine::data::Time;

use super::with_formula_guard;

pub const HEADER: &str = "recording,patient,start,end,class,caption\n";

/// What a window was given, whether or not that made a clip.
pub struct Row {
    pub span: Range<Time>,
    pub class: String,
    pub caption: String,
}

/// The lines of one recording. A row holds its own window's middle and no other, so rows never clash.
pub fn lines(recording: &str, patient: &str, mut rows: Vec<Row>) -> Vec<u8> {
    let middle = |row: &Row| row.span.start.midpoint(row.span.end);
    rows.sort_by_key(middle);
    rows.dedup_by_key(|row| middle(row));
    let mut table = csv::Writer::from_writer(Vec::new());
    for (index, row) in rows.iter().enumerate() {
        let halfway = |other: &Row| middle(other).midpoint(middle(row));
        let start = rows[..index].last().map_or(row.span.start, halfway).max(row.span.start);
        let end = rows.get(index + 1).map_or(row.span.end, halfway).min(row.span.end);
        let micros = |time: Time| time.nanos().div_euclid(1000);
        let [start, end] =
            [micros(start), micros(end).max(micros(middle(row)) + 1)].map(|at| (at as f64 / 1e6).to_string());
        let [recording, patient, class, caption] =
            [recording, patient, &row.class, &row.caption].map(with_formula_guard);
        table.write_record([recording, patient, start, end, class, caption]).expect("it writes to memory");
    }
    table.into_inner().expect("it writes to memory")
}
