//! Stores people's answers, labels the study again from them, and judges it by its audit.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::study::examples::MAX_ROWS;
use scanpath_models::labels::names;
use serde::Deserialize;
use serde_json::{Value, json};
use tonic::Status;

use super::Study;
use super::grid::{is_taught, spot_at};
use super::record::{Answer, Record};
use crate::server::lock;
use crate::study::labelling::relabel::relabel;
use crate::study::labelling::{Labelled, Spot, audit, label_of};
use crate::study::report::Accuracy;

pub const ANSWERS: &str = "answers.csv";
pub const AUDIT: &str = "audit.csv";

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Answers(Vec<Given>),
    /// The names to choose from, with commas between them.
    Names(String),
    /// Draws another audit of this many fixations, if `after` audits have been drawn so far.
    Audit {
        count: usize,
        after: u64,
    },
}

#[derive(Deserialize)]
pub struct Given {
    recording: String,
    time: f64,
    /// It is empty for none of the labels. `None` takes an answer back.
    label: Option<String>,
    /// The answer that the page showed.
    was: Option<String>,
}

/// The `answers` that are about fixations of the `tables`, each with its place among them.
pub fn located(answers: &[Answer], tables: &Labelled) -> HashMap<Spot, usize> {
    answers.iter().enumerate().filter_map(|(place, answer)| Some((answer.spot(tables)?, place))).collect()
}

/// Whether `spot` is in the audit, at the place that `audited` gives, and has no answer yet. What the model says
/// of it is then shown nowhere.
pub fn awaits_audit(record: &Record, audited: &HashMap<Spot, usize>, spot: Spot) -> bool {
    audited.get(&spot).is_some_and(|&place| record.audit[place].label.is_none())
}

/// Writes those of the `answers` that have been given and have a fixation, as the commands read them. It says
/// whether there are any, and else leaves no file.
fn write_table(answers: &[Answer], tables: &Labelled, path: &Path) -> Result<bool> {
    let rows = Vec::from_iter(answers.iter().filter_map(|it| Some((it.spot(tables)?, it.label.as_deref()?))));
    let unwritable = |cause| Error::writing(path, cause);
    if rows.is_empty() {
        if path.exists() {
            std::fs::remove_file(path).map_err(unwritable)?;
        }
        return Ok(false);
    }
    let named = rows.into_iter().map(|(spot, label)| (spot, if label.is_empty() { "none" } else { label }));
    let table = tables.table_of(named);
    // The page polls for this, so an unchanged table is left alone.
    if !std::fs::read(path).is_ok_and(|old| old == table) {
        std::fs::write(path, table).map_err(unwritable)?;
    }
    Ok(true)
}

/// The names that the study is labelled with, before any that answers add.
fn choices(record: &Record, tables: &Labelled) -> Vec<String> {
    let of_the_run = || Some(tables.recordings[0].open_features().ok()?.header.choices);
    record.choices.clone().or_else(of_the_run).unwrap_or_default()
}

/// `label` as it is stored: tidied, in the letter case of any of the `known` names, and empty for `none`.
fn spelt(label: &str, known: &[String]) -> Result<String, Status> {
    if label.trim().is_empty() || label.trim().eq_ignore_ascii_case("none") {
        return Ok(String::new());
    }
    let [label] = &names::checked([label]).map_err(Status::invalid_argument)?[..] else {
        unreachable!("it is one")
    };
    Ok(known.iter().find(|name| name.to_lowercase() == label.to_lowercase()).unwrap_or(label).clone())
}

/// The choices, and then the other labels that people have given, in the order of their first use.
fn known_names(record: &Record, tables: &Labelled) -> Vec<String> {
    let mut names = choices(record, tables);
    for label in record.answers.iter().chain(&record.audit).filter_map(|answer| answer.label.as_ref()) {
        if !label.is_empty() && !names.contains(label) {
            names.push(label.clone());
        }
    }
    names
}

/// Puts what was `given` into `record`, and says whether any of it teaches the model.
fn take_answers(record: &mut Record, tables: &Labelled, given: Vec<Given>) -> Result<bool, Status> {
    let known = known_names(record, tables);
    let audited = located(&record.audit, tables);
    let mut taught = located(&record.answers, tables);
    let mut teaches = false;
    for Given { recording, time, label, was } in given {
        let spot = spot_at(tables, &recording, time)?;
        let answer = match audited.get(&spot) {
            Some(&place) => &mut record.audit[place],
            None if !is_taught(tables, spot) => {
                let why = "an area or a correction gives this fixation its label, or it was off the picture";
                return Err(Status::failed_precondition(why));
            }
            None => {
                teaches = true;
                let place = *taught.entry(spot).or_insert_with(|| {
                    record.answers.push(Answer::about(tables, spot, None));
                    record.answers.len() - 1
                });
                &mut record.answers[place]
            }
        };
        let label = label.map(|label| spelt(&label, &known)).transpose()?;
        let was = was.map(|label| spelt(&label, &known)).transpose()?;
        // A request that is sent again finds its own answer.
        if ![&was, &label].contains(&&answer.label) {
            let theirs =
                answer.label.as_deref().map_or("no answer", |it| if it.is_empty() { "none" } else { it });
            let fault =
                format!("somebody else has changed this to \"{theirs}\"; answer again to replace theirs");
            return Err(Status::failed_precondition(fault));
        }
        answer.label = label;
    }
    record.answers.retain(|answer| answer.label.is_some());
    if record.answers.len() > MAX_ROWS {
        return Err(Status::resource_exhausted(format!("the limit is {MAX_ROWS} answers")));
    }
    Ok(teaches)
}

