//! Finds the fixations that the rows of a table name by `recording` and `time`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::Arc;

use scanpath_engine::config::nearest;
use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::study::examples::{self, Example};

use super::results::{Labelled, Spot, middle_of};

/// A time means a fixation that it misses by at most this many seconds, as a rounded one may.
const NEAR: f64 = 0.05;

/// A fixation with the label that a person has given it.
pub struct Answer {
    pub spot: Spot,
    pub label: Option<Arc<str>>,
    /// Its file and line, for errors.
    pub row: String,
}

/// A spreadsheet drops the zeros at the start of a name that is a number.
fn plain(name: &str) -> String {
    let name = name.trim_start_matches("./").trim_end_matches('/');
    name.parse::<u64>().map_or_else(|_| name.to_lowercase(), |number| number.to_string())
}

impl Labelled {
    /// The recording with this name in the results, or whose name a path to the recording ends with.
    fn recording_named(&self, name: &str) -> Result<usize, String> {
        let names = || self.recordings.iter().map(|recording| recording.name.as_str());
        let matching = |test: &dyn Fn(&str) -> bool| {
            Vec::from_iter(names().enumerate().filter(|(_, own)| test(own)).map(|(index, _)| index))
        };
        let tests: [&dyn Fn(&str) -> bool; 3] =
            [&|own| own == name, &|own| plain(own) == plain(name), &|own| {
                Path::new(&name.to_lowercase()).ends_with(own.to_lowercase())
            }];
        match tests.into_iter().map(matching).find(|found| !found.is_empty()).as_deref() {
            Some(&[only]) => Ok(only),
            Some(_) => Err(format!("`{name}` could be several of the results' recordings")),
            None => Err(format!("the results have no recording `{name}`; {}", nearest(name, names()))),
        }
    }

    /// The row of the fixation that goes on at `time`. Where several do, it has the nearest middle.
    pub(super) fn row_at(&self, recording: usize, time: f64) -> Option<usize> {
        let fixations = self.recordings[recording].fixations.iter().enumerate();
        let distances = fixations.map(|(row, fixation)| {
            let outside = (fixation.start.seconds() - time).max(time - fixation.end.seconds()).max(0.0);
            (row, outside, (middle_of(fixation) - time).abs())
        });
        let near = distances.filter(|(_, outside, _)| *outside <= NEAR);
        near.min_by(|a, b| a.1.total_cmp(&b.1).then(a.2.total_cmp(&b.2))).map(|(row, ..)| row)
    }

    /// The fixations that `rows` name, each once.
    pub fn answers(&self, rows: &[Example]) -> Result<Vec<Answer>> {
        // The results of a single run are named after their folder, and not after their recording.
        let is_one_run = matches!(&self.recordings[..], [only] if only.table.parent() == Some(&self.folder));
        let means_the_run = is_one_run && rows.iter().all(|row| row.name == rows[0].name);
        let mut recordings = HashMap::new();
        let mut answers = Vec::<Answer>::new();
        let mut places = HashMap::new();
        for Example { name, spot, label, row, .. } in rows {
            let fault = |fault: String| Error::input(fault).within(row);
            let examples::Spot::When(time, _) = spot else {
                return Err(fault("the row needs a `recording` and a `time`".to_owned()));
            };
            let recording = match recordings.entry(name) {
                _ if means_the_run => 0,
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(self.recording_named(name).map_err(fault)?),
            };
            let found = self.row_at(recording, time.seconds());
            let spot = Spot {
                recording,
                row: found.ok_or_else(|| fault(format!("{name} has no fixation at {time}")))?,
            };
            let place = *places.entry(spot).or_insert_with(|| {
                answers.push(Answer { spot, label: label.clone(), row: row.clone() });
                answers.len() - 1
            });
            let spelt = |label: &Option<Arc<str>>| label.as_deref().map(str::to_lowercase);
            if spelt(&answers[place].label) != spelt(label) {
                return Err(fault(format!("{} gives the same fixation another label", answers[place].row)));
            }
        }
        Ok(answers)
    }
}
