//! Has a vision-language model choose among names for what it has seen.
//!
//! Small models favour some letters and some words whatever they see. So each name takes several letters in
//! turn, and what the model says of a grey picture is taken off.

use std::sync::OnceLock;

use scanpath_engine::data::ScoredWord;
use scanpath_engine::error::Result;

use super::conversations::Conversations;
use super::vision_language::VisionLanguage;

/// One for each letter, but for the one that means none of them.
pub const MOST_CHOICES: usize = 25;
/// Bounds the time that a choice among many names takes.
const MOST_ORDERS: usize = 6;
/// A question about a close-up and the first words of its answer, which make the model name the thing first.
pub const WHAT: [&str; 2] = ["What is this?", " A close-up of"];

fn letter(index: usize) -> char {
    char::from(b'A' + index as u8)
}

/// In the form that multiple-choice questions have in the data that such models are trained on.
pub fn question<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let lines = names.into_iter().enumerate().map(|(index, name)| format!("{}. {name}\n", letter(index)));
    let lines = String::from_iter(lines);
    format!("Question: What is in the center of the image?\nChoices:\n{lines}Answer with the letter.")
}

/// The name that an answer to [`question`] gives, with its probability. Models answer with the letter, the
/// name, or a sentence that has one of them.
pub fn chosen<'a>(answer: &[ScoredWord], names: &'a [String]) -> Option<(&'a str, f64)> {
    let bare = |word: &str| word.trim_matches(|letter: char| !letter.is_alphanumeric()).to_owned();
    let by_letter = answer.iter().enumerate().find_map(|(index, word)| {
        // A bare "A" or "I" that other words follow is a word too.
        let is_a_word = ["A", "I"].contains(&word.text.as_str()) && index + 1 < answer.len();
        let place = (0..names.len()).position(|place| bare(&word.text) == letter(place).to_string());
        Some((names[place.filter(|_| !is_a_word)?].as_str(), word.probability))
    });
    let said = Vec::from_iter(answer.iter().map(|word| bare(&word.text).to_lowercase()));
    let spelt = names.iter().filter_map(|name| {
        let words = Vec::from_iter(name.split_whitespace().map(|word| bare(word).to_lowercase()));
        let at = said.windows(words.len().max(1)).position(|part| part == words)?;
        let probability = answer[at..at + words.len()].iter().map(|word| word.probability).product();
        Some(((at, std::cmp::Reverse(words.len())), (name.as_str(), probability)))
    });
    by_letter.or_else(|| spelt.min_by_key(|(order, _)| *order).map(|(_, found)| found))
}

/// How the model is asked.
#[derive(Clone, Copy)]
pub enum Asking {
    ByLetter,
    /// Also by how likely each name is to begin a description, which tells objects apart better.
    ByLetterAndName,
}

pub struct Choices {
    names: Vec<String>,
    asking: Asking,
    bias: OnceLock<Vec<f64>>,
}

impl Choices {
    pub fn new(names: Vec<String>, asking: Asking) -> Self {
        Self { names, asking, bias: OnceLock::new() }
    }

    /// For each thing `seen`, each name's probability. They add up to 1.
    pub fn weigh(&self, model: &mut VisionLanguage, seen: &Conversations) -> Result<Vec<Vec<f64>>> {
        let bias = match self.bias.get() {
            Some(bias) => bias,
            None => {
                let nothing = model.look_at_nothing()?;
                let bias = self.scores(model, &nothing)?;
                self.bias.get_or_init(|| bias)
            }
        };
        let probabilities = |scores: &[f64]| {
            let scores = scores.iter().zip(bias).map(|(score, bias)| score - bias);
            let best = scores.clone().fold(f64::MIN, f64::max);
            let odds = scores.map(|score| (score - best).exp());
            let total: f64 = odds.clone().sum();
            odds.map(|odds| odds / total).collect()
        };
        Ok(self.scores(model, seen)?.chunks(self.names.len()).map(probabilities).collect())
    }

    /// The names' mean log probabilities for the first thing `seen`, then for the next.
    fn scores(&self, model: &mut VisionLanguage, seen: &Conversations) -> Result<Vec<f64>> {
        let count = self.names.len();
        let orders = count.min(MOST_ORDERS);
        let mut scores = vec![0.0; seen.count() * count];
        let name_at = |order: usize, place: usize| (order * count / orders + place) % count;
        let question = |order| question((0..count).map(|place| self.names[name_at(order, place)].as_str()));
        let asked = model.ask_all(seen, &Vec::from_iter((0..orders).map(question)), " Answer:")?;
        let letters = |from| (0..count).map(move |place| (from, format!(" {}", letter(place))));
        let likelihoods = model.likelihoods(&asked, &Vec::from_iter((0..asked.count()).flat_map(letters)))?;
        for (from, likelihoods) in likelihoods.chunks(count).enumerate() {
            for (place, likelihood) in likelihoods.iter().enumerate() {
                scores[from / orders * count + name_at(from % orders, place)] += likelihood / orders as f64;
            }
        }
        if let Asking::ByLetterAndName = self.asking {
            let asked = model.ask(seen, WHAT[0], |_| format!("{} a", WHAT[1]))?;
            let names =
                |from| self.names.iter().map(move |name| (from, format!(" {}", without_article(name))));
            let likelihoods =
                model.likelihoods(&asked, &Vec::from_iter((0..asked.count()).flat_map(names)))?;
            scores.iter_mut().zip(likelihoods).for_each(|(score, other)| *score = score.midpoint(other));
        }
        Ok(scores)
    }
}

fn without_article(name: &str) -> &str {
    ["a ", "an ", "the "].iter().find_map(|article| name.strip_prefix(article)).unwrap_or(name)
}

#[test]
fn an_answer_gives_its_letter_or_else_the_first_name_in_it() {
    let names = ["tree", "phone", "phone case"].map(String::from);
    for (answer, name) in [
        ("A", Some("tree")),
        ("Answer: B.", Some("phone")),
        ("(C) phone case", Some("phone case")),
        ("A phone, by a tree.", Some("phone")),
        ("It is a Phone case", Some("phone case")),
        ("D", None),
        ("I cannot tell.", None),
    ] {
        let words = scanpath_engine::data::Caption::sample(0, answer).words;
        assert_eq!(chosen(&words, &names).map(|(name, _)| name), name, "{answer}");
    }
}
