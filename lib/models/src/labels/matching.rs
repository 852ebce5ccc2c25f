//! Labels a place by the examples that it is most like.

use std::sync::Arc;

use scanpath_engine::data::{Label, Picture, Point};
use scanpath_engine::error::Result;

use super::labeller::{Answer, Labeller};
use super::patches::{Grid, PatchFeatures, similarity, unit};

/// A label whose similarity is higher by this much is e times as probable.
const TEMPERATURE: f64 = 0.06;
/// A patch of an example's picture is background if its similarity to every label is below this.
const BACKGROUND_SIMILARITY: f32 = 0.15;
const MOST_BACKGROUND: usize = 4096;

/// The similarity that a label has to beat, given the place's similarity to the background.
fn similarity_needed(to_background: f32) -> f64 {
    f64::from((0.4 * to_background - 0.05).max(0.1))
}

/// What the examples have shown so far.
pub struct Lessons {
    features: PatchFeatures,
    /// Each label with the sum of its examples' features.
    labels: Vec<(Arc<str>, Vec<f32>)>,
    /// One in every `step` patches of their pictures.
    patches: Vec<Vec<f32>>,
    step: usize,
    last: Option<Arc<Grid>>,
}

impl Lessons {
    pub fn new(features: PatchFeatures) -> Self {
        Self { features, labels: Vec::new(), patches: Vec::new(), step: 1, last: None }
    }

    pub fn learn(&mut self, label: &Arc<str>, picture: &Picture, at: Point) -> Result<()> {
        let grid = self.features.of(picture)?;
        match self.labels.iter_mut().find(|(known, _)| known == label) {
            Some((_, sum)) => sum.iter_mut().zip(grid.around(at)).for_each(|(sum, value)| *sum += value),
            None => self.labels.push((label.clone(), grid.around(at))),
        }
        if self.last.replace(grid.clone()).is_none_or(|last| !Arc::ptr_eq(&last, &grid)) {
            self.patches.extend(grid.patches().step_by(self.step).map(|patch| unit(patch.to_vec())));
        }
        // An odd step avoids sampling the same columns in every row.
        if self.patches.len() > MOST_BACKGROUND {
            self.patches = self.patches.drain(..).step_by(3).collect();
            self.step *= 3;
        }
        Ok(())
    }

    /// `strictness` is added to the similarity that a label has to beat.
    pub fn into_model(self, strictness: f64) -> Matching {
        let labels = Vec::from_iter(self.labels.into_iter().map(|(label, sum)| (label, unit(sum))));
        let mut background = self.patches;
        background
            .retain(|patch| labels.iter().all(|(_, mean)| similarity(mean, patch) < BACKGROUND_SIMILARITY));
        Matching { features: self.features, labels, background, strictness }
    }
}

pub struct Matching {
    features: PatchFeatures,
    labels: Vec<(Arc<str>, Vec<f32>)>,
    background: Vec<Vec<f32>>,
    strictness: f64,
}

impl Labeller for Matching {
    fn label(&mut self, picture: &Picture, at: Point) -> Result<Answer> {
        let seen = self.features.of(picture)?.around(at);
        let to_background = self.background.iter().map(|patch| similarity(patch, &seen)).fold(0.0, f32::max);
        let scores =
            self.labels.iter().map(|(label, mean)| (Some(label), f64::from(similarity(mean, &seen))));
        // Having no label is one of the choices.
        let scores =
            Vec::from_iter(scores.chain([(None, similarity_needed(to_background) + self.strictness)]));
        let (text, best) = scores.iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a choice");
        let total: f64 = scores.iter().map(|(_, score)| ((score - best) / TEMPERATURE).exp()).sum();
        Ok(Answer::Known(Label::new(text.cloned(), Some(1.0 / total))))
    }
}
