//! metrics.csv, transitions.csv, quality.csv and accuracy.csv.

use std::path::Path;

use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::formats::study::examples::NONE;
use scanpath_io::formats::write::with_formula_guard;

use super::accuracy::{Accuracy, LabelAccuracy};
use super::study::{Recording, Study};

/// The rows of labels that a recording never looked at are left out if there would be more than this in all.
const MOST_ROWS: usize = 1_000_000;

pub const NOT_A_REPORTS: &str = "a file that no report wrote is there; give another --out";

pub fn number(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// `rows` gives one recording's rows, without the column `recording`.
fn table<const COLUMNS: usize>(
    study: &Study,
    path: &Path,
    header: [&str; COLUMNS],
    rows: impl Fn(&Recording) -> Vec<[String; COLUMNS]>,
) -> Result<()> {
    let named = study.recordings.iter().flat_map(|recording| {
        let name = [with_formula_guard(&recording.name)];
        rows(recording).into_iter().map(move |row| [&name[..], &row].concat())
    });
    optional_table(path, &[&["recording"], &header[..]].concat(), Some(named))
}

/// Writes a table, but never over a file that no report wrote. With no `rows`, it removes that of an earlier report, which must
/// not pass for part of this one.
pub fn optional_table(
    path: &Path,
    header: &[&str],
    rows: Option<impl Iterator<Item = Vec<String>>>,
) -> Result<()> {
    let write = || -> csv::Result<()> {
        let old = csv::Reader::from_path(path).and_then(|mut old| old.headers().cloned());
        // Variables stand after the first three columns.
        let is_a_reports = old.as_ref().is_ok_and(|old| {
            old.iter().take(3).eq(header.iter().copied().take(3))
                && old.iter().next_back() == header.last().copied()
        });
        let Some(mut rows) = rows else {
            return if is_a_reports { Ok(std::fs::remove_file(path)?) } else { Ok(()) };
        };
        if old.is_ok_and(|old| !old.is_empty()) && !is_a_reports {
            return Err(std::io::Error::other(NOT_A_REPORTS).into());
        }
        let mut file = csv::Writer::from_path(path)?;
        file.write_record(header)?;
        rows.try_for_each(|row| file.write_record(row))?;
        Ok(file.flush()?)
    };
    write().map_err(|cause| Error::writing(path, cause))
}

pub fn write_accuracy(accuracy: Option<&Accuracy>, out: &Path) -> Result<()> {
    let header = [
        "label",
        "precision",
        "recall",
        "share",
        "share_low",
        "share_high",
        "table_share",
        "audited",
        "given",
    ];
    let row = |own: &LabelAccuracy| {
        vec![
            with_formula_guard(if own.label.is_empty() { NONE } else { &own.label }),
            number(own.precision()),
            number(own.recall()),
            number(own.share.map(|share| share.value)),
            number(own.share.map(|share| share.low)),
            number(own.share.map(|share| share.high)),
            number(own.table_share),
            own.audited.to_string(),
            own.given.to_string(),
        ]
    };
    optional_table(
        &out.join("accuracy.csv"),
        &header,
        accuracy.map(|accuracy| accuracy.labels.iter().map(row)),
    )
}

pub fn write(study: &Study, out: &Path) -> Result<()> {
    let label = |label: usize| with_formula_guard(&study.labels[label]);
    let has_zeros = study.recordings.len() * study.labels.len() <= MOST_ROWS;
    if !has_zeros {
        terminal::warn(
            "with so many labels, metrics.csv has no rows for those that a recording never looked at",
        );
    }
    let header = ["label", "fixations", "dwell", "share", "first", "visits"];
    table(study, &out.join("metrics.csv"), header, |Recording { metrics, .. }| {
        let row = |index: usize| {
            let own = metrics.of_label(index);
            [
                label(index),
                own.fixations.to_string(),
                (own.dwell.as_nanos() as f64 / 1e9).to_string(),
                number(metrics.share(index)),
                number(own.first.value()),
                own.visits.to_string(),
            ]
        };
        match has_zeros {
            true => (0..study.labels.len()).map(row).collect(),
            false => metrics.labels.keys().copied().map(row).collect(),
        }
    })?;
    table(study, &out.join("transitions.csv"), ["from", "to", "count"], |recording| {
        let transitions = recording.metrics.transitions.iter();
        transitions.map(|(&[from, to], count)| [label(from), label(to), count.to_string()]).collect()
    })?;
    let header = [
        "length",
        "samples",
        "valid",
        "rate",
        "gaps",
        "longest_gap",
        "precision_deg",
        "precision_px",
        "warnings",
    ];
    table(study, &out.join("quality.csv"), header, |recording| {
        let quality = recording.quality.as_ref();
        vec![[
            number(recording.length().map(|length| (length * 1e6).round() / 1e6)),
            number(quality.map(|quality| quality.samples)),
            number(quality.and_then(|quality| quality.valid_share())),
            number(quality.and_then(|quality| quality.rate)),
            number(quality.map(|quality| quality.gaps)),
            number(quality.and_then(|quality| quality.longest_gap)),
            number(quality.and_then(|quality| quality.precision_degrees)),
            number(quality.and_then(|quality| quality.precision_pixels)),
            recording.warnings.len().to_string(),
        ]]
    })
}
