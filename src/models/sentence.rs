//! Makes one finished sentence of what a chat model says.

use crate::data::ScoredWord;

const PICTURE: &str = "image|picture|photo|photograph|screenshot|scene";
/// Phrases that only announce what is seen. `SEEING` can also begin a sentence.
const SEEING: &str = "we can see|i can see|you can see|we see|i see";
const SHOWING: &str = "there is|there are|there's|it looks like|shows|depicts|features|displays|contains|\
    showcases|presents|captures|is of|appears to be|is|of";
/// What can come before "the picture" in a lead-in.
const OPENINGS: &str = "in the center of|in the middle of|in the foreground of|in|this is|it is|\
    the main object in|the main object of";
/// Where a clause that was cut off may have begun.
const CONNECTIVES: &str = "and|or|but|with|which|that|while|in|on|at|of|to|by|for|from";
const ABBREVIATIONS: &[&str] = &["mr.", "mrs.", "ms.", "dr.", "st.", "vs.", "no.", "approx."];

fn bare(word: &ScoredWord) -> String {
    word.text.trim_end_matches([',', ':']).to_lowercase()
}

fn ends_sentence(word: &ScoredWord) -> bool {
    let text = word.text.trim_end_matches(['"', '\'', '”', ')']);
    let stem = text.trim_end_matches('.');
    let is_initial =
        stem.chars().count() == 1 || (stem.contains('.') && stem.split('.').all(|part| part.len() == 1));
    text.ends_with(['.', '!', '?']) && !is_initial && !ABBREVIATIONS.contains(&text.to_lowercase().as_str())
}

/// Whether the first sentence is whole, and the model has gone on to another.
pub fn is_complete(words: &[ScoredWord]) -> bool {
    words.split_last().is_some_and(|(_, before)| before.iter().any(ends_sentence))
}

/// The first sentence, without its lead-in. `cut_off` says that the model had not finished.
pub fn finish(mut words: Vec<ScoredWord>, cut_off: bool) -> Vec<ScoredWord> {
    words.drain(..lead_in(&words));
    if let Some(last) = words.iter().position(ends_sentence) {
        words.truncate(last + 1);
    } else if cut_off {
        let connects = |index: usize| CONNECTIVES.split('|').any(|word| word == bare(&words[index]));
        let starts_clause = |&index: &usize| words[index - 1].text.ends_with(',') || connects(index);
        let mut end = (2..words.len()).rev().find(starts_clause).unwrap_or(words.len());
        while end > 2 && connects(end - 1) {
            end -= 1;
        }
        words.truncate(end);
    }
    if let Some(last) = words.last_mut().filter(|last| !ends_sentence(last)) {
        last.text = format!("{}.", last.text.trim_end_matches([',', ';', ':', '.']));
    }
    if let Some(first) = words.first_mut() {
        let mut letters = first.text.chars();
        first.text = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    }
    words
}

/// How many words only say that there is a picture: "In this image we can see", "The photo shows".
fn lead_in(words: &[ScoredWord]) -> usize {
    let said: Vec<String> = words.iter().map(bare).collect();
    // Where the first of `phrases` that starts at word `at` ends.
    let phrase_at = |at: usize, phrases: &str| {
        let mut phrases = phrases.split('|').map(|phrase| Vec::from_iter(phrase.split(' ')));
        let phrase =
            phrases.find(|phrase| said.get(at..at + phrase.len()).is_some_and(|said| said == phrase));
        phrase.map(|phrase| at + phrase.len())
    };
    let opened = phrase_at(0, OPENINGS);
    let named = phrase_at(opened.unwrap_or(0), "this|the|an|a").and_then(|at| phrase_at(at, PICTURE));
    let length = named
        .and_then(|at| phrase_at(at, SEEING).or(phrase_at(at, SHOWING)))
        .or_else(|| opened.and(named).filter(|_| said[0] == "in"))
        .or_else(|| phrase_at(0, SEEING).or(phrase_at(0, "the main object is")))
        .unwrap_or(0);
    if length < words.len() { length } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finished(text: &str, cut_off: bool) -> String {
        let words = text.split(' ').map(|text| ScoredWord { text: text.into(), probability: 1.0 }).collect();
        finish(words, cut_off).iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn lead_ins_and_later_sentences_go() {
        for said in [
            "In this image we can see a red ball. In the background",
            "In this picture, there is a red ball.",
            "In the center of the image I can see a red ball.",
            "The image shows a red ball",
            "This is a photo of a red ball.",
            "In this image, a red ball.",
            "The main object in this image is a red ball.",
        ] {
            assert_eq!(finished(said, false), "A red ball.", "{said}");
        }
    }

    #[test]
    fn a_sentence_with_nothing_to_remove_is_kept() {
        for said in [
            "A picture frame hangs in the hall.",
            "In the U.S. flag are 50 stars.",
            "A sign says \"Stop!\"",
            "Dr. Who is 2.5 m away.",
        ] {
            assert_eq!(finished(said, false), said);
        }
    }

    #[test]
    fn an_unfinished_clause_goes() {
        assert_eq!(finished("a man holds a phone, and in the", true), "A man holds a phone.");
    }
}
