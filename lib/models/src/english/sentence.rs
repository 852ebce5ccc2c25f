//! Makes one finished sentence of what a chat model says.

use scanpath_engine::data::ScoredWord;

const PICTURE: &str = "image|picture|photo|photograph|screenshot|scene|close-up|closeup";
/// Phrases that only announce what is seen. `SEEING` can also begin a sentence.
const SEEING: &str = "we can see|i can see|you can see|we see|i see";
const SHOWING: &str = "there is|there are|there's|it looks like|shows|depicts|features|displays|contains|\
    showcases|presents|captures|is of|appears to be|is|of";
/// What can come before "the picture" in a lead-in.
const OPENINGS: &str = "in the center of|in the middle of|in the foreground of|in|this is|it is|\
    the main object in|the main object of";
/// Where a clause that was cut off may have begun.
const CONNECTIVES: &str = "and|or|but|with|which|that|while|in|on|at|of|to|by|for|from";
/// Other words that cannot end a sentence.
const DANGLING: &str = "a|an|the|is|are|has|its|his|her|their|holding|wearing|next|near|behind";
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

fn connects(word: &ScoredWord) -> bool {
    CONNECTIVES.split('|').any(|connective| connective == bare(word))
}

/// Where `words` begin to repeat themselves: any three words again, or fewer straight after themselves, with
/// at most a connective between ("a hand with a hand").
fn repetition(words: &[ScoredWord]) -> Option<usize> {
    let said = Vec::from_iter(
        words
            .iter()
            .map(|word| word.text.trim_matches(|letter: char| !letter.is_alphanumeric()).to_lowercase()),
    );
    let repeats = |at: usize, length: usize| {
        let Some(phrase) = said.get(at..at + length) else { return false };
        let before = &said[..at];
        before.ends_with(phrase)
            || (connects(&words[at - 1])
                && before[..at - 1].ends_with(phrase)
                && !is_idiom(&said, at, length))
            || (length == 3 && before.windows(3).any(|earlier| earlier == phrase))
    };
    (1..words.len()).find(|&at| (1..=3).any(|length| repeats(at, length)))
}

/// As in "side by side" and "face to face".
fn is_idiom(said: &[String], at: usize, length: usize) -> bool {
    length == 1 && ["by", "to", "in"].contains(&&*said[at - 1])
}

/// Whether more words would not change the first sentence: the model has begun another, or repeats itself.
pub fn is_complete(words: &[ScoredWord]) -> bool {
    let Some((_, whole)) = words.split_last() else { return false };
    whole.iter().any(ends_sentence) || repetition(whole).is_some()
}

/// Where the last clause of `words` begins, if there are several.
fn last_clause(words: &[ScoredWord]) -> Option<usize> {
    (2..words.len()).rev().find(|&at| words[at - 1].text.ends_with(',') || connects(&words[at]))
}

/// The first sentence, without its lead-in and up to any repetition. `cut_off` says that the model had not
/// finished.
pub fn finish(mut words: Vec<ScoredWord>, cut_off: bool) -> Vec<ScoredWord> {
    words.drain(..lead_in(&words));
    let whole = words.iter().position(ends_sentence).map(|last| last + 1);
    words.truncate(whole.unwrap_or(words.len()));
    let cut = repetition(&words).or_else(|| last_clause(&words).filter(|_| cut_off && whole.is_none()));
    if let Some(end) = cut {
        words.truncate(end);
        let dangles = |word: &ScoredWord| connects(word) || DANGLING.split('|').any(|it| it == bare(word));
        while words.len() > 1 && words.pop_if(|last| dangles(last)).is_some() {}
    }
    let is_in_quotes = words.iter().map(|word| word.text.matches('"').count()).sum::<usize>() % 2 == 1;
    if let Some(last) = words.last_mut().filter(|_| is_in_quotes) {
        last.text = format!("{}\"", last.text.trim_end_matches([',', ';', ':']));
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

/// A long answer without the unfinished sentence that it ends in if it was `cut_off`.
pub fn whole_sentences(mut words: Vec<ScoredWord>, cut_off: bool) -> Vec<ScoredWord> {
    let last = words.iter().rposition(ends_sentence).filter(|_| cut_off);
    words.truncate(last.map_or(words.len(), |last| last + 1));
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
            "A red cup and a red plate stand side by side.",
            "Dr. Who is 2.5 m away.",
        ] {
            assert_eq!(finished(said, false), said);
        }
    }

    #[test]
    fn a_sentence_ends_where_it_would_repeat_itself() {
        for (said, kept) in [
            ("A phone with a hand with a hand with a hand with a", "A phone with a hand."),
            ("A hand with a hand.", "A hand."),
            ("A cup, a cup, a cup and a plate.", "A cup."),
            ("A man in a blue shirt and a woman in a blue shirt.", "A man in a blue shirt and a woman."),
            ("A sign says \"stop stop stop", "A sign says \"stop\"."),
        ] {
            assert_eq!(finished(said, false), kept);
        }
    }

    #[test]
    fn an_unfinished_clause_goes() {
        assert_eq!(finished("a man holds a phone, and in the", true), "A man holds a phone.");
    }
}
