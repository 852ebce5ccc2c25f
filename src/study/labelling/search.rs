//! Finds the fixations of a study that were on what some words describe.

use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::write::with_formula_guard;
use scanpath_models::compute::{Device, DeviceChoice};
use scanpath_models::labels::classifier::Classifier;
use scanpath_models::labels::names;

use super::relabel::{kept_for, names_for};
use super::results::{Labelled, Spot};

/// In a large study some fixation is a little like anything. So the thing counts as being there only if one is
/// this likely to be on it.
const SURELY_THERE: f64 = 0.95;

/// The fixations that are more likely than not on the thing, the likeliest first, with those probabilities.
pub fn find(study: &Labelled, words: &str) -> Result<Vec<(Spot, f64)>> {
    let name = names::checked([words])
        .map_err(|_| Error::input("search for 1 to 100 characters, but not `none`"))?;
    study.headers()?;
    let names = names_for(study, &Device::open(DeviceChoice::Cpu)?)?;
    let classifier = Classifier::new(names.clone(), &name, &[], 0.0)?;
    let mut found = Vec::new();
    for (recording, own) in study.recordings.iter().enumerate() {
        let kept = kept_for(own, &names, None)?;
        let (rows, features) = kept.seen();
        let hits =
            rows.into_iter().zip(classifier.label_all(&features)).filter(|(_, label)| label.text.is_some());
        found.extend(hits.filter_map(|(row, label)| Some((Spot { recording, row }, label.probability?))));
    }
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    if found.first().is_some_and(|(_, best)| *best < SURELY_THERE) {
        found.clear();
    }
    Ok(found)
}

pub fn table(study: &Labelled, found: &[(Spot, f64)]) -> Vec<u8> {
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["recording", "start", "end", "score"]).expect("it writes to memory");
    for &(spot, score) in found {
        let name = with_formula_guard(&study.recordings[spot.recording].name);
        let fixation = study.fixation(spot);
        let [start, end, score] =
            [fixation.start.seconds(), fixation.end.seconds(), score].map(|it| it.to_string());
        table.write_record([name, start, end, score]).expect("it writes to memory");
    }
    table.into_inner().expect("it writes to memory")
}
