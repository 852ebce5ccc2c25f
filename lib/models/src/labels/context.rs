//! Lets the earlier fixations of a recording help with labels that have few examples.
//!
//! People look at the same things again. So a place takes in the scores of earlier ones that look like it, and
//! for a label that has only a name, its surest places so far act as examples.

use std::collections::VecDeque;

use nalgebra::DMatrix;
use scanpath_engine::data::Features;

use super::vectors::{add_to, columns, similarity, softmax};

/// A label with more examples than this needs no help.
const FEW_EXAMPLES: usize = 10;
/// How many earlier places are remembered.
const MOST_PLACES: usize = 500;
/// An earlier place weighs 1 if it looks the same, and that falls at this rate with their difference.
const RATE: f32 = 10.0;
/// What a place's own score weighs beside those, and what is added to their mean, which flattens the peaks.
const OWN_WEIGHT: f32 = 0.1;
const BIAS: f32 = 0.2;
/// A place counts as a label's example by this power of its probability.
const SURENESS: i32 = 4;
/// This many such examples have half of their full effect,
const HALF_EFFECT: f32 = 2.0;
/// which is to add the likeness to them, so weighted, and a constant, and to take off this share of the score.
const LIKENESS_WEIGHT: f32 = 6.0;
const CONSTANT: f32 = -1.6;
const SCORE_SHARE: f32 = 0.35;

/// The sum of the appearances of a label's sure places, and how many those are.
#[derive(Clone, Default)]
struct Prototype {
    sum: Vec<f32>,
    length: f32,
    count: f32,
}

impl Prototype {
    fn correction(&self, appearance: &[f32], score: f32) -> f32 {
        if self.sum.is_empty() {
            return 0.0;
        }
        let likeness = similarity(&self.sum, appearance) / self.length;
        self.count / (self.count + HALF_EFFECT)
            * (LIKENESS_WEIGHT * likeness + CONSTANT - SCORE_SHARE * score)
    }

    fn add(&mut self, appearance: &[f32], probability: f32) {
        let weight = probability.powi(SURENESS);
        if weight > 1e-4 {
            self.sum.resize(appearance.len(), 0.0);
            add_to(&mut self.sum, weight, appearance);
            self.length = similarity(&self.sum, &self.sum).sqrt().max(f32::MIN_POSITIVE);
            self.count += weight;
        }
    }
}

/// What one recording has shown so far.
#[derive(Default)]
pub struct Context {
    /// The latest places' appearances, and their scores as they came.
    appearances: VecDeque<Vec<f32>>,
    scores: VecDeque<Vec<f32>>,
    /// For each row of the scores.
    prototypes: Vec<Prototype>,
}

impl Context {
    /// Changes `scores`, which has a column for each of the recording's next `places`. Its rows are for "none" and
    /// then for the labels, which have these numbers of `examples`.
    pub(super) fn apply(&mut self, places: &[&Features], examples: &[usize], scores: &mut DMatrix<f32>) {
        let rows_with = |most: usize| (1..=examples.len()).filter(move |row| examples[row - 1] <= most);
        if rows_with(FEW_EXAMPLES).next().is_none() {
            return;
        }
        scores.column_iter_mut().for_each(|mut column| column.add_scalar_mut(-column[0]));
        let known = self.appearances.len();
        self.appearances.extend(places.iter().map(|place| place.appearance.clone()));
        self.scores.extend(scores.column_iter().map(|column| column.iter().copied().collect()));
        let mut weights = columns(&self.appearances).transpose() * columns(self.appearances.range(known..));
        for (own, mut column) in (known..).zip(weights.column_iter_mut()) {
            for (other, weight) in column.iter_mut().enumerate() {
                let is_remembered = other < own && own - other <= MOST_PLACES;
                *weight = if is_remembered { (RATE * (*weight - 1.0)).exp() } else { 0.0 };
            }
            column[own] = OWN_WEIGHT;
            column /= column.sum();
        }
        let smoothed = columns(&self.scores) * weights;

        self.prototypes.resize(scores.nrows(), Prototype::default());
        for (index, (place, mut column)) in places.iter().zip(scores.column_iter_mut()).enumerate() {
            rows_with(FEW_EXAMPLES).for_each(|row| column[row] = smoothed[(row, index)] + BIAS);
            let mut probabilities = Vec::from_iter(column.iter().copied());
            softmax(&mut probabilities);
            for row in rows_with(0) {
                column[row] += self.prototypes[row].correction(&place.appearance, column[row]);
                self.prototypes[row].add(&place.appearance, probabilities[row]);
            }
        }
        let excess = self.appearances.len().saturating_sub(MOST_PLACES);
        self.appearances.drain(..excess);
        self.scores.drain(..excess);
    }
}

#[test]
fn a_doubtful_look_follows_a_sure_one_at_the_same_thing_whether_they_come_together_or_apart() {
    let [thing, other] = [[1.0, 0.0], [0.0, 1.0]].map(|vector| Features::new(&vector, &vector));
    let places = [&thing, &thing, &other];
    let raw = DMatrix::from_column_slice(2, 3, &[0.0, 5.0, 0.0, -1.0, 0.0, -1.0]);
    let mut together = raw.clone();
    Context::default().apply(&places, &[0], &mut together);
    assert!(together[(1, 1)] > 3.0 && together[(1, 2)] < -1.0, "{together}");

    let mut context = Context::default();
    for (index, place) in places.into_iter().enumerate() {
        let mut alone = raw.columns(index, 1).into_owned();
        context.apply(&[place], &[0], &mut alone);
        assert!((alone[1] - together[(1, index)]).abs() < 1e-4);
    }
}
