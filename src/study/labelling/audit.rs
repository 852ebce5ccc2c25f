//! Draws the random sample by which a study's labels are judged, and keeps it apart from what teaches them.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::formats::study::audit::{self, Drawn};
use scanpath_io::formats::write::edits;
use scanpath_models::labels::vectors::similarity;

use super::results::{Labelled, Spot, is_by_a_person, label_of, middle_of};
use crate::ops::label::examples;
use crate::study::text::counted;

/// Whether two appearances with this `similarity` are of one look, though its frame or place may differ a little.
pub(super) fn is_same_look(similarity: f32) -> bool {
    similarity > 0.97
}

/// An example of the run is a fixation that went on at its time and is at least this like it.
const LIKE_ITS_EXAMPLE: f32 = 0.8;

/// The fixations of the latest audit, each with the label that it had then.
pub struct Audit(HashMap<Spot, Option<String>>);

impl Audit {
    pub fn read(study: &Labelled) -> Result<Self> {
        let numbers =
            study.recordings.iter().enumerate().map(|(number, recording)| (&recording.name, number));
        let numbers = HashMap::<_, _>::from_iter(numbers);
        let locate = |Drawn { recording, time, label }| {
            let recording = *numbers.get(&recording)?;
            Some((Spot { recording, row: study.row_at(recording, time)? }, label))
        };
        Ok(Self(audit::read(&study.folder)?.into_iter().filter_map(locate).collect()))
    }

    pub fn has(&self, spot: Spot) -> bool {
        self.0.contains_key(&spot)
    }

    fn save(&self, study: &Labelled) -> Result<()> {
        let mut spots = Vec::from_iter(&self.0);
        spots.sort();
        let drawn = |(&spot, label): (&Spot, &Option<String>)| Drawn {
            recording: study.recordings[spot.recording].name.clone(),
            time: middle_of(study.fixation(spot)),
            label: label.clone(),
        };
        audit::write(&study.folder, &Vec::from_iter(spots.into_iter().map(drawn)))
    }

    /// Notes the labels that a model has just given.
    pub(super) fn renew(mut self, study: &Labelled) -> Result<()> {
        for (&spot, label) in self.0.iter_mut().filter(|(spot, _)| !is_by_a_person(study.fixation(**spot))) {
            *label = text_at(study, spot);
        }
        if self.0.is_empty() { Ok(()) } else { self.save(study) }
    }
}

fn text_at(study: &Labelled, spot: Spot) -> Option<String> {
    label_of(study.fixation(spot)).text.as_deref().map(str::to_owned)
}

/// The fixations whose labels are a person's, or that were examples in their run. They say nothing of the model.
pub(super) fn settled(study: &Labelled) -> Result<HashSet<Spot>> {
    let mut settled = HashSet::from_iter(study.spots().filter(|&spot| is_by_a_person(study.fixation(spot))));
    for (number, recording) in study.recordings.iter().enumerate() {
        let has_moments = recording.features_file().exists()
            && recording.open_features()?.header.examples.iter().any(|example| example.time.is_some());
        let Some(kept) = has_moments.then(|| recording.kept()).transpose()? else { continue };
        for example in &kept.header.examples {
            let Some(row) = example.time.and_then(|time| study.row_at(number, time)) else { continue };
            let likeness = kept.features[row]
                .as_ref()
                .map(|own| similarity(&own.appearance, &example.features.appearance));
            if likeness.is_some_and(|likeness| likeness >= LIKE_ITS_EXAMPLE) {
                settled.insert(Spot { recording: number, row });
            }
        }
    }
    Ok(settled)
}

/// Draws `count` fixations, in random order, so that any first part of them is a random sample too.
pub fn draw(study: &Labelled, count: usize, seed: u64) -> Result<Vec<Spot>> {
    let settled = settled(study)?;
    // With all of them shuffled, an audit that is drawn again after more answers keeps its other fixations.
    let mut spots = Vec::from_iter(study.spots());
    spots.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    spots.retain(|spot| !settled.contains(spot));
    spots.truncate(count);
    if spots.len() < count {
        let all = counted(spots.len(), "fixation");
        terminal::note(format_args!("the study has only {all} that no person has labelled"));
    }
    Audit(spots.iter().map(|&spot| (spot, text_at(study, spot))).collect()).save(study)?;
    Ok(spots)
}

/// A filled-in audit.
pub struct Checked {
    /// The sample's fixations, each with its right label.
    pub sample: Vec<(Spot, Option<Arc<str>>)>,
    /// The fixations that the sample was drawn from.
    pub population: Vec<Spot>,
    pub warnings: Vec<String>,
}

impl Checked {
    pub fn read(study: &Labelled, table: &Path) -> Result<Self> {
        let answers = study.answers(&examples::read(table)?)?;
        let audit = Audit::read(study)?;
        let mut settled = settled(study)?;
        let is_edited =
            Vec::from_iter(study.recordings.iter().map(|it| edits::is_as_written(&it.table) == Some(false)));
        for answer in &answers {
            let Some(judged) = audit.0.get(&answer.spot) else { continue };
            let is_an_example = settled.remove(&answer.spot) && !is_by_a_person(study.fixation(answer.spot));
            let is_corrected = *judged != text_at(study, answer.spot)
                && (is_by_a_person(study.fixation(answer.spot)) || is_edited[answer.spot.recording]);
            if is_an_example || is_corrected {
                let fault = "this fixation has been corrected or made an example since the audit was drawn, so \
                             the audit would flatter the labels; draw another with `scanpath label --audit N \
                             --seed 1`";
                return Err(Error::input(fault).within(&answer.row));
            }
        }
        let (taught, sample): (Vec<_>, Vec<_>) =
            answers.into_iter().partition(|it| settled.contains(&it.spot));
        if sample.is_empty() {
            let fault = "a person has labelled all of its fixations in the results, so they cannot judge the \
                         model; draw an audit with `scanpath label --audit N`";
            return Err(Error::in_file(table, fault));
        }
        let mut warnings = Vec::new();
        if !taught.is_empty() {
            let those = counted(taught.len(), "fixation");
            warnings.push(format!("the audit leaves out {those} that a person had labelled in the results"));
        }
        Ok(Self {
            sample: sample.into_iter().map(|answer| (answer.spot, answer.label)).collect(),
            population: study.spots().filter(|spot| !settled.contains(spot)).collect(),
            warnings,
        })
    }
}
