//! Has a vision-language model choose among names for what it has seen.
//!
//! Small models favour some letters and some words whatever they see. So each name takes several letters in
//! turn, and what the model says of a grey picture is taken off.

use std::sync::OnceLock;

use super::vision_language::{Context, VisionLanguage};
use crate::error::Result;

/// Bounds the time that a choice among many names takes.
const MOST_ORDERS: usize = 6;
/// Asked about a close-up, with the answer's first words. They make the model begin with the thing itself.
pub const WHAT: [&str; 2] = ["What is this?", " A close-up of"];

pub fn letter(index: usize) -> char {
    char::from(b'A' + index as u8)
}

/// In the form that multiple-choice questions have in the data that such models are trained on.
pub fn question<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let lines = names.into_iter().enumerate().map(|(index, name)| format!("{}. {name}\n", letter(index)));
    let lines = String::from_iter(lines);
    format!("Question: What is in the center of the image?\nChoices:\n{lines}Answer with the letter.")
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

    /// Each name's probability. They add up to 1.
    pub fn weigh(&self, model: &mut VisionLanguage, seen: &Context) -> Result<Vec<f64>> {
        let bias = match self.bias.get() {
            Some(bias) => bias,
            None => {
                let nothing = model.look_at_nothing()?;
                let bias = self.scores(model, &nothing)?;
                self.bias.get_or_init(|| bias)
            }
        };
        let scores = self.scores(model, seen)?.into_iter().zip(bias).map(|(score, bias)| score - bias);
        let best = scores.clone().fold(f64::MIN, f64::max);
        let odds = scores.map(|score| (score - best).exp());
        let total: f64 = odds.clone().sum();
        Ok(odds.map(|odds| odds / total).collect())
    }

    /// Mean log probabilities.
    fn scores(&self, model: &mut VisionLanguage, seen: &Context) -> Result<Vec<f64>> {
        let count = self.names.len();
        let (orders, mut scores) = (count.min(MOST_ORDERS), vec![0.0; count]);
        for first in (0..orders).map(|order| order * count / orders) {
            let order = (first..count).chain(0..first);
            let question = question(order.clone().map(|name| self.names[name].as_str()));
            let asked = model.ask(seen, &question, " Answer:")?;
            for (place, name) in order.enumerate() {
                scores[name] += model.likelihood(&asked, &format!(" {}", letter(place)))? / orders as f64;
            }
        }
        if let Asking::ByLetterAndName = self.asking {
            let asked = model.ask(seen, WHAT[0], &format!("{} a", WHAT[1]))?;
            for (score, name) in scores.iter_mut().zip(&self.names) {
                let bare = ["a ", "an ", "the "].iter().find_map(|article| name.strip_prefix(article));
                *score = score.midpoint(model.likelihood(&asked, &format!(" {}", bare.unwrap_or(name)))?);
            }
        }
        Ok(scores)
    }
}
