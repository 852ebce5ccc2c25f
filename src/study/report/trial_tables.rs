//! trials.csv, excluded.csv and comparison.csv.

use std::path::Path;

use scanpath_engine::error::Result;
use scanpath_io::formats::write::with_formula_guard;

use super::comparison::{Cell, Comparison, Estimate};
use super::study::Study;
use super::tables::{number, optional_table};
use super::trials::{SUFFIX, Trial, is_same_text};

const TRIAL: [&str; 3] = ["recording", "trial", "picture"];
const MEASURED: [&str; 8] =
    ["label", "fixations", "dwell", "first", "visits", "pupil", "pupil_change", "valid"];
const COMPARED: [&str; 9] =
    ["variable", "level", "versus", "label", "measure", "participants", "mean", "low", "high"];
/// With more labels than this, a trial has rows only for those that it looked at.
const MOST_ZERO_ROWS: usize = 100;

/// A variable's value. A negative number is no formula.
fn value_cell(value: &str) -> String {
    if value.parse::<f64>().is_ok() { value.to_owned() } else { with_formula_guard(value) }
}

pub fn write_trials(study: &Study, out: &Path) -> Result<()> {
    let variables = study.variables();
    let heading = |name: &&str| match TRIAL.iter().chain(&MEASURED).any(|own| is_same_text(own, name)) {
        true => format!("{name}{SUFFIX}"),
        false => with_formula_guard(name),
    };
    let headings = Vec::from_iter(variables.iter().map(heading));
    let header = Vec::from_iter(TRIAL.into_iter().chain(headings.iter().map(String::as_str)).chain(MEASURED));
    let rows = |recording: &str, trial: &Trial| {
        let Trial { record, metrics, .. } = trial;
        let picture = record.picture.as_deref().unwrap_or_default();
        let mut start =
            vec![with_formula_guard(recording), record.number.to_string(), with_formula_guard(picture)];
        start.extend(variables.iter().map(|variable| {
            let own = record.variables.iter().find(|(name, _)| is_same_text(name, variable));
            own.map(|(_, value)| value_cell(value)).unwrap_or_default()
        }));
        let labels = match study.labels.len() {
            ..=MOST_ZERO_ROWS => Vec::from_iter(0..study.labels.len()),
            _ => metrics.labels.keys().copied().collect(),
        };
        let row = |label: usize| {
            let own = metrics.of_label(label);
            let measured = [
                with_formula_guard(&study.labels[label]),
                own.fixations.to_string(),
                (own.dwell.as_nanos() as f64 / 1e9).to_string(),
                number(own.first.value()),
                own.visits.to_string(),
                number(own.pupil.value()),
                number(trial.pupil_change(label)),
                record.valid.to_string(),
            ];
            [&start[..], &measured].concat()
        };
        Vec::from_iter(labels.into_iter().map(row))
    };
    let all =
        study.recordings.iter().flat_map(|own| own.trials.iter().flat_map(|trial| rows(&own.name, trial)));
    optional_table(&out.join("trials.csv"), &header, study.has_trials().then_some(all))
}

pub fn write_excluded(study: &Study, out: &Path) -> Result<()> {
    let rows = study.excluded.iter().map(|own| {
        vec![
            with_formula_guard(&own.recording),
            own.record.number.to_string(),
            with_formula_guard(own.record.picture.as_deref().unwrap_or_default()),
            own.record.valid.to_string(),
            with_formula_guard(&own.reason),
        ]
    });
    let header = [&TRIAL[..], &["valid", "reason"]].concat();
    optional_table(&out.join("excluded.csv"), &header, study.has_trials().then_some(rows))
}

pub fn write_comparison(study: &Study, comparison: Option<&Comparison>, out: &Path) -> Result<()> {
    let rows = comparison.map(|Comparison { variable, levels, cells, .. }| {
        let row = move |cell: &Cell, versus: &str, estimate: Estimate| {
            vec![
                with_formula_guard(variable),
                value_cell(&levels[cell.level]),
                value_cell(versus),
                with_formula_guard(&study.labels[cell.label]),
                cell.measure.column.to_owned(),
                estimate.participants.to_string(),
                estimate.mean.to_string(),
                number(estimate.interval.map(|[low, _]| low)),
                number(estimate.interval.map(|[_, high]| high)),
            ]
        };
        let differences = cells.iter().filter_map(move |cell| Some(row(cell, &levels[0], cell.difference?)));
        cells.iter().map(move |cell| row(cell, "", cell.estimate)).chain(differences)
    });
    optional_table(&out.join("comparison.csv"), &COMPARED, rows)
}
