//! Beam search that never repeats a phrase. python/src/scanpath/train/search.py must do the same.

use scanpath_engine::error::Result;

/// The token that both starts and ends a caption.
const END: usize = 0;
/// The token for words that training did not see. It is never generated.
const UNKNOWN: usize = 1;

pub struct Search {
    pub width: usize,
    /// The most words in a caption.
    pub longest: usize,
    /// The word "and", if the vocabulary has it.
    pub and: Option<usize>,
}

#[derive(Clone)]
struct Beam<S> {
    words: Vec<usize>,
    /// The log probability of each word, and then of the end.
    scores: Vec<f32>,
    state: S,
}

fn total(scores: &[f32]) -> f64 {
    scores.iter().map(|&score| f64::from(score)).sum()
}

impl Search {
    /// Whether `words` end by saying something twice, at once or after an "and".
    fn stutters(&self, words: &[usize]) -> bool {
        (1..=words.len() / 2).any(|length| {
            let (before, last) = words.split_at(words.len() - length);
            let before_and = self.and.and_then(|and| before.strip_suffix(&[and]));
            before.ends_with(last) || before_and.is_some_and(|before| before.ends_with(last))
        })
    }

    fn allows(&self, words: &[usize], next: usize) -> bool {
        match next {
            // A blocked "spine and spine" must not leave "spine and".
            END => words.len() == self.longest || words.last().is_some_and(|&last| Some(last) != self.and),
            UNKNOWN => false,
            _ => words.len() < self.longest && !self.stutters(&[words, &[next]].concat()),
        }
    }

    /// The caption with the best mean log probability, as each word with its own. `step` takes a state and
    /// the last word, and gives the log probability of each next word and the state after it.
    pub fn run<S: Clone>(
        &self,
        state: S,
        mut step: impl FnMut(&S, usize) -> Result<(Vec<f32>, S)>,
    ) -> Result<Vec<(usize, f32)>> {
        let mut open = vec![Beam { words: Vec::new(), scores: Vec::new(), state }];
        let mut ended = Vec::new();
        while !open.is_empty() {
            let mut candidates = Vec::new();
            for (index, beam) in open.iter_mut().enumerate() {
                let (scores, state) = step(&beam.state, beam.words.last().copied().unwrap_or(END))?;
                beam.state = state;
                let before = total(&beam.scores);
                for (word, score) in scores.into_iter().enumerate() {
                    candidates.push((before + f64::from(score), index, word, score));
                }
            }
            candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
            let allowed =
                candidates.into_iter().filter(|&(_, index, word, _)| self.allows(&open[index].words, word));
            let mut longer = Vec::new();
            for (_, index, word, score) in allowed.take(self.width - ended.len()) {
                let mut beam = open[index].clone();
                beam.scores.push(score);
                if word == END {
                    ended.push(beam);
                } else {
                    beam.words.push(word);
                    longer.push(beam);
                }
            }
            open = longer;
        }
        let mean = |beam: &Beam<S>| total(&beam.scores) / beam.scores.len() as f64;
        let best = ended.into_iter().min_by(|a, b| mean(b).total_cmp(&mean(a)));
        Ok(best.map_or_else(Vec::new, |beam| beam.words.into_iter().zip(beam.scores).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORDS: [&str; 6] = ["", "?", "and", "rib", "spine", "the"];

    /// `next` gives the probabilities after a caption so far; any other word is all but impossible.
    fn search(width: usize, next: impl Fn(&str) -> Vec<(&'static str, f32)>) -> String {
        let step = |said: &String, word: usize| {
            let said = format!("{said} {}", WORDS[word]).trim().to_owned();
            let chance =
                |word| next(&said).iter().find(|(next, _)| *next == word).map_or(1e-9, |(_, chance)| *chance);
            Ok((WORDS.iter().map(|&word| chance(word).ln()).collect(), said.clone()))
        };
        let words = Search { width, longest: 8, and: Some(2) }.run(String::new(), step).unwrap();
        words.iter().map(|(word, _)| WORDS[*word]).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_wider_beam_finds_what_a_greedy_choice_misses() {
        let next = |said: &str| match said {
            "" => vec![("?", 0.9), ("rib", 0.06), ("the", 0.04)],
            "rib" => vec![("", 0.1)],
            "the" => vec![("spine", 1.0)],
            _ => vec![("", 1.0)],
        };
        assert_eq!([search(1, next), search(2, next)], ["rib", "the spine"]);
    }

    #[test]
    fn the_papers_stutters_are_blocked() {
        assert_eq!(search(3, |_| vec![("rib", 0.9), ("", 0.1)]), "rib");
        let next = |said: &str| match said {
            "" => vec![("rib", 1.0)],
            _ if said.ends_with("and") => vec![("spine", 0.9), ("", 0.1)],
            _ => vec![("and", 0.8), ("", 0.2)],
        };
        assert_eq!(search(3, next), "rib and spine");
    }
}
