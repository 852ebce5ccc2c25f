//! Reads the results of one run or of a batch.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::data::{Size, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::formats::Tally;
use scanpath_io::formats::study::looks;
use scanpath_io::formats::study::overview::{self, Overview, Quality, View};
use scanpath_io::recording::folder::is_gaze_file;

use super::metrics::{Fixation, Metrics};
use super::speech::{self, Lane};
use super::trials::{self, Excluded, Rules, Trial, is_same_text, value_of};
use crate::operator::privacy::Privacy;
use crate::study::findings::{Findings, Found};
use crate::study::text::{counted, listed};

const MAX_RECORDINGS: usize = 10_000;
const MAX_FIXATIONS: usize = 10_000_000;
/// What is taken for the picture of a recording that has no overview.
const USUAL_SIZE: Size = Size::new(800, 600);

pub struct Recording {
    pub name: String,
    /// In order of time. With trials, only what lies in those that count.
    pub fixations: Vec<Fixation>,
    pub trials: Vec<Trial>,
    pub metrics: Metrics,
    /// The view's background has no `jpeg`, so that a large study's pictures are never all in memory.
    pub view: Option<View>,
    pub quality: Option<Quality>,
    pub lanes: Vec<Lane>,
    /// Those of its run, and those about its table.
    pub warnings: Vec<String>,
    pub overview_path: Option<PathBuf>,
}

#[derive(Default)]
pub struct Study {
    pub recordings: Vec<Recording>,
    /// The labels, the one looked at longest first. If any fixation has no label, the last is empty.
    pub labels: Vec<Arc<str>>,
    /// The names of the recordings that have no results, each with the reason.
    pub left_out: BTreeMap<String, String>,
    pub excluded: Vec<Excluded>,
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

    /// In seconds. With trials, that of those that count.
    pub fn length(&self) -> Option<f64> {
        let trials = self.trials.iter().map(|trial| trial.record.end - trial.record.onset);
        trials.reduce(|a, b| a + b).or(self.view.as_ref().map(|view| view.end - view.start))
    }

    /// Whether its fixations belong on the maps of its trials' pictures.
    pub fn has_pictures(&self) -> bool {
        self.trials.iter().any(|trial| trial.record.picture.is_some())
    }

    fn measure(&mut self) {
        if self.trials.is_empty() {
            self.metrics = Metrics::of(&self.fixations, Time::ZERO);
        }
        for trial in &mut self.trials {
            trial.metrics = Metrics::of(&self.fixations[trial.fixations.clone()], trial.record.span().start);
            self.metrics.add(&trial.metrics);
        }
    }

    /// From its first frame or fixation to the end of its last, in seconds.
    pub fn span(&self) -> Option<[f64; 2]> {
        let spans = self.fixations.iter().map(|fixation| [fixation.start.seconds(), fixation.end.seconds()]);
        let spans = spans.chain(self.view.iter().map(|view| [view.start, view.end]));
        spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }
}

impl Study {
    pub fn read(folder: &Path, rules: &Rules) -> Result<Self> {
        let findings = Findings::under(folder)?;
        findings.refuse_mixed_labels(folder)?;
        let Findings { found, left_out } = findings;
        let mut study = Self { left_out, ..Self::default() };
        let too_many = |limit: String| {
            Error::in_file(folder, format_args!("it is over the limit of {limit}; report on it in parts"))
        };
        if found.len() > MAX_RECORDINGS {
            return Err(too_many(counted(MAX_RECORDINGS, "recording")));
        }
        let mut numbers = HashMap::new();
        let mut fixations = 0;
        for found in terminal::progress("reading", found.len() as u64).wrap_iter(found.into_iter()) {
            let Some(recording) = study.read_recording(found, rules, &mut numbers)? else { continue };
            fixations += recording.fixations.len();
            if fixations > MAX_FIXATIONS {
                return Err(too_many(counted(MAX_FIXATIONS, "fixation")));
            }
            study.recordings.push(recording);
        }
        if study.recordings.is_empty() {
            return Err(Findings::nothing_in(folder, &study.left_out));
        }
        study.check_rules(rules)?;
        study.name_participants();
        study.rank_labels();
        study.warn_of_doubts();
        Ok(study)
    }