impl Study {
    /// The filled-in audit as a table, if any of it has been answered.
    pub(super) fn audit_table(&self, record: &Record, tables: &Labelled) -> Result<Option<PathBuf>> {
        let path = self.folder.join(AUDIT);
        Ok(write_table(&record.audit, tables, &path)?.then_some(path))
    }

    fn teach(&self, record: &Record) -> Result<()> {
        let mut tables = Labelled::read_quietly(&self.results().0)?;
        let path = self.folder.join(ANSWERS);
        let has_answers = write_table(&record.answers, &tables, &path)?;
        let choices = choices(record, &tables);
        let run_examples = tables.recordings[0].open_features()?.header.examples;
        let is_named = |answer: &Answer| answer.label.as_ref().is_some_and(|label| !label.is_empty());
        let has_labels =
            !choices.is_empty() || !run_examples.is_empty() || record.answers.iter().any(is_named);
        // Naming the choices keeps them even if no answer has any of them.
        let keeps_the_runs = record.choices.is_none() && !run_examples.is_empty();
        let choices = Some(choices).filter(|names| !names.is_empty() && !keeps_the_runs);
        relabel(&mut tables, choices, &Vec::from_iter((has_answers && has_labels).then_some(path)))
    }

    /// After a batch, gives its new results the labels that the others have been taught.
    pub(super) fn teach_again(&self, record: &Record) -> Result<()> {
        let has_been_taught = record.choices.is_some() || !record.answers.is_empty();
        if has_been_taught { self.teach(record) } else { Ok(()) }
    }

    pub fn change(&self, change: Change) -> Result<(), Status> {
        let mut state = lock(&self.state);
        let tables = self.tables(&mut state)?;
        let mut record = state.record.clone();
        let teaches = match change {
            Change::Answers(given) => take_answers(&mut record, &tables, given)?,
            Change::Names(text) => {
                let names = names::in_text(&text);
                let names = names::checked(names.iter().map(String::as_str));
                record.choices =
                    Some(names.map_err(|fault| Status::invalid_argument(format!("the list: {fault}")))?);
                true
            }
            Change::Audit { after, .. } if after != record.audits => return Ok(()),
            Change::Audit { count, .. } if !(1..=MAX_ROWS).contains(&count) => {
                return Err(Status::invalid_argument(format!("an audit has from 1 to {MAX_ROWS} fixations")));
            }
            Change::Audit { count, .. } => {
                // The earlier audit's answers judge nothing any more, so they can teach.
                let is_usable = |it: &Answer| {
                    it.label.is_some() && it.spot(&tables).is_some_and(|spot| is_taught(&tables, spot))
                };
                let freed = Vec::from_iter(record.audit.drain(..).filter(is_usable));
                if !freed.is_empty() {
                    record.answers.extend(freed);
                    audit::draw(&tables, 0, 0)?;
                    self.teach(&record)?;
                    state.revision += 1;
                }
                let tables = self.tables(&mut state)?;
                let spots = audit::draw(&tables, count, record.audits)?;
                record.audit = spots.into_iter().map(|spot| Answer::about(&tables, spot, None)).collect();
                record.audits += 1;
                false
            }
        };
        state.revision += 1;
        if teaches {
            self.teach(&record)?;
        }
        record.save(&self.folder)?;
        state.record = record;
        Ok(())
    }

    /// Each label with its number of fixations, the names that people can give, and how the audit stands.
    pub(super) fn describe_labels(&self, record: &Record, tables: &Labelled) -> Value {
        let mut counts = BTreeMap::<String, (Arc<str>, usize)>::new();
        for label in
            tables.spots().map(|spot| label_of(tables.fixation(spot)).text.clone().unwrap_or_default())
        {
            counts.entry(label.to_lowercase()).or_insert((label, 0)).1 += 1;
        }
        let mut counts = Vec::from_iter(counts.into_values());
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let judge = |table: PathBuf| {
            Accuracy::of_tables(tables, counts.iter().map(|it| it.0.clone()).collect(), &table)
        };
        let verdict = match self.audit_table(record, tables).and_then(|table| table.map(judge).transpose()) {
            Ok(accuracy) => accuracy.as_ref().map(Accuracy::describe),
            Err(_) => {
                Some("Some of its fixations have been corrected since it was drawn. Draw another".to_owned())
            }
        };
        json!({
            "counts": Vec::from_iter(counts.iter().map(|(label, count)| (&**label, count))),
            "choices": choices(record, tables),
            "names": known_names(record, tables),
            "canTeach": tables.recordings[0].features_file().exists(),
            "answers": located(&record.answers, tables).len(),
            "audit": {
                "drawn": record.audits,
                "size": record.audit.len(),
                "answered": record.audit.iter().filter(|answer| answer.label.is_some()).count(),
                "verdict": verdict,
            },
        })
    }
}
