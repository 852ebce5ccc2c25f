//! Joins words into what one speaker said at a stretch.

use std::time::Duration;

use scanpath_engine::data::{Time, Word};

const PAUSE: Duration = Duration::from_secs(1);

pub struct Utterance {
    pub start: Time,
    pub end: Time,
    pub speaker: Option<String>,
    pub text: String,
    /// Which of all the words it has.
    pub words: Vec<usize>,
}

/// An utterance ends with a word for which `ends` is true, or with a pause. `words` are in order of time.
pub fn utterances<'a>(words: impl IntoIterator<Item = &'a Word>, ends: fn(&Word) -> bool) -> Vec<Utterance> {
    let mut all = Vec::<Utterance>::new();
    // For each speaker, the utterance that may go on.
    let mut open = std::collections::HashMap::<&Option<String>, usize>::new();
    for (index, word) in words.into_iter().enumerate() {
        let place = match open.remove(&word.speaker).filter(|&place| word.start < all[place].end + PAUSE) {
            Some(place) => {
                all[place].text += &format!(" {}", word.text);
                all[place].end = all[place].end.max(word.end);
                place
            }
            None => {
                let speaker = word.speaker.clone();
                all.push(Utterance {
                    start: word.start,
                    end: word.end,
                    speaker,
                    text: word.text.clone(),
                    words: Vec::new(),
                });
                all.len() - 1
            }
        };
        all[place].words.push(index);
        if !ends(word) {
            open.insert(&word.speaker, place);
        }
    }
    all
}
