//! Reads the results of one run or of a batch.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::data::Size;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::formats::Tally;
use scanpath_io::formats::study::looks;
use scanpath_io::formats::study::overview::{Overview, Quality, View};

use super::metrics::{Fixation, Metrics};
use super::speech::{self, Lane};
use crate::operator::privacy::Privacy;
use crate::study::findings::{Findings, Found};
use crate::study::text::{counted, listed};

const MAX_RECORDINGS: usize = 10_000;
const MAX_FIXATIONS: usize = 10_000_000;
/// What is taken for the picture of a recording that has no overview.
const USUAL_SIZE: Size = Size::new(800, 600);

pub struct Recording {
    pub name: String,
    /// In order of time.
    pub fixations: Vec<Fixation>,
    pub metrics: Metrics,
    /// The view's background has no `jpeg`, so that a large study's pictures are never all in memory.
    pub view: Option<View>,
    pub quality: Option<Quality>,
    pub lanes: Vec<Lane>,
    /// Those of its run, and those about its table.
    pub warnings: Vec<String>,
    overview_path: Option<PathBuf>,
}

pub struct Study {
    pub recordings: Vec<Recording>,
    /// The labels, the one looked at longest first. If any fixation has no label, the last is empty.
    pub labels: Vec<Arc<str>>,
    /// The names of the recordings that have no results, each with the reason.
    pub left_out: BTreeMap<String, String>,
    /// What the user must be told of the report as a whole.
    pub warnings: Vec<String>,
}

impl Recording {
    /// Its overview with its pictures, read again.
    pub fn overview(&self) -> Result<Option<Overview>> {
        self.overview_path.as_deref().map_or(Ok(None), Overview::read)
    }

    pub fn size(&self) -> Size {
        self.view.as_ref().map_or(USUAL_SIZE, View::size)
    }

    /// From its first frame or fixation to the end of its last, in seconds.
    pub fn span(&self) -> Option<[f64; 2]> {
        let spans = self.fixations.iter().map(|fixation| [fixation.start.seconds(), fixation.end.seconds()]);
        let spans = spans.chain(self.view.iter().map(|view| [view.start, view.end]));
        spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }
}

impl Study {
    pub fn read(folder: &Path) -> Result<Self> {
        let findings = Findings::under(folder)?;
        findings.refuse_mixed_labels(folder)?;
        let Findings { found, left_out } = findings;
        let mut study = Self { recordings: Vec::new(), labels: Vec::new(), left_out, warnings: Vec::new() };
        let too_many = |limit: String| {
            Error::in_file(folder, format_args!("it is over the limit of {limit}; report on it in parts"))
        };
        if found.len() > MAX_RECORDINGS {
            return Err(too_many(counted(MAX_RECORDINGS, "recording")));
        }
        let mut numbers = HashMap::new();
        let mut fixations = 0;
        for found in terminal::progress("reading", found.len() as u64).wrap_iter(found.into_iter()) {
            let Some(recording) = study.read_recording(found, &mut numbers)? else { continue };
            fixations += recording.fixations.len();
            if fixations > MAX_FIXATIONS {
                return Err(too_many(counted(MAX_FIXATIONS, "fixation")));
            }
            study.recordings.push(recording);
        }
        if study.recordings.is_empty() {
            return Err(Findings::nothing_in(folder, &study.left_out));
        }
        study.rank_labels();
        study.warn_of_doubts();
        Ok(study)
    }

