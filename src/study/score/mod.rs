//! Scores captions against what was said. docs/scores.md defines each score.

mod bleu;
pub mod bootstrap;
pub mod file;
mod grammar;
mod meaning;
mod rouge;

use std::collections::BTreeSet;

use scanpath_engine::terminal;
use serde_json::{Map, Value};

use super::lexicon::WordLists;
use bleu::Matches;
use file::Pair;
use grammar::Checker;
use meaning::Meaning;

/// Each score's name in JSON, and for people.
pub const NAMES: [(&str, &str); 10] = [
    ("bleu1", "BLEU-1"),
    ("bleu2", "BLEU-2"),
    ("bleu3", "BLEU-3"),
    ("bleu4", "BLEU-4"),
    ("rouge_l", "ROUGE-L"),
    ("f1", "F1"),
    ("ars", "ARS"),
    ("efficiency", "efficiency"),
    ("richness", "richness"),
    ("grammar_errors", "grammar errors"),
];

/// In the order of [`NAMES`]; `None` for what the captions do not allow.
pub struct Scores(pub [Option<f64>; NAMES.len()]);

/// What one caption adds to each score.
pub struct Judged {
    matches: Matches,
    rouge: f64,
    meaning: Option<Meaning>,
    grammar_errors: Option<f64>,
}

/// The mean, unless a value is missing.
fn mean(values: impl ExactSizeIterator<Item = Option<f64>>) -> Option<f64> {
    let count = values.len() as f64;
    Some(values.sum::<Option<f64>>()? / count)
}

impl Scores {
    pub fn of(captions: &[&Judged]) -> Self {
        let [one, two, three, four] = bleu::corpus(captions.iter().map(|caption| &caption.matches)).map(Some);
        let each =
            |value: &dyn Fn(&Judged) -> Option<f64>| mean(captions.iter().map(|caption| value(caption)));
        let meanings: Option<Vec<&Meaning>> =
            captions.iter().map(|caption| caption.meaning.as_ref()).collect();
        Self([
            one,
            two,
            three,
            four,
            each(&|caption| Some(caption.rouge)),
            meanings.as_deref().map(meaning::weighted_f1),
            each(&|caption| caption.meaning.as_ref()?.relevance),
            each(&|caption| Some(caption.meaning.as_ref()?.efficiency)),
            each(&|caption| Some(caption.meaning.as_ref()?.richness)),
            each(&|caption| caption.grammar_errors),
        ])
    }

    pub fn json(&self) -> Map<String, Value> {
        NAMES.iter().zip(self.0).map(|((name, _), score)| ((*name).to_owned(), score.into())).collect()
    }
}

pub struct Judge {
    lists: WordLists,
    checker: Option<Checker>,
}

impl Judge {
    pub fn new(lists: WordLists, checks_grammar: bool) -> Self {
        let open = || {
            Checker::open().map_err(|why| terminal::warn(format_args!("grammar is not checked: {why}"))).ok()
        };
        Self { lists, checker: checks_grammar.then(open).flatten() }
    }

    pub fn judge(&mut self, pairs: &[Pair]) -> Vec<Judged> {
        let classes = pairs.iter().filter_map(|pair| pair.class.as_deref());
        for class in classes.filter(|class| !self.lists.classes.contains_key(*class)).collect::<BTreeSet<_>>()
        {
            terminal::warn(format_args!(
                "there are no class scores: `{class}` has no word list; --words gives others"
            ));
        }
        let count = |test: fn(&Pair) -> bool| pairs.iter().filter(|pair| test(pair)).count();
        for (field, missing, given) in [
            ("reference_class", count(|pair| pair.class.is_none()), count(|pair| pair.class.is_some())),
            (
                "words",
                count(|pair| pair.scored.is_none()),
                count(|pair| pair.scored.as_ref().is_some_and(|words| !words.is_empty())),
            ),
        ] {
            if missing > 0 && given > 0 {
                terminal::warn(format_args!(
                    "{missing} of {} captions have no `{field}`, so the scores that need it are left out",
                    pairs.len()
                ));
            }
        }
        let bar = terminal::progress("scoring", pairs.len() as u64);
        let judge = |pair: &Pair| Judged {
            matches: Matches::of(&pair.words, &pair.references),
            rouge: rouge::rouge_l(&pair.words, &pair.references),
            meaning: Meaning::of(pair, &self.lists),
            grammar_errors: self.checker.as_mut().map(|checker| checker.errors(&pair.words)),
        };
        bar.wrap_iter(pairs.iter()).map(judge).collect()
    }
}
