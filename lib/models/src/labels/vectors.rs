//! Arithmetic on features.

use nalgebra::{DMatrix, DVectorView};

/// The same direction, with a length of 1.
pub fn unit(vector: Vec<f32>) -> Vec<f32> {
    let length = similarity(&vector, &vector).sqrt().max(f32::MIN_POSITIVE);
    vector.into_iter().map(|value| value / length).collect()
}

/// The cosine similarity of two unit vectors: 1 if they are the same, and about 0 if they are unrelated.
pub fn similarity(a: &[f32], b: &[f32]) -> f32 {
    DVectorView::from(a).dot(&DVectorView::from(b))
}

pub fn add_to(sum: &mut [f32], weight: f32, vector: &[f32]) {
    sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += weight * value);
}

/// A matrix with a column for each of `vectors`.
pub fn columns<'a>(vectors: impl IntoIterator<Item = &'a Vec<f32>>) -> DMatrix<f32> {
    let vectors = Vec::from_iter(vectors.into_iter().map(Vec::as_slice));
    DMatrix::from_vec(vectors.first().map_or(0, |first| first.len()), vectors.len(), vectors.concat())
}

/// Turns the logarithms of odds into probabilities that add up to 1.
pub fn softmax(scores: &mut [f32]) {
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    scores.iter_mut().for_each(|score| *score = (*score - best).exp());
    let total: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}

/// The logarithm of 1 + e to the `x`.
pub fn softplus(x: f32) -> f32 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// The index and the value of the greatest of `values`, which must not be empty.
pub fn greatest(values: impl IntoIterator<Item = f32>) -> (usize, f32) {
    values.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are values")
}
