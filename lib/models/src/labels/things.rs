//! Names places in free words, so that a thing keeps its name when it is seen again.

use std::collections::VecDeque;

use scanpath_engine::data::{Features, Label};

use super::classifier::{CHUNK, rounded};
use super::names::{self, Names, Reading};
use super::vectors::{add_to, similarity, unit};

/// A place shows a known thing if it looks at least this much like it,
const SAME_APPEARANCE: f32 = 0.6;
/// and the thing's name has at least this share of the odds of the place's own best word.
const PLAUSIBLE: f64 = 0.01;
/// The things that were seen longest ago are forgotten first.
const MOST_THINGS: usize = 2000;

struct Thing {
    /// Things are numbered in the order of their first sights.
    number: usize,
    word: usize,
    /// The sum of the appearances of every look at it, and that sum with a length of 1.
    sum: Vec<f32>,
    mean: Vec<f32>,
}

#[derive(Default)]
pub struct Things {
    /// The most recently seen is last.
    known: VecDeque<Thing>,
    count: usize,
}

fn label(word: usize, reading: &Reading) -> Label {
    Label::new(Some(names::word(word).into()), Some(rounded(reading.share(word))))
}

impl Things {
    fn recognise(&mut self, appearance: &[f32], reading: &Reading) -> &Thing {
        let word = reading.best_word();
        let least_share = PLAUSIBLE * reading.share(word);
        let plausible = self.known.iter().enumerate().filter(|(_, it)| reading.share(it.word) >= least_share);
        let likeness = plausible.map(|(place, thing)| (place, similarity(&thing.mean, appearance)));
        let best = likeness.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|best| best.1 >= SAME_APPEARANCE);
        let mut thing = best.and_then(|(place, _)| self.known.remove(place)).unwrap_or_else(|| {
            self.count += 1;
            Thing { number: self.count - 1, word, sum: vec![0.0; appearance.len()], mean: Vec::new() }
        });
        add_to(&mut thing.sum, 1.0, appearance);
        thing.mean = unit(thing.sum.clone());
        self.known.drain(..self.known.len().saturating_sub(MOST_THINGS - 1));
        self.known.push_back(thing);
        &self.known[self.known.len() - 1]
    }

    /// The name that the thing at a place got when it was first seen.
    pub fn name(&mut self, place: &Features, names: &Names) -> Label {
        let reading = names.read_one(&place.meaning);
        label(self.recognise(&place.appearance, &reading).word, &reading)
    }
}

/// Names each thing after all the looks at it, in any number of recordings.
#[derive(Default)]
pub struct Census {
    things: Things,
    /// For each thing, the sum of the meanings of the looks at it.
    sums: Vec<Vec<f32>>,
}

fn readings<'a>(places: &'a [&'a Features], names: &'a Names) -> impl Iterator<Item = Reading<'a>> {
    places.chunks(CHUNK).flat_map(|some| names.read(&Vec::from_iter(some.iter().map(|place| &place.meaning))))
}

impl Census {
    /// Returns the number of the thing at each of `places`.
    pub fn count(&mut self, places: &[&Features], names: &Names) -> Vec<usize> {
        let count = |(place, reading): (&&Features, Reading)| {
            let number = self.things.recognise(&place.appearance, &reading).number;
            self.sums.resize_with(self.things.count, || vec![0.0; place.meaning.len()]);
            add_to(&mut self.sums[number], 1.0, &place.meaning);
            number
        };
        places.iter().zip(readings(places, names)).map(count).collect()
    }

    /// The mean meaning of each thing, by its number.
    pub fn meanings(self) -> impl Iterator<Item = Vec<f32>> {
        self.sums.into_iter().map(unit)
    }

    pub fn finish(self, names: &Names) -> NamedThings {
        NamedThings(self.meanings().map(|meaning| names.read_one(&meaning).best_word()).collect())
    }
}

/// The word of each thing in a [`Census`].
pub struct NamedThings(Vec<usize>);

impl NamedThings {
    /// The labels of `places`, whose things have these `numbers`.
    pub fn labels(&self, places: &[&Features], numbers: &[usize], names: &Names) -> Vec<Label> {
        let named = |(&number, reading): (&usize, Reading)| label(self.0[number], &reading);
        numbers.iter().zip(readings(places, names)).map(named).collect()
    }
}
