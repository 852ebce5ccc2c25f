//! Gathers what a study is to be labelled from: the names and examples of its run, and the user's new ones.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::formats::study::examples::{self, MAX_ROWS};
use scanpath_io::formats::study::features::{Header, Taught};
use scanpath_io::formats::write::edits;
use scanpath_models::compute::Device;
use scanpath_models::labels::describing::Describer;
use scanpath_models::labels::vectors::similarity;
use scanpath_models::package::ModelName;
use sha2::{Digest, Sha256};

use super::audit::{Audit, is_same_look};
use super::results::{Labelled, Spot};
use crate::ops::label::examples as pictures;
use crate::study::text::counted;

#[derive(Default)]
pub struct Lesson {
    pub choices: Vec<String>,
    /// Whether those are not the run's.
    has_new_choices: bool,
    pub examples: Vec<Taught>,
    /// The examples that are fixations of the study, with their labels.
    pub answers: HashMap<Spot, Option<Arc<str>>>,
    pub strictness: f64,
}

fn labels_of(choices: &[String], examples: &[Taught]) -> Vec<String> {
    let labels = choices.iter().chain(examples.iter().filter_map(|example| example.label.as_ref()));
    labels.map(|label| label.to_lowercase()).collect()
}

impl Lesson {
    /// The `tables` add to the latest `choices`, or else to the run's names and examples. A table that has other
    /// labels altogether starts anew.
    pub fn new(
        study: &Labelled,
        choices: Option<Vec<String>>,
        tables: &[PathBuf],
        audit: &Audit,
        device: &Device,
    ) -> Result<Self> {
        let headers = study.headers()?;
        let run = &headers[0];
        let mut lesson = Self { strictness: run.strictness, ..Self::default() };
        let rows = tables.iter().map(|table| pictures::read(table)).collect::<Result<Vec<_>>>()?;
        let (stills, moments): (Vec<_>, Vec<_>) =
            rows.into_iter().flatten().partition(|row| matches!(row.spot, examples::Spot::At(_)));
        if stills.len() + moments.len() > MAX_ROWS {
            return Err(Error::input(format!("the tables are over the limit of {MAX_ROWS} examples")));
        }
        lesson.add_answers(study, &moments, audit)?;
        if !stills.is_empty() {
            let [model, features] = [&run.model, &run.features].map(|name| ModelName::from_stored(name));
            lesson
                .examples
                .extend(pictures::describe(&mut Describer::open(&model, &features, device)?, stills)?);
        }
        if !tables.is_empty() && lesson.examples.is_empty() {
            return Err(Error::input("no example is left to learn from"));
        }
        let new = labels_of(&[], &lesson.examples);
        let continues = |old: Vec<String>| new.is_empty() || new.iter().any(|label| old.contains(label));
        let latest = study.recordings.iter().find_map(|it| edits::relabelling_of(&it.table)?.choices);
        let latest = latest.filter(|latest| !tables.is_empty() && continues(labels_of(latest, &[])));
        if let Some(choices) = choices.or(latest) {
            lesson.choices = choices;
            lesson.has_new_choices = true;
        } else if continues(labels_of(&run.choices, &run.examples)) {
            lesson.add_those_of_the_run(study, &headers)?;
        }
        Ok(lesson)
    }

    fn add_answers(&mut self, study: &Labelled, rows: &[examples::Example], audit: &Audit) -> Result<()> {
        let mut answers = study.answers(rows)?;
        let audited = answers.extract_if(.., |answer| audit.has(answer.spot)).count();
        if audited > 0 {
            terminal::warn(format_args!(
                "examples that are in the audit are left out, since they must not teach the model that they \
                 judge: {audited}. `--audit N --seed 1` draws another audit, and frees them"
            ));
        }
        let features = study.features_at(&Vec::from_iter(answers.iter().map(|answer| answer.spot)))?;
        let unseen = features.iter().filter(|features| features.is_none()).count();
        if unseen > 0 {
            let those = counted(unseen, "example");
            terminal::warn(format_args!("nothing is learnt from {those} in an area or on no picture"));
        }
        for (answer, features) in answers.into_iter().zip(features) {
            let Some(features) = features else { continue };
            self.examples.push(Taught {
                label: answer.label.as_deref().map(str::to_owned),
                time: None,
                features,
            });
            self.answers.insert(answer.spot, answer.label);
        }
        Ok(())
    }

    fn add_those_of_the_run(&mut self, study: &Labelled, headers: &[Header]) -> Result<()> {
        let labels = |header: &Header| labels_of(&header.choices, &header.examples);
        if let Some(other) = headers.iter().position(|header| labels(header) != labels(&headers[0])) {
            let [first, other] = [0, other].map(|index| &study.recordings[index].name);
            let fault =
                format!("{first} and {other} were run with different labels; say which with --choices");
            return Err(Error::input(fault));
        }
        self.choices = headers[0].choices.clone();
        // A new example of the same look takes the place of the run's.
        let is_given_again = |old: &Taught| {
            let is_it =
                |new: &Taught| is_same_look(similarity(&new.features.appearance, &old.features.appearance));
            self.examples.iter().any(is_it)
        };
        let kept = Vec::from_iter(headers[0].examples.iter().filter(|old| !is_given_again(old)).cloned());
        self.examples.splice(..0, kept);
        Ok(())
    }

    pub fn is_for_free_words(&self) -> bool {
        self.choices.is_empty() && self.examples.is_empty()
    }

    /// What the tables that it labels are marked with.
    pub fn mark(&self) -> edits::Relabelling {
        edits::Relabelling {
            lesson: (!self.is_for_free_words()).then(|| self.digest()),
            choices: self.has_new_choices.then(|| self.choices.clone()),
        }
    }

    fn digest(&self) -> String {
        let mut digest =
            Sha256::new_with_prefix(serde_json::json!([self.choices, self.examples]).to_string());
        self.examples
            .iter()
            .for_each(|example| digest.update(bytemuck::cast_slice(&example.features.appearance)));
        hex::encode(&digest.finalize()[..8])
    }
}
