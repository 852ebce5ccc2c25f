//! What is stored of a study beside its results, as study.json.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use scanpath_engine::data::{Event, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::files::write_whole;
use serde::{Deserialize, Serialize};

use crate::server::convert::unix_seconds;
use crate::study::labelling::{Labelled, Spot, middle_of};

const FILE_NAME: &str = "study.json";
const VERSION: u32 = 1;
/// A fixation is found again if a new offset of its gaze has moved it by no more than this.
const FURTHEST_MOVE: Duration = Duration::from_secs(5);
/// Tables have times to the microsecond.
pub const ROUNDING: f64 = 1e-5;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// Its recordings' folder, from the library's.
    pub folder: String,
    pub graph: String,
    pub params: BTreeMap<String, String>,
    /// In seconds since 1970.
    pub started_at: f64,
    /// The recordings' names in that folder, as of the latest batch.
    pub recordings: Vec<String>,
    /// The names that have been given since it was run.
    pub choices: Option<Vec<String>>,
    pub answers: Vec<Answer>,
    /// The latest audit's fixations in their random order, and how many audits have been drawn.
    pub audit: Vec<Answer>,
    pub audits: u64,
}

/// A fixation, with the label that a person has given it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    pub recording: String,
    /// The fixation's middle and its length, in seconds, and its place.
    pub time: f64,
    lasts: f64,
    centre: Option<[f64; 2]>,
    /// It is empty for none of the labels, and `None` while it has not been given.
    pub label: Option<String>,
}

pub fn number_of(tables: &Labelled, recording: &str) -> Option<usize> {
    tables.recordings.iter().position(|own| own.name == recording)
}

fn length_of(fixation: &Event) -> f64 {
    fixation.end.since(fixation.start).as_secs_f64()
}

impl Answer {
    pub fn about(tables: &Labelled, spot: Spot, label: Option<String>) -> Self {
        let fixation = tables.fixation(spot);
        let recording = tables.recordings[spot.recording].name.clone();
        Self {
            recording,
            time: middle_of(fixation),
            lasts: length_of(fixation),
            centre: fixation.centre,
            label,
        }
    }

    /// Its fixation: the one of the same length near its time that is nearest to its place.
    pub fn spot(&self, tables: &Labelled) -> Option<Spot> {
        let recording = number_of(tables, &self.recording)?;
        let fixations = &tables.recordings[recording].fixations;
        let start = Time::from_seconds(self.time - self.lasts / 2.0)?;
        let first = fixations.partition_point(|it| it.start < start - FURTHEST_MOVE);
        let near = (first..fixations.len()).take_while(|&row| fixations[row].start <= start + FURTHEST_MOVE);
        let distance = |row: usize| {
            let away = fixations[row].centre.zip(self.centre).map(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1]));
            (away.unwrap_or(0.0), fixations[row].start.distance(start))
        };
        let alike = near.filter(|&row| (length_of(&fixations[row]) - self.lasts).abs() < ROUNDING);
        let row =
            alike.min_by(|&a, &b| distance(a).partial_cmp(&distance(b)).expect("places are numbers"))?;
        Some(Spot { recording, row })
    }
}

impl Record {
    pub fn new(folder: String, graph: String, params: BTreeMap<String, String>) -> Self {
        Self {
            version: VERSION,
            folder,
            graph,
            params,
            started_at: unix_seconds(SystemTime::now()),
            recordings: Vec::new(),
            choices: None,
            answers: Vec::new(),
            audit: Vec::new(),
            audits: 0,
        }
    }

    /// The library's name for one of its `recordings`.
    pub fn in_library(&self, recording: &str) -> String {
        Path::new(&self.folder).join(recording).to_string_lossy().into_owned()
    }

    pub fn is_in(folder: &Path) -> bool {
        folder.join(FILE_NAME).exists()
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let bytes = std::fs::read(&path).map_err(|cause| Error::in_file(&path, cause))?;
        let record = serde_json::from_slice(&bytes).ok().filter(|record: &Self| record.version <= VERSION);
        record.ok_or_else(|| Error::in_file(&path, "it is damaged, or from a later scanpath"))
    }

    /// It is on the disk, and whole, when this returns.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let path = folder.join(FILE_NAME);
        let text = serde_json::to_vec_pretty(self).map_err(Error::failed)?;
        write_whole(&path, &text).map_err(|cause| Error::writing(&path, cause))
    }
}

#[test]
fn version_1_is_read() {
    let record = Record::read("tests/fixtures/study-v1".as_ref()).unwrap();
    assert_eq!((record.in_library(&record.recordings[0]), record.audits), ("pilot/p01".to_owned(), 1));
    let labels = Vec::from_iter(record.answers.iter().chain(&record.audit).map(|it| it.label.as_deref()));
    assert_eq!(labels, [Some("cup"), Some(""), None]);
}
