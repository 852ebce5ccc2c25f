//! Picks the fixations whose labels would teach the model most.

use scanpath_engine::data::Author;
use scanpath_engine::error::Result;
use scanpath_engine::terminal;
use scanpath_models::labels::vectors::{columns, greatest};

use super::audit::{self, Audit};
use super::results::{Labelled, Spot, label_of};
use crate::study::text::counted;

pub const MOST_QUESTIONS: usize = 1000;
/// Questions are chosen among this many of the most doubtful fixations.
const CANDIDATES: usize = 1500;
/// How fast an answer's use for another fixation falls with their two kinds of difference.
const APPEARANCE_RATE: f32 = 4.0;
const MEANING_RATE: f32 = 1.5;

/// Each question is a doubtful fixation that is like many other doubtful ones, and unlike the earlier questions.
pub fn ask(study: &Labelled, count: usize) -> Result<Vec<Spot>> {
    study.headers()?;
    let audit = Audit::read(study)?;
    let settled = audit::settled(study)?;
    let doubt = |spot: Spot| {
        let label = label_of(study.fixation(spot));
        let is_open = label.by == Some(Author::Model) && !audit.has(spot) && !settled.contains(&spot);
        // Even a sure label can be asked about, once all the others have been.
        Some((spot, 1.001 - label.probability.filter(|_| is_open)?.clamp(0.0, 1.0) as f32))
    };
    let mut candidates = Vec::from_iter(study.spots().filter_map(doubt));
    candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
    candidates.truncate(CANDIDATES);
    let features = study.features_at(&Vec::from_iter(candidates.iter().map(|(spot, _)| *spot)))?;
    let seen = candidates.into_iter().zip(features).filter_map(|(candidate, own)| Some((candidate, own?)));
    let ((spots, doubts), features): ((Vec<_>, Vec<_>), Vec<_>) = seen.unzip();
    if spots.len() < count {
        terminal::note(format_args!(
            "the study has only {} left to ask about; those that have an answer, or are in the audit, are left out",
            counted(spots.len(), "fixation")
        ));
    }

    let appearances = columns(features.iter().map(|own| &own.appearance));
    let meanings = columns(features.iter().map(|own| &own.meaning));
    let likeness = (appearances.transpose() * &appearances)
        .zip_map(&(meanings.transpose() * &meanings), |a, m| {
            (-APPEARANCE_RATE * (1.0 - a) - MEANING_RATE * (1.0 - m)).exp().min(1.0)
        });
    let mut doubts = columns([&doubts]);
    let mut questions = Vec::new();
    while questions.len() < count.min(spots.len()) {
        let mut uses = (&likeness * &doubts).component_mul(&doubts);
        questions.iter().for_each(|&asked| uses[asked] = f32::MIN);
        let (best, _) = greatest(uses.iter().copied());
        doubts.zip_apply(&likeness.column(best), |doubt, likeness| *doubt *= 1.0 - likeness);
        questions.push(best);
    }
    Ok(questions.into_iter().map(|index| spots[index]).collect())
}
