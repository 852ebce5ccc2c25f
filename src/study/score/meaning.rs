//! The scores that ask whether a caption is about the right thing.

use std::collections::BTreeSet;

use super::file::Pair;
use crate::study::lexicon::WordLists;

pub struct Meaning {
    /// Classes, by their place in the word lists.
    truth: usize,
    guess: Option<usize>,
    /// The caption's part of ARS, if its words have probabilities.
    pub relevance: Option<f64>,
    pub efficiency: f64,
    pub richness: f64,
}

impl Meaning {
    /// `None` unless the pair has a class with a word list.
    pub fn of(pair: &Pair, lists: &WordLists) -> Option<Self> {
        let class = pair.class.as_deref()?;
        let place = |class: &str| lists.classes.keys().position(|other| other == class);
        let own = lists.classes.get(class)?;
        let fitting = lists.overlap(class, &pair.words) as f64;
        let relevance = pair.scored.as_ref().map(|scored| {
            let confidence = |list: &BTreeSet<String>| {
                let chances: Vec<f64> = scored
                    .iter()
                    .filter(|(word, _)| list.contains(word))
                    .map(|(_, chance)| *chance)
                    .collect();
                chances.iter().fold(0.0, |sum, chance| sum + chance) / chances.len().max(1) as f64
            };
            let score = confidence(own);
            if lists.classes.values().all(|list| confidence(list) <= score) { score } else { 0.0 }
        });
        Some(Self {
            truth: place(class)?,
            guess: lists.class_of(&pair.words).and_then(place),
            relevance,
            efficiency: fitting / BTreeSet::from_iter(&pair.words).len().max(1) as f64,
            richness: fitting / own.len() as f64,
        })
    }
}

/// Each class's F1, weighted by how many captions are truly of it.
pub fn weighted_f1(captions: &[&Meaning]) -> f64 {
    let count =
        |test: &dyn Fn(&Meaning) -> bool| captions.iter().filter(|caption| test(caption)).count() as f64;
    let weighted = |class: usize| {
        let truly = count(&|caption| caption.truth == class);
        let guessed = count(&|caption| caption.guess == Some(class));
        truly * 2.0 * count(&|caption| caption.truth == class && caption.guess == Some(class))
            / (truly + guessed)
    };
    let classes: BTreeSet<usize> = captions.iter().map(|caption| caption.truth).collect();
    classes.into_iter().map(weighted).sum::<f64>() / captions.len() as f64
}
