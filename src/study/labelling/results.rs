//! Reads a study's tables of looks, and joins them with their kept features.

use std::path::{Path, PathBuf};

use scanpath_engine::data::{Author, Event, Features, Label};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::formats::Tally;
use scanpath_io::formats::study::features::{self, Header, Reader, Row};
use scanpath_io::formats::study::looks;
use scanpath_io::formats::write::with_formula_guard;

use crate::study::findings::Findings;

/// A spreadsheet may have rounded a table's times, by up to this many seconds.
const ROUNDING: f64 = 0.006;

/// One fixation of a study.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Spot {
    pub recording: usize,
    pub row: usize,
}

pub struct Recording {
    pub name: String,
    pub table: PathBuf,
    /// In the order of the table's rows. Each has a label.
    pub fixations: Vec<Event>,
    /// The rows in the order of their starts.
    by_start: Vec<usize>,
}

/// What a run has kept of one recording.
pub struct Kept {
    pub header: Header,
    /// For each row of the table. A fixation has none if it was in an area or on no picture.
    pub features: Vec<Option<Features>>,
}

impl Kept {
    /// The rows that have features, and those features.
    pub fn seen(&self) -> (Vec<usize>, Vec<&Features>) {
        self.features.iter().enumerate().filter_map(|(row, features)| Some((row, features.as_ref()?))).unzip()
    }
}

pub fn label_of(fixation: &Event) -> &Label {
    fixation.label.as_ref().expect("a table's fixations have labels")
}

pub fn is_by_a_person(fixation: &Event) -> bool {
    label_of(fixation).by == Some(Author::Person)
}

/// In seconds, to the microsecond.
pub fn middle_of(fixation: &Event) -> f64 {
    (fixation.start.midpoint(fixation.end).seconds() * 1e6).round() / 1e6
}

impl Recording {
    fn read(name: String, table: PathBuf) -> Result<Self> {
        let fixations = looks::read_rows(&table, &mut Tally::default())?;
        let mut by_start = Vec::from_iter(0..fixations.len());
        by_start.sort_by_key(|&row| fixations[row].start);
        Ok(Self { name, table, fixations, by_start })
    }

    pub fn features_file(&self) -> PathBuf {
        self.table.with_file_name(features::FILE_NAME)
    }

    pub fn open_features(&self) -> Result<Reader> {
        if !self.features_file().exists() {
            let fault = "it has no features.bin beside it; the graph `looks` writes that when it labels with \
                         its usual model, and not by areas alone";
            return Err(Error::in_file(&self.table, fault));
        }
        Reader::open(&self.features_file())
    }

    pub fn kept(&self) -> Result<Kept> {
        let reader = self.open_features()?;
        let mut kept = Kept { header: reader.header.clone(), features: vec![None; self.fixations.len()] };
        for Row { place, features } in reader.rows()? {
            let start_of = |row: usize| self.fixations[row].start.seconds();
            let first = self.by_start.partition_point(|&row| start_of(row) < place[0] - ROUNDING);
            let near = self.by_start[first..]
                .iter()
                .copied()
                .take_while(|&row| start_of(row) <= place[0] + ROUNDING);
            let distance = |row: usize| -> f64 {
                features::place_of(&self.fixations[row]).iter().zip(place).map(|(a, b)| (a - b).abs()).sum()
            };
            let free = near.filter(|&row| kept.features[row].is_none());
            if let Some(row) = free.min_by(|&a, &b| distance(a).total_cmp(&distance(b))) {
                kept.features[row] = Some(features);
            }
        }
        Ok(kept)
    }
}

/// The results of one run or of a batch.
pub struct Labelled {
    pub folder: PathBuf,
    pub recordings: Vec<Recording>,
}

impl Labelled {
    /// Warns of each recording that has no current result.
    pub fn read(folder: &Path) -> Result<Self> {
        let findings = Findings::under(folder)?;
        if !findings.found.is_empty() {
            findings.warnings().for_each(terminal::warn);
        }
        Self::of(folder, findings)
    }

    pub fn read_quietly(folder: &Path) -> Result<Self> {
        Self::of(folder, Findings::under(folder)?)
    }

    fn of(folder: &Path, Findings { found, left_out }: Findings) -> Result<Self> {
        if found.is_empty() {
            return Err(Findings::nothing_in(folder, &left_out));
        }
        let recordings = found.into_iter().map(|found| Recording::read(found.name, found.table));
        Ok(Self { folder: folder.to_owned(), recordings: recordings.collect::<Result<_>>()? })
    }

    pub fn fixation(&self, spot: Spot) -> &Event {
        &self.recordings[spot.recording].fixations[spot.row]
    }

    pub fn spots(&self) -> impl Iterator<Item = Spot> {
        let of_one = |(recording, own): (usize, &Recording)| {
            (0..own.fixations.len()).map(move |row| Spot { recording, row })
        };
        self.recordings.iter().enumerate().flat_map(of_one)
    }

    /// The features of each of `spots`. Only one recording's are in memory at a time.
    pub fn features_at(&self, spots: &[Spot]) -> Result<Vec<Option<Features>>> {
        let mut order = Vec::from_iter(0..spots.len());
        order.sort_by_key(|&index| spots[index]);
        let mut features = vec![None; spots.len()];
        for own in order.chunk_by(|&a, &b| spots[a].recording == spots[b].recording) {
            let kept = self.recordings[spots[own[0]].recording].kept()?;
            own.iter().for_each(|&index| features[index] = kept.features[spots[index].row].clone());
        }
        Ok(features)
    }

    /// The header of each recording's features, which must all come from the same models.
    pub fn headers(&self) -> Result<Vec<Header>> {
        let mut headers = Vec::<Header>::new();
        for recording in &self.recordings {
            let mut header = recording.open_features()?.header;
            if let Some(first) = headers.first() {
                if (&first.model, &first.features) != (&header.model, &header.features) {
                    let other = &self.recordings[0].name;
                    let fault = format!("it was made by other models than {other}'s; run both with the same");
                    return Err(Error::in_file(&recording.features_file(), fault));
                }
                // Each recording has a copy of the examples, and the first is enough.
                header.examples.iter_mut().for_each(|example| example.features = Features::new(&[], &[]));
            }
            headers.push(header);
        }
        Ok(headers)
    }

    /// A table of `spots` with empty labels, for a person to fill in.
    pub fn blank_table(&self, spots: &[Spot]) -> Vec<u8> {
        self.table_of(spots.iter().map(|&spot| (spot, "")))
    }

    /// A table that `--examples` and `--audit` read.
    pub fn table_of<'a>(&self, rows: impl Iterator<Item = (Spot, &'a str)>) -> Vec<u8> {
        let mut table = csv::Writer::from_writer(Vec::new());
        table.write_record(["recording", "time", "label"]).expect("it writes to memory");
        for (spot, label) in rows {
            let name = with_formula_guard(&self.recordings[spot.recording].name);
            let time = middle_of(self.fixation(spot)).to_string();
            table.write_record([name, time, with_formula_guard(label)]).expect("it writes to memory");
        }
        table.into_inner().expect("it writes to memory")
    }
}
