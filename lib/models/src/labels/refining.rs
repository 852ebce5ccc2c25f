//! Corrects labels' scores near their examples, by kernel logistic regression.
//!
//! The correction fades with the distance from every example. So a few examples change little, and many draw
//! the borders between the labels themselves.

use nalgebra::DMatrix;
use scanpath_engine::data::Features;

use super::vectors::{columns, softmax};

/// The kernel is a peak of this height, which falls at these rates with the two similarities,
const PEAK: f32 = 25.0;
const APPEARANCE_RATE: f32 = 2.5;
const MEANING_RATE: f32 = 1.5;
/// on a slope along the similarity of appearance, and a constant.
const SLOPE: f32 = 3.0;
const CONSTANT: f32 = 0.5;
/// The fit's error shrinks by about e to this.
const PRECISION: f32 = 10.0;

pub struct Refinement {
    /// A row for each example.
    appearances: DMatrix<f32>,
    meanings: DMatrix<f32>,
    /// A row for each class, and a column for each example.
    weights: DMatrix<f32>,
}

impl Refinement {
    /// `scores` has a row for each class and a column for each of `examples`, whose right rows are `classes`.
    pub fn fit(examples: &[&Features], classes: &[usize], scores: &DMatrix<f32>) -> Self {
        let mut refinement = Self {
            appearances: columns(examples.iter().map(|example| &example.appearance)).transpose(),
            meanings: columns(examples.iter().map(|example| &example.meaning)).transpose(),
            weights: DMatrix::zeros(scores.nrows(), scores.ncols()),
        };
        let kernel = refinement.kernel(examples);
        // Nesterov's method. At the optimum, an example's weights are its errors.
        let steepest = kernel.column_iter().map(|column| column.lp_norm(1)).fold(0.0, f32::max);
        let step = 1.0 / (1.0 + steepest / 2.0);
        let momentum = (1.0 - step.sqrt()) / (1.0 + step.sqrt());
        let mut ahead = refinement.weights.clone();
        for _ in 0..(PRECISION / step.sqrt()) as usize {
            let mut errors = scores + &ahead * &kernel;
            for (column, &class) in errors.as_mut_slice().chunks_mut(scores.nrows()).zip(classes) {
                softmax(column);
                column[class] -= 1.0;
            }
            let next = &ahead - (errors + &ahead) * step;
            ahead = &next + (&next - &refinement.weights) * momentum;
            refinement.weights = next;
        }
        refinement
    }

    /// A row for each example, and a column for each of `places`.
    fn kernel(&self, places: &[&Features]) -> DMatrix<f32> {
        let mut kernel = &self.appearances * columns(places.iter().map(|place| &place.appearance));
        let meaning = &self.meanings * columns(places.iter().map(|place| &place.meaning));
        kernel.zip_apply(&meaning, |appearance, meaning| {
            let distance = APPEARANCE_RATE * (1.0 - *appearance) + MEANING_RATE * (1.0 - meaning);
            *appearance = PEAK * (-distance).exp() + SLOPE * *appearance + CONSTANT;
        });
        kernel
    }

    /// What to add to the scores of `places`.
    pub fn of(&self, places: &[&Features]) -> DMatrix<f32> {
        &self.weights * self.kernel(places)
    }
}

#[test]
fn it_overrules_wrong_scores_at_an_example_and_leaves_a_far_place_alone() {
    let along = |axis: usize| {
        let vector = Vec::from_iter((0..3).map(|other| f32::from(other == axis)));
        Features::new(&vector, &vector)
    };
    let [first, second, far] = [0, 1, 2].map(along);
    let wrong = DMatrix::from_column_slice(2, 2, &[0.0, 2.0, 2.0, 0.0]);
    let changes = Refinement::fit(&[&first, &second], &[0, 1], &wrong).of(&[&first, &second, &far]);
    let leads = changes.row(0) - changes.row(1);
    assert!(leads[0] > 3.0 && leads[1] < -3.0 && leads[2].abs() < 0.01, "{leads}");
}
