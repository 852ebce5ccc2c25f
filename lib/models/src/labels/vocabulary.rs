//! The everyday things that a name has to beat, and how they are related.

use std::collections::BTreeSet;
use std::sync::LazyLock;

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| Vocabulary::parse(include_str!("things.txt")));

/// Words, as their places in the vocabulary.
pub type Words = BTreeSet<usize>;

#[derive(Default)]
pub struct Vocabulary {
    pub words: Vec<&'static str>,
    /// The words that are too vague to be given as a name.
    pub headings: Words,
    /// Each pair is a word and one of its kinds.
    kinds: Vec<[usize; 2]>,
    /// Each pair is a word and one of its parts.
    parts: Vec<[usize; 2]>,
}

#[derive(Clone, Copy)]
enum Towards {
    General,
    Particular,
}

/// The words that one of `pairs` leads to from any of `words`.
fn step(words: &Words, pairs: &[[usize; 2]], towards: Towards) -> Words {
    let follow = |&[general, particular]: &[usize; 2]| match towards {
        Towards::General => words.contains(&particular).then_some(general),
        Towards::Particular => words.contains(&general).then_some(particular),
    };
    pairs.iter().filter_map(follow).collect()
}

/// `words`, and all that any number of steps lead to.
fn closure(mut words: Words, pairs: &[[usize; 2]], towards: Towards) -> Words {
    loop {
        let next = step(&words, pairs, towards);
        if next.is_subset(&words) {
            return words;
        }
        words.extend(next);
    }
}

impl Vocabulary {
    fn parse(text: &'static str) -> Self {
        let mut vocabulary = Self::default();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let (head, list) = line.split_once(": ").expect("each line has a head and a list");
            let whole = head.strip_suffix(" has");
            let head = whole.unwrap_or(head);
            let general = vocabulary.add(head.trim_matches(['(', ')']));
            vocabulary.headings.extend(head.starts_with('(').then_some(general));
            for word in list.split(", ") {
                let pair = [general, vocabulary.add(word)];
                if whole.is_some() { vocabulary.parts.push(pair) } else { vocabulary.kinds.push(pair) }
            }
        }
        vocabulary
    }

    fn add(&mut self, word: &'static str) -> usize {
        self.find(word).unwrap_or_else(|| {
            self.words.push(word);
            self.words.len() - 1
        })
    }

    pub fn find(&self, word: &str) -> Option<usize> {
        self.words.iter().position(|known| known.eq_ignore_ascii_case(word))
    }

    /// The word and its kinds: for `fruit`, also `apple`.
    pub fn kinds_of(&self, word: usize) -> Words {
        closure([word].into(), &self.kinds, Towards::Particular)
    }

    /// The word and what it is a kind of: for `apple`, also `fruit` and `food`.
    pub fn classes_of(&self, word: usize) -> Words {
        closure([word].into(), &self.kinds, Towards::General)
    }

    /// The other things that a look at `word` can be a look at, because it is a kind or a part of them: for
    /// `wheel`, `vehicle part` and `bus`.
    pub fn holders_of(&self, word: usize) -> Words {
        let classes = self.classes_of(word);
        let wholes = step(&classes, &self.parts, Towards::General);
        let wholes = closure(wholes, &self.parts, Towards::General);
        let mut holders = &classes | &closure(wholes, &self.kinds, Towards::Particular);
        holders.remove(&word);
        holders
    }

    /// For `bus`, the kinds of `vehicle part`.
    pub fn parts_of(&self, word: usize) -> Words {
        let parts = step(&self.classes_of(word), &self.parts, Towards::Particular);
        let parts = closure(parts, &self.parts, Towards::Particular);
        closure(parts, &self.kinds, Towards::Particular)
    }
}

#[test]
fn kinds_and_parts_are_inherited() {
    let vocabulary = Vocabulary::parse("vehicle: bus, car\ncar: taxi\nvehicle has: gear\n(gear): wheel");
    let place = |word| vocabulary.find(word).unwrap();
    let spelt = |words: Words| Vec::from_iter(words.into_iter().map(|word| vocabulary.words[word]));
    assert_eq!(spelt(vocabulary.kinds_of(place("Vehicle"))), ["vehicle", "bus", "car", "taxi"]);
    assert_eq!(spelt(vocabulary.parts_of(place("taxi"))), ["gear", "wheel"]);
    assert_eq!(spelt(vocabulary.holders_of(place("wheel"))), ["vehicle", "bus", "car", "taxi", "gear"]);
    assert_eq!(spelt(vocabulary.holders_of(place("taxi"))), ["vehicle", "car"]);
    assert_eq!(spelt(vocabulary.headings.clone()), ["gear"]);
}

#[test]
fn no_word_holds_one_that_holds_it() {
    for word in 0..VOCABULARY.words.len() {
        let mut holders = VOCABULARY.holders_of(word).into_iter();
        let circular = holders.find(|&holder| VOCABULARY.holders_of(holder).contains(&word));
        assert_eq!(circular.map(|holder| VOCABULARY.words[holder]), None, "{}", VOCABULARY.words[word]);
    }
}