    /// `numbers` has the index of each label so far. It gives `None` for a recording that is left out.
    fn read_recording(
        &mut self,
        found: Found,
        numbers: &mut HashMap<Arc<str>, usize>,
    ) -> Result<Option<Recording>> {
        let Found { name, table, overview: overview_path, has_unfinished_run } = found;
        let (mut view, quality, mut warnings) =
            match overview_path.as_deref().map(Overview::read).transpose()? {
                Some(Some(Overview { view, quality, warnings, .. })) => (view, Some(quality), warnings),
                Some(None) => {
                    self.left_out
                        .insert(name, "its run has not finished: its overview.json is empty".to_owned());
                    return Ok(None);
                }
                None => (None, None, Vec::new()),
            };
        let table = &table;
        let mut tally = Tally::default();
        let events = looks::read(table, &mut tally)?;
        let mut faults = Vec::from_iter(
            tally.dropped.iter().map(|(reason, count)| format!("{} are left out: {count}", reason.what)),
        );
        if let Some([_, later]) = events.array_windows().find(|[earlier, later]| later.start < earlier.end) {
            faults.push(format!("fixations overlap, first at {}, and that time counts twice", later.start));
        }
        if has_unfinished_run {
            faults.push("a later run has not finished, so this is the result of the one before".to_owned());
        }
        if let Some(view) = &mut view {
            view.background.jpeg.0 = Vec::new();
        }
        self.warnings.extend(faults.iter().map(|fault| format!("{name}/{}: {fault}", looks::FILE_NAME)));
        // An overview may have been stored with paths in it.
        warnings.iter_mut().for_each(|warning| *warning = Privacy::default().anonymous(warning));
        warnings.extend(faults.iter().map(|fault| format!("{}: {fault}", looks::FILE_NAME)));
        let fixations = Vec::from_iter(events.into_iter().map(|event| {
            let text = event.label.and_then(|label| label.text).unwrap_or_default();
            let label = *numbers.entry(text.to_lowercase().into()).or_insert_with(|| {
                self.labels.push(text.clone());
                self.labels.len() - 1
            });
            let position = event.centre.map(|at| view.as_ref().map_or(at, |view| view.place(at)));
            Fixation { start: event.start, end: event.end, position, label }
        }));
        let metrics = Metrics::default();
        let lanes = speech::lanes(table)?;
        Ok(Some(Recording { name, fixations, metrics, view, quality, lanes, warnings, overview_path }))
    }

    /// Puts the labels in their order, and then measures each recording.
    fn rank_labels(&mut self) {
        let mut dwell = vec![Duration::ZERO; self.labels.len()];
        self.fixations().for_each(|fixation| dwell[fixation.label] += fixation.duration());
        let mut order = Vec::from_iter(0..self.labels.len());
        order.sort_by_key(|&old| {
            (self.labels[old].is_empty(), std::cmp::Reverse(dwell[old]), &self.labels[old])
        });
        let mut ranks = vec![0; order.len()];
        for (rank, &old) in order.iter().enumerate() {
            ranks[old] = rank;
        }
        self.labels = order.iter().map(|&old| self.labels[old].clone()).collect();
        for recording in &mut self.recordings {
            recording.fixations.iter_mut().for_each(|fixation| fixation.label = ranks[fixation.label]);
            recording.metrics = Metrics::of(&recording.fixations);
        }
    }

    fn warn_of_doubts(&mut self) {
        let mut warnings = Vec::new();
        warnings.extend(self.left_out.iter().map(|(name, why)| format!("{name} is left out: {why}")));
        let mut name_those = |lacks: fn(&Recording) -> bool, what: &str| {
            let those = self.recordings.iter().filter(|recording| lacks(recording));
            let names = Vec::from_iter(those.map(|recording| recording.name.as_str()));
            if !names.is_empty() {
                warnings.push(format!("{what}: {}", listed(&names)));
            }
        };
        name_those(|recording| recording.fixations.is_empty(), "there are no fixations in");
        let no_overview = "with no overview.json, there are no pictures and no data quality for";
        name_those(|recording| recording.overview_path.is_none(), no_overview);
        self.warnings.extend(warnings);
    }

    pub fn fixations(&self) -> impl Iterator<Item = &Fixation> {
        self.recordings.iter().flat_map(|recording| &recording.fixations)
    }

    /// How many labels there are, without the one that stands for none.
    pub fn named_labels(&self) -> usize {
        self.labels.len() - usize::from(self.labels.last().is_some_and(|label| label.is_empty()))
    }

    /// The first `most` labels, and the one that stands for none.
    pub fn leading_labels(&self, most: usize) -> Vec<usize> {
        (0..self.named_labels().min(most)).chain(self.named_labels()..self.labels.len()).collect()
    }

    /// What a figure calls it.
    pub fn label_name(&self, label: usize) -> &str {
        if self.labels[label].is_empty() { "(no label)" } else { &self.labels[label] }
    }

    pub fn describe(&self) -> String {
        let counts = [
            (self.recordings.len(), "recording"),
            (self.fixations().count(), "fixation"),
            (self.named_labels(), "label"),
        ];
        counts.map(|(count, noun)| counted(count, noun)).join(", ")
    }
}
