//! Says how likely it is that a place shows what a name means, and not something else.
//!
//! An image-text model only ranks texts. So a name competes with a vocabulary of everyday things, which stand
//! for "none of these". Its own kinds count for it, and its parts and what it is a part of count for neither.

use std::collections::HashSet;

use nalgebra::DMatrix;
use scanpath_engine::data::Label;
use scanpath_engine::error::Result;

use super::image_text::TextEncoder;
use super::vectors::{columns, greatest, similarity};
use super::vocabulary::{VOCABULARY, Words};
use crate::compute::Device;
use crate::package::ModelName;

pub const MOST_NAMES: usize = 1000;
const LONGEST_NAME: usize = 100;

/// A name means the nearest word if it is this similar to it,
const SAME_WORD: f32 = 0.95;
/// or this similar and by this much more than to any other, as a word of another language often is.
const CLEARLY_NEAREST: [f32; 2] = [0.92, 0.02];
/// A name's score is this, plus its lead over the mean word and its odds against its rivals, so weighted.
const BIAS: f32 = -0.75;
const LEAD_WEIGHT: f32 = 0.4;
const ODDS_WEIGHT: f32 = 0.56;

/// What a name or a word stands for.
#[derive(Clone)]
pub struct Concept {
    vector: Vec<f32>,
    /// The word of the vocabulary that it means, if any.
    word: Option<usize>,
    /// The words that count for it.
    kinds: Vec<usize>,
    /// The words that do not count against it.
    allies: Vec<usize>,
    holders: Words,
}

impl Concept {
    fn new(vector: Vec<f32>, word: Option<usize>) -> Self {
        let kinds = word.map(|word| VOCABULARY.kinds_of(word)).unwrap_or_default();
        let holders = word.map(|word| VOCABULARY.holders_of(word)).unwrap_or_default();
        let parts = word.map(|word| VOCABULARY.parts_of(word)).unwrap_or_default();
        let allies = Vec::from_iter(&(&kinds | &holders) | &parts);
        Self { vector, word, kinds: Vec::from_iter(kinds), allies, holders }
    }

    /// How many words it covers.
    pub fn breadth(&self) -> usize {
        self.kinds.len().max(1)
    }

    /// Whether it is a kind or a part of `other`.
    pub fn is_within(&self, other: &Self) -> bool {
        other.word.is_some_and(|word| self.holders.contains(&word))
    }

    /// The logarithm of the odds that the place shows it.
    pub fn score(&self, reading: &Reading) -> f32 {
        let own = reading.scale * similarity(&self.vector, reading.meaning);
        let sum = |words: &[usize]| words.iter().map(|&word| f64::from(reading.odds[word])).sum::<f64>();
        let in_favour = f64::from(own - reading.best).exp() + sum(&self.kinds);
        let against = (reading.total - sum(&self.allies)).max(1e-12);
        BIAS + LEAD_WEIGHT * (own - reading.mean) + ODDS_WEIGHT * (in_favour / against).ln() as f32
    }
}

/// How well each word of the vocabulary fits one place.
pub struct Reading<'a> {
    meaning: &'a [f32],
    scale: f32,
    /// The words' greatest and mean scores.
    best: f32,
    mean: f32,
    /// Each word's odds against the best one, and their sum.
    odds: Vec<f32>,
    total: f64,
}

impl Reading<'_> {
    /// The word that names the place best.
    pub fn best_word(&self) -> usize {
        let as_a_name = |(word, &odds)| if VOCABULARY.headings.contains(&word) { 0.0 } else { odds };
        greatest(self.odds.iter().enumerate().map(as_a_name)).0
    }

    /// The narrowest word that is at least `least` likely, with its kinds: the best one, or else what that is a
    /// kind of. It comes with that probability.
    pub fn sure_word(&self, least: f64) -> Option<(usize, f64)> {
        let with_share = |word: usize| {
            (word, VOCABULARY.kinds_of(word).into_iter().map(|kind| self.share(kind)).sum::<f64>().min(1.0))
        };
        let classes = &VOCABULARY.classes_of(self.best_word()) - &VOCABULARY.headings;
        let likely = classes.into_iter().map(with_share).filter(|(_, share)| *share >= least);
        likely.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// What `part` is a part of here, if one such word is at least `least` likely. Clothes are a person's
    /// even if nothing else of them shows.
    pub fn whole_of(&self, part: usize, least: f64) -> Option<usize> {
        let wholes = &(&VOCABULARY.holders_of(part) - &VOCABULARY.classes_of(part)) - &VOCABULARY.headings;
        let person = VOCABULARY.find("person").filter(|person| wholes.contains(person));
        let likeliest = wholes.into_iter().max_by(|&a, &b| self.odds[a].total_cmp(&self.odds[b]));
        likeliest.filter(|&whole| self.share(whole) >= least).or(person)
    }

    /// The share of all words' odds that `word` has.
    pub fn share(&self, word: usize) -> f64 {
        f64::from(self.odds[word]) / self.total
    }
}

