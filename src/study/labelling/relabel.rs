//! Labels a study again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use scanpath_engine::data::{Author, Features, Label};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::formats::write::edits;
use scanpath_models::compute::{Device, DeviceChoice};
use scanpath_models::labels::classifier::Classifier;
use scanpath_models::labels::names::Names;
use scanpath_models::labels::things::Census;
use scanpath_models::package::ModelName;

use super::audit::Audit;
use super::lesson::Lesson;
use super::results::{Kept, Labelled, Recording, Spot, label_of};
use super::saving::{self, Saving};
use crate::ops::label::examples::for_a_classifier;
use crate::study::text::{counted, listed};

/// A correction is final. An answer, which has a probability of 1, holds as long as it is among the examples.
fn is_a_correction(label: &Label) -> bool {
    label.by == Some(Author::Person) && label.probability.is_none()
}

/// Opens the vocabulary of the model that made the study's features.
pub(super) fn names_for(study: &Labelled, device: &Device) -> Result<Arc<Names>> {
    let model = study.recordings[0].open_features()?.header.model;
    Ok(Names::open(&ModelName::from_stored(&model), device)?.into())
}

/// The features of `recording`, which must fit the model of `names`, and the `examples` if there are any.
pub(super) fn kept_for(recording: &Recording, names: &Names, example: Option<&Features>) -> Result<Kept> {
    let kept = recording.kept()?;
    let fits = |own: &Features| {
        own.meaning.len() == names.width()
            && example.is_none_or(|it| it.appearance.len() == own.appearance.len())
    };
    match kept.features.iter().flatten().next().is_none_or(fits) {
        true => Ok(kept),
        false => {
            Err(Error::in_file(&recording.features_file(), "it does not fit its model; run the graph again"))
        }
    }
}

/// Gives each recording the labels that `label` makes from its number and its features, and saves its table.
/// Returns how many have changed.
fn apply(
    study: &mut Labelled,
    lesson: &Lesson,
    names: &Names,
    label: impl Fn(usize, &[&Features]) -> Vec<Label>,
) -> Result<usize> {
    let mark = lesson.mark();
    let mut changed = 0;
    for (number, recording) in study.recordings.iter_mut().enumerate() {
        let kept = kept_for(recording, names, lesson.examples.first().map(|example| &example.features))?;
        let (rows, features) = kept.seen();
        for (row, new) in rows.into_iter().zip(label(number, &features)) {
            let fixation = &mut recording.fixations[row];
            if is_a_correction(label_of(fixation)) {
                continue;
            }
            let new = match lesson.answers.get(&Spot { recording: number, row }) {
                Some(answer) => Label::new(answer.clone(), Some(1.0)).given_by(Author::Person),
                None => new.given_by(Author::Model),
            };
            changed += usize::from(new.text != label_of(fixation).text);
            fixation.label = Some(new);
        }
        saving::save(recording, &kept.header.stream, &mark)?;
    }
    Ok(changed)
}

fn name_together(study: &mut Labelled, names: &Names) -> Result<usize> {
    let mut census = Census::default();
    let count = |recording: &Recording| Ok(census.count(&kept_for(recording, names, None)?.seen().1, names));
    let things = study.recordings.iter().map(count).collect::<Result<Vec<_>>>()?;
    let named = census.finish(names);
    let label = |recording: usize, features: &[&Features]| named.labels(features, &things[recording], names);
    apply(study, &Lesson::default(), names, label)
}

/// Labels `study` from `choices` and the `tables` of examples, and from those of its run.
pub fn relabel(study: &mut Labelled, choices: Option<Vec<String>>, tables: &[PathBuf]) -> Result<()> {
    let saving = Saving::begin(study)?;
    let device = Device::open(DeviceChoice::Cpu)?;
    let audit = Audit::read(study)?;
    let mut lesson = Lesson::new(study, choices, tables, &audit, &device)?;
    let names = names_for(study, &device)?;
    let (changed, labels) = if lesson.is_for_free_words() {
        (name_together(study, &names)?, "free words".to_owned())
    } else {
        let examples = for_a_classifier(&lesson.examples);
        let classifier = Classifier::new(names.clone(), &lesson.choices, &examples, lesson.strictness)?;
        for answer in lesson.answers.values_mut().flatten() {
            let spelling = classifier.labels().find(|label| label.to_lowercase() == answer.to_lowercase());
            *answer = spelling.expect("each example's label is one of the classifier's").clone();
        }
        let changed = apply(study, &lesson, &names, |_, places| classifier.label_all(places))?;
        (changed, listed(&Vec::from_iter(classifier.labels().map(|label| &**label))))
    };
    audit.renew(study)?;
    saving.finish()?;
    let fixations = counted(study.spots().count(), "fixation");
    let examples = counted(lesson.examples.len(), "example");
    terminal::note(format_args!("labelled {fixations} with {labels}, from {examples}; {changed} changed"));
    Ok(())
}

/// After a batch in free words, gives each thing one name in all its recordings. It leaves a study alone that
/// has other labels, or that anybody has edited or labelled again.
pub fn name_batch_together(folder: &Path) -> Result<()> {
    let Ok(mut study) = Labelled::read_quietly(folder) else { return Ok(()) };
    let is_untouched = |recording: &Recording| {
        edits::is_as_written(&recording.table) == Some(true)
            && edits::relabelling_of(&recording.table).is_none_or(|mark| mark.lesson.is_none())
            && recording
                .open_features()
                .is_ok_and(|it| it.header.choices.is_empty() && it.header.examples.is_empty())
    };
    let is_new = |recording: &Recording| edits::relabelling_of(&recording.table).is_none();
    if study.recordings.iter().all(is_untouched) && study.recordings.iter().any(is_new) {
        let _turn = saving::take_turn(folder)?;
        let names = names_for(&study, &Device::open(DeviceChoice::Cpu)?)?;
        name_together(&mut study, &names)?;
    }
    Ok(())
}
