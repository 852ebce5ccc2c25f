//! Gaze from a webcam in a browser: a list of WebGazer's predictions, or jsPsych's trials with theirs.

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use super::sample::{GazeFile, Sample, Samples, Space, TimeBase};
use crate::formats::Tally;
use crate::formats::text::lines::Text;
use crate::formats::text::table::Header;

/// A prediction, or one of jsPsych's trials. An experiment may give its trials fields of any type.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Entry {
    x: Value,
    y: Value,
    t: Value,
    timestamp: Value,
    time: Value,
    #[serde(rename = "elapsedTime")]
    elapsed: Value,
    /// When the trial ended.
    time_elapsed: Value,
    webgazer_data: Option<Vec<Option<Entry>>>,
}

impl Entry {
    fn millis(&self) -> Option<f64> {
        [&self.t, &self.timestamp, &self.elapsed, &self.time].into_iter().find_map(Value::as_f64)
    }
}

/// Each sample, or `None` for a prediction with no time.
struct Predictions(std::vec::IntoIter<Option<Sample>>);

impl Samples for Predictions {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        let count = |sample: &Option<Sample>| {
            tally.add_many(sample.is_none().into(), "no-time", "predictions with no time")
        };
        Ok(self.0.by_ref().inspect(count).flatten().next())
    }
}

/// `origin` is when their times count from, in milliseconds.
fn samples(predictions: &[Option<Entry>], origin: f64) -> impl Iterator<Item = Option<Sample>> {
    predictions.iter().map(move |entry| {
        let entry = entry.as_ref()?;
        let time = Time::from_seconds((origin + entry.millis()?) / 1e3)?;
        Some(Sample { time, position: entry.x.as_f64().zip(entry.y.as_f64()).map(Into::into), pupil: None })
    })
}

/// The samples of all trials on the experiment's clock, or those of the `wanted` one from its own start.
fn of_trials(trials: &[Entry], wanted: Option<u32>) -> Vec<Option<Sample>> {
    let mut all = Vec::new();
    let mut start = 0.0;
    let mut number = 0;
    for trial in trials {
        let predictions = trial.webgazer_data.as_deref().unwrap_or_default();
        let last = predictions.iter().flatten().filter_map(Entry::millis).fold(0.0, f64::max);
        let end = trial.time_elapsed.as_f64().unwrap_or(start + last);
        number += u32::from(!predictions.is_empty());
        match wanted {
            // A trial begins where the one before ended. In some versions `t` counts from the page's start.
            None => all.extend(samples(predictions, start.min(end - last))),
            Some(wanted) if wanted == number => all.extend(samples(predictions, 0.0)),
            Some(_) => {}
        }
        start = end;
    }
    all
}

fn jspsych_header(text: &Text) -> Option<(usize, Header)> {
    text.headers().find_map(|header| Some((header.find(&["webgazerdata"])?, header)))
}

fn is_a_list(text: &Text) -> bool {
    let mut signs = text.head.iter().filter(|byte| !byte.is_ascii_whitespace());
    signs.next() == Some(&b'[') && matches!(signs.next(), Some(b'{' | b'n'))
}

pub fn recognise(text: &Text) -> bool {
    is_a_list(text)
        || (memchr::memmem::find(&text.head, b"webgazer_data").is_some() && jspsych_header(text).is_some())
}

fn trials_in_table(text: Text, column: usize, header: Header) -> Result<Vec<Option<Entry>>> {
    let end = header.find(&["timeelapsed"]);
    let mut table = text.into_table(header)?;
    let mut trials = Vec::new();
    while table.next_row(&mut Tally::default())? {
        let cell = Some(table.cell(column)).filter(|cell| cell.starts_with(b"["));
        let webgazer_data = cell.map(serde_json::from_slice).transpose().map_err(|cause| {
            table.fault(format_args!(
                "`webgazer_data` is damaged ({cause}); a spreadsheet cuts long cells, so use jsPsych's own file"
            ))
        })?;
        let time_elapsed = end.map(|end| table.float(end)).transpose()?.flatten().into();
        trials.push(Some(Entry { time_elapsed, webgazer_data, ..Entry::default() }));
    }
    Ok(trials)
}

pub fn open(text: Text, trial: Option<u32>) -> Result<GazeFile> {
    let path = text.path.clone();
    let unknown = |cause: &dyn std::fmt::Display| {
        Error::in_file(
            &path,
            format!("it is JSON, but not WebGazer's or jsPsych's ({cause}); save the samples as a table"),
        )
    };
    let entries: Vec<Option<Entry>> = match (!is_a_list(&text)).then(|| jspsych_header(&text)).flatten() {
        Some((column, header)) => trials_in_table(text, column, header)?,
        None => serde_json::from_str(&text.into_string()?).map_err(|cause| unknown(&cause))?,
    };
    let file = |format, samples: Vec<_>| {
        GazeFile::new(format, TimeBase::Unknown, Space::SCREEN_PIXELS, Predictions(samples.into_iter()))
    };
    if entries.iter().flatten().any(|entry| entry.webgazer_data.is_some()) {
        let trials = Vec::from_iter(entries.into_iter().flatten());
        Ok(GazeFile { used_keys: vec!["trial"], ..file("jsPsych", of_trials(&trials, trial)) })
    } else if entries.iter().flatten().any(|entry| entry.x.is_number() && entry.millis().is_some()) {
        Ok(file("WebGazer", samples(&entries, 0.0).collect()))
    } else {
        Err(unknown(&"no entry has `x`, `y` and `timestamp`"))
    }
}
