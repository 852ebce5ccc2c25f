//! What the sonographer says: one sentence around each freeze, about the landmark being looked at.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::LazyLock;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

use super::script::{Script, View};

/// Samples a second.
pub const RATE: u32 = 16_000;

const SENTENCES: &[&str] = &[
    "here is the LANDMARK in this view of the CLASS",
    "we can see the LANDMARK in this view of the CLASS",
    "this is the CLASS and here is the LANDMARK",
    "now i am looking at the LANDMARK",
    "that is a good view of the LANDMARK",
    "there is the LANDMARK",
];
const PLURALS: &[&str] = &["atria", "vertebrae", "ribs"];
const BETWEEN_WORDS: f64 = 0.03;

/// The sound of each word, as scripts/voice made it.
static VOICE: LazyLock<HashMap<&str, Vec<i16>>> = LazyLock::new(|| {
    let wav = hound::WavReader::new(&include_bytes!("voice.wav")[..]).expect("the voice is a WAV file");
    let mut samples = wav.into_samples().flatten();
    let words = include_str!("voice.tsv").lines().filter_map(|line| line.split_once('\t'));
    words.map(|(word, count)| (word, samples.by_ref().take(count.parse().unwrap_or(0)).collect())).collect()
});

pub struct Spoken {
    pub span: Range<f64>,
    pub text: &'static str,
    pub sound: &'static [i16],
}

pub struct Utterance {
    /// Never empty.
    pub words: Vec<Spoken>,
    pub class: &'static str,
    pub landmark: &'static str,
}

fn words(sentence: &'static str, class: &'static str, landmark: &'static str) -> Vec<&'static str> {
    let fill = |word| match word {
        "LANDMARK" => landmark,
        "CLASS" => class,
        word => word,
    };
    let mut words: Vec<&str> = sentence.split(' ').map(fill).flat_map(|part| part.split(' ')).collect();
    if let Some(verb) = words.windows(3).position(|run| run[0] == "is" && PLURALS.contains(&run[2])) {
        words[verb] = "are";
    }
    words
}

impl Utterance {
    /// Makes one utterance for each freeze, unless the scan ends before the sentence would.
    pub fn all(script: &Script, random: &mut ChaCha8Rng) -> Vec<Self> {
        let spoken = script.views.iter().map(|view| Self::new(view, random));
        spoken.filter(|utterance| utterance.span().end < script.seconds).collect()
    }

    fn new(view: &View, random: &mut ChaCha8Rng) -> Self {
        let class = view.anatomy.class;
        let landmark = view.subject().0;
        let sentence = SENTENCES.choose(random).expect("there are sentences");
        let mut start = view.freeze.start - random.random_range(0.5..2.0);
        let speak = |text| {
            let sound = &VOICE[text][..];
            let span = start..start + sound.len() as f64 / f64::from(RATE);
            start = span.end + BETWEEN_WORDS;
            Spoken { span, text, sound }
        };
        Self { words: words(sentence, class, landmark).into_iter().map(speak).collect(), class, landmark }
    }

    pub fn span(&self) -> Range<f64> {
        self.words[0].span.start..self.words[self.words.len() - 1].span.end
    }

    pub fn text(&self) -> String {
        self.words.iter().map(|word| word.text).collect::<Vec<_>>().join(" ")
    }
}

/// Writes a word table.
pub fn write_transcript(file: &mut impl Write, utterances: &[Utterance]) -> io::Result<()> {
    writeln!(file, "start,end,word,speaker")?;
    let mut words = utterances.iter().flat_map(|utterance| &utterance.words);
    words.try_for_each(|Spoken { span, text, .. }| {
        writeln!(file, "{:.3},{:.3},{text},sonographer", span.start, span.end)
    })
}

#[cfg(test)]
mod tests {
    use super::super::anatomy::VIEWS;
    use super::*;

    #[test]
    fn the_voice_has_every_word() {
        for (view, sentence) in VIEWS.iter().flat_map(|view| SENTENCES.iter().map(move |text| (view, text))) {
            for word in view.landmarks().flat_map(|(landmark, _)| words(sentence, view.class, landmark)) {
                assert!(VOICE.get(word).is_some_and(|sound| !sound.is_empty()), "{word}: run scripts/voice");
            }
        }
    }

    #[test]
    fn the_verb_agrees_with_the_landmark() {
        assert_eq!(
            words(SENTENCES[2], "heart", "atria").join(" "),
            "this is the heart and here are the atria"
        );
    }
}