    /// `numbers` has the index of each label so far. It gives `None` for a recording that is left out.
    fn read_recording(
        &mut self,
        found: Found,
        rules: &Rules,
        numbers: &mut HashMap<Arc<str>, usize>,
    ) -> Result<Option<Recording>> {
        let Found { name, table, overview: overview_path, has_unfinished_run } = found;
        let (mut view, quality, mut warnings, records) =
            match overview_path.as_deref().map(Overview::read).transpose()? {
                Some(Some(Overview { view, quality, warnings, trials, .. })) => {
                    (view, Some(quality), warnings, trials)
                }
                Some(None) => {
                    self.left_out
                        .insert(name, "its run has not finished: its overview.json is empty".to_owned());
                    return Ok(None);
                }
                None => (None, None, Vec::new(), Vec::new()),
            };
        let has_trials = !records.is_empty();
        let records = self.without_excluded(&name, records, rules);
        if has_trials && records.is_empty() {
            self.left_out.insert(name, "the rules leave none of its trials".to_owned());
            return Ok(None);
        }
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
            let pupil = event.measures.and_then(|measures| measures.pupil);
            Fixation { start: event.start, end: event.end, position, label, pupil }
        }));
        let (fixations, trials) =
            if has_trials { trials::cut(&fixations, records) } else { (fixations, Vec::new()) };
        let metrics = Metrics::default();
        let lanes = speech::lanes(table)?;
        Ok(Some(Recording {
            name,
            fixations,
            trials,
            metrics,
            view,
            quality,
            lanes,
            warnings,
            overview_path,
        }))
    }

    fn without_excluded(
        &mut self,
        name: &str,
        records: Vec<overview::Trial>,
        rules: &Rules,
    ) -> Vec<overview::Trial> {
        let mut kept = Vec::new();
        for record in records {
            match rules.against(&record) {
                Some(reason) => self.excluded.push(Excluded { recording: name.to_owned(), record, reason }),
                None => kept.push(record),
            }
        }
        kept
    }

    pub fn has_trials(&self) -> bool {
        self.recordings.iter().any(|recording| !recording.trials.is_empty())
    }

    /// Those that are left out too.
    fn all_trials(&self) -> impl Iterator<Item = &overview::Trial> {
        let kept = self.recordings.iter().flat_map(|recording| &recording.trials);
        kept.map(|trial| &trial.record).chain(self.excluded.iter().map(|excluded| &excluded.record))
    }

    /// In the order in which trials first have them.
    pub fn variables(&self) -> Vec<&str> {
        let mut variables = Vec::<&str>::new();
        for (name, _) in self.all_trials().flat_map(|record| &record.variables) {
            if !variables.contains(&name.as_str()) && !variables.iter().any(|known| is_same_text(known, name))
            {
                variables.push(name);
            }
        }
        variables
    }

    fn need_trials(&self, flag: &str) -> Result<()> {
        let fault =
            format!("{flag} needs trials, and these results have none; docs/trials.md says how to give them");
        if self.has_trials() { Ok(()) } else { Err(Error::input(fault)) }
    }

    pub fn check_variable(&self, flag: &str, variable: &str) -> Result<()> {
        self.need_trials(flag)?;
        if self.all_trials().any(|record| value_of(record, variable).is_some()) {
            return Ok(());
        }
        let mut known = vec!["trial", "picture"];
        known.extend(self.variables().into_iter().filter(|name| !["trial", "picture"].contains(name)));
        let known = known.join(", ");
        Err(Error::input(format!("{flag}: no trial has a value of `{variable}`; they have {known}")))
    }

    /// Refuses a rule that is mistyped, or that cannot be applied.
    fn check_rules(&self, rules: &Rules) -> Result<()> {
        rules.least_valid.map_or(Ok(()), |_| self.need_trials("--min-valid"))?;
        for (variable, value) in &rules.unwanted {
            self.check_variable("--leave-out", variable)?;
            let values =
                BTreeSet::from_iter(self.all_trials().filter_map(|record| value_of(record, variable)));
            if !values.iter().any(|own| is_same_text(own, value)) {
                let known = listed(&Vec::from_iter(values.iter().map(String::as_str)));
                return Err(Error::input(format!(
                    "--leave-out: `{variable}` is never `{value}`; it is {known}"
                )));
            }
        }
        Ok(())
    }

    /// A participant who is one file is named without its extension, unless two would then have one name.
    fn name_participants(&mut self) {
        let with_trials = self.recordings.iter_mut().filter(|recording| !recording.trials.is_empty());
        let excluded = self.excluded.iter_mut().map(|excluded| &mut excluded.recording);
        let names = Vec::from_iter(with_trials.map(|recording| &mut recording.name).chain(excluded));
        let short = |name: &str| match name.rsplit_once('.') {
            Some((stem, _)) if is_gaze_file(name.as_ref()) => stem.to_owned(),
            _ => name.to_owned(),
        };
        let shortened = BTreeSet::from_iter(names.iter().map(|name| short(name)));
        if shortened.len() == BTreeSet::from_iter(&names).len() {
            names.into_iter().for_each(|name| *name = short(name));
        }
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
            recording.measure();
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
        if self.has_trials() {
            name_those(|recording| recording.trials.is_empty(), "there are no trials in");
        }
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
        let trials = self.recordings.iter().map(|recording| recording.trials.len()).sum();
        let mut counts = vec![counted(self.recordings.len(), "recording")];
        counts.extend(self.has_trials().then(|| counted(trials, "trial")));
        counts.extend([counted(self.fixations().count(), "fixation"), counted(self.named_labels(), "label")]);
        let mut text = counts.join(", ");
        let mut reasons = BTreeMap::<&str, usize>::new();
        self.excluded.iter().for_each(|excluded| *reasons.entry(&excluded.reason).or_default() += 1);
        for (reason, count) in reasons {
            text += &format!("; {} left out ({reason})", counted(count, "trial"));
        }
        text
    }
}
