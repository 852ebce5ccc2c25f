//! Corpus BLEU, with pycocoevalcap's constants and its choice of the closest reference length.

use std::collections::HashMap;

const ORDERS: usize = 4;
const TINY: f64 = 1e-15;
const SMALL: f64 = 1e-9;

/// One caption's counts.
pub struct Matches {
    /// For each n-gram length: how many n-grams the caption has, and how many of those a reference has too.
    runs: [(usize, usize); ORDERS],
    reference_length: usize,
}

fn counts(words: &[String], order: usize) -> HashMap<&[String], usize> {
    let mut counts = HashMap::new();
    words.windows(order).for_each(|run| *counts.entry(run).or_default() += 1);
    counts
}

impl Matches {
    pub fn of(words: &[String], references: &[Vec<String>]) -> Self {
        let runs = std::array::from_fn(|index| {
            let known: Vec<_> = references.iter().map(|reference| counts(reference, index + 1)).collect();
            let most = |run| known.iter().filter_map(|counts| counts.get(run).copied()).max().unwrap_or(0);
            let matched = counts(words, index + 1).into_iter().map(|(run, count)| count.min(most(run))).sum();
            (words.len().saturating_sub(index), matched)
        });
        let closest =
            references.iter().map(Vec::len).min_by_key(|&length| (length.abs_diff(words.len()), length));
        Self { runs, reference_length: closest.unwrap_or(0) }
    }
}

pub fn corpus<'a>(captions: impl Iterator<Item = &'a Matches> + Clone) -> [f64; ORDERS] {
    let sum = |count: &dyn Fn(&Matches) -> usize| captions.clone().map(count).sum::<usize>() as f64;
    let ratio =
        (sum(&|caption| caption.runs[0].0) + TINY) / (sum(&|caption| caption.reference_length) + SMALL);
    let brevity = (1.0 - 1.0 / ratio).exp().min(1.0);
    let mut product = 1.0;
    std::array::from_fn(|index| {
        product *=
            (sum(&|caption| caption.runs[index].1) + TINY) / (sum(&|caption| caption.runs[index].0) + SMALL);
        brevity * product.powf(1.0 / (index + 1) as f64)
    })
}