pub fn word(place: usize) -> &'static str {
    VOCABULARY.words[place]
}

/// The words for what `label` is a kind of: for `pizza`, `food`.
pub fn classes_of(label: &str) -> Vec<&'static str> {
    let classes = VOCABULARY.find(label).map(|place| VOCABULARY.classes_of(place)).unwrap_or_default();
    classes.difference(&VOCABULARY.headings).map(|&place| word(place)).collect()
}

/// The sentence that the model is given for `name`.
fn prompt(name: &str) -> String {
    format!("a photo of a {}.", without_article(&name.to_lowercase()))
}

fn without_article(name: &str) -> &str {
    ["a ", "an ", "the "].iter().find_map(|article| name.strip_prefix(article)).unwrap_or(name)
}

/// Reads `a, b` or `[a, b]`. In a JSON list, names can hold commas.
pub fn in_text(list: &str) -> Vec<String> {
    serde_json::from_str(list).unwrap_or_else(|_| {
        let names = list.trim().trim_start_matches('[').trim_end_matches(']').split(',');
        let names = names.map(|name| name.trim().trim_matches(['"', '\'']).to_owned());
        names.filter(|name| !name.is_empty()).collect()
    })
}

/// Tidies the spaces of a user's `names`, and leaves out `none`, which is always a choice.
pub fn checked<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Vec<String>, String> {
    let tidy =
        names.into_iter().map(|name| Vec::from_iter(Label::spelling(name).split_whitespace()).join(" "));
    let names = Vec::from_iter(tidy.filter(|name| !name.eq_ignore_ascii_case("none")));
    let mut seen = HashSet::new();
    if !(1..=MOST_NAMES).contains(&names.len()) {
        Err(format!("it needs from 1 to {MOST_NAMES} names"))
    } else if names.iter().any(|name| !(1..=LONGEST_NAME).contains(&name.chars().count())) {
        Err(format!("each name needs from 1 to {LONGEST_NAME} characters"))
    } else if let Some(name) = names.iter().find(|name| !seen.insert(name.to_lowercase())) {
        Err(format!("it has `{name}` twice"))
    } else {
        Ok(names)
    }
}

/// The vocabulary as one model understands it.
pub struct Names {
    encoder: TextEncoder,
    /// A row for each word.
    words: DMatrix<f32>,
}

impl Names {
    pub fn open(model: &ModelName, device: &Device) -> Result<Self> {
        let encoder = TextEncoder::open(model, device)?;
        let vectors = encoder.vectors(&Vec::from_iter(VOCABULARY.words.iter().map(|word| prompt(word))))?;
        Ok(Self { encoder, words: columns(&vectors).transpose() })
    }

    /// How many values a vector of this model has.
    pub fn width(&self) -> usize {
        self.words.ncols()
    }

    pub fn concepts(&self, names: &[impl AsRef<str>]) -> Result<Vec<Concept>> {
        let vectors =
            self.encoder.vectors(&Vec::from_iter(names.iter().map(|name| prompt(name.as_ref()))))?;
        let concept = |vector: Vec<f32>| {
            let mut similarities = &self.words * columns([&vector]);
            let (nearest, first) = greatest(similarities.iter().copied());
            similarities[nearest] = f32::MIN;
            let [least, margin] = CLEARLY_NEAREST;
            let is_meant = first >= SAME_WORD || (first >= least && first - similarities.max() >= margin);
            Concept::new(vector, is_meant.then_some(nearest))
        };
        Ok(vectors.into_iter().map(concept).collect())
    }

    /// A concept for each word of the vocabulary.
    pub fn all_concepts(&self) -> Vec<Concept> {
        let rows = self.words.row_iter().enumerate();
        rows.map(|(word, row)| Concept::new(row.iter().copied().collect(), Some(word))).collect()
    }

    pub fn read<'a>(&self, meanings: &[&'a Vec<f32>]) -> Vec<Reading<'a>> {
        if meanings.is_empty() {
            return Vec::new();
        }
        let scale = self.encoder.scale;
        let scores = &self.words * columns(meanings.iter().copied()) * scale;
        let read = |(scores, meaning): (&[f32], &&'a Vec<f32>)| {
            let best = scores.iter().copied().fold(f32::MIN, f32::max);
            let mean = scores.iter().sum::<f32>() / scores.len() as f32;
            let odds = Vec::from_iter(scores.iter().map(|score| (score - best).exp()));
            let total = odds.iter().copied().map(f64::from).sum();
            Reading { meaning, scale, best, mean, odds, total }
        };
        scores.as_slice().chunks(scores.nrows()).zip(meanings).map(read).collect()
    }

    pub fn read_one<'a>(&self, meaning: &'a Vec<f32>) -> Reading<'a> {
        self.read(&[meaning]).remove(0)
    }
}
