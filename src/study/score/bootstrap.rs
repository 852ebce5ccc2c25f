//! Compares two systems' captions of the same clips, by a paired bootstrap.

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

use super::file::Pair;
use super::{Judged, NAMES, Scores};

pub const RESAMPLES: usize = 1000;
/// With fewer recordings than this, resampling them says too little.
const FEWEST_RECORDINGS: usize = 5;

pub struct Comparison {
    /// What was resampled: `recordings` or `captions`.
    pub unit: &'static str,
    /// For each score, the middle 95 % of the system's lead over the baseline.
    pub intervals: [Option<[f64; 2]>; NAMES.len()],
}

/// Clips of one recording are alike, so they are drawn together where the pairs say which those are.
fn units(pairs: &[Pair]) -> (&'static str, Vec<Vec<usize>>) {
    let mut recordings = BTreeMap::<_, Vec<usize>>::new();
    for (index, pair) in pairs.iter().enumerate() {
        recordings.entry(&pair.recording).or_default().push(index);
    }
    if recordings.len() >= FEWEST_RECORDINGS && !recordings.contains_key(&None) {
        ("recordings", recordings.into_values().collect())
    } else {
        ("captions", (0..pairs.len()).map(|index| vec![index]).collect())
    }
}

pub fn compare(pairs: &[Pair], system: &[Judged], baseline: &[Judged], seed: u64) -> Comparison {
    let (unit, units) = units(pairs);
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut leads = [const { Vec::new() }; NAMES.len()];
    for _ in 0..RESAMPLES {
        let drawn: Vec<usize> =
            units.iter().filter_map(|_| units.choose(&mut random)).flatten().copied().collect();
        let [ours, theirs] =
            [system, baseline].map(|all| Scores::of(&Vec::from_iter(drawn.iter().map(|&index| &all[index]))));
        for (leads, (ours, theirs)) in leads.iter_mut().zip(ours.0.into_iter().zip(theirs.0)) {
            leads.extend(ours.zip(theirs).map(|(ours, theirs)| ours - theirs));
        }
    }
    let intervals = leads.map(|mut leads| {
        leads.sort_by(f64::total_cmp);
        (leads.len() == RESAMPLES).then(|| [leads[RESAMPLES / 40], leads[RESAMPLES - 1 - RESAMPLES / 40]])
    });
    Comparison { unit, intervals }
}
