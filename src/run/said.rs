//! What was said in a recording, and which of it belongs to a window.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, mpsc};

use scanpath_engine::data::{Kind, Time, Word};
use scanpath_engine::engine::{Behaviour, Output, Processor};
use scanpath_engine::error::Result;
use scanpath_engine::graph::GraphText;
use scanpath_engine::notices;
use scanpath_io::formats::log::{self, Log};
use scanpath_io::formats::transcript::utterances::{Utterance, utterances};
use scanpath_io::recording::Recording;
use scanpath_models::compute::DeviceChoice;

use super::extraction::{Dropped, Extraction};
use super::request::Request;
use crate::ops;

const WRITTEN: &str = "{ version: 1, nodes: { words: { op: transcript } } }";
const HEARD: &str = "{ version: 1, nodes: { audio: { op: audio }, words: { op: transcribe, in: audio } } }";

/// Whether a recording has a transcript.
pub fn is_written(recording: &Path) -> Result<bool> {
    Ok(if log::is_log(recording) {
        Log::open(recording)?.channels_of(Kind::Words).next().is_some()
    } else {
        Recording::open(recording)?.find("transcript")?.is_some()
    })
}

/// Makes the extraction of a recording's words: from its transcript, or else from its sound.
pub fn usual_words(recording: &Path, speaker: Option<&str>) -> Result<Extraction> {
    hinted_words(recording, speaker, &[])
}

/// The same, with the `vocabulary` that Whisper is to expect.
pub fn hinted_words(recording: &Path, speaker: Option<&str>, vocabulary: &[&str]) -> Result<Extraction> {
    let is_written = is_written(recording)?;
    let mut settings = Vec::from_iter(speaker.map(|name| format!("words.speaker={name}")));
    if !is_written {
        notices::note(
            "transcribing",
            format_args!("{} has no transcript, so its sound is transcribed", recording.display()),
        );
        settings.push(format!("words.vocabulary={}", serde_json::json!(vocabulary)));
        let turns = recording.join("transcript.rttm");
        if turns.is_file() {
            settings.push(format!("words.turns={}", turns.display()));
        }
    }
    let text = if is_written { WRITTEN } else { HEARD };
    let text = GraphText { name: "the words".to_owned(), text: text.to_owned(), path: None };
    let graph = ops::check(&text, &settings)?;
    Ok(Extraction { stream: graph.stream("words")?.clone(), graph })
}

struct Collect(mpsc::Sender<Arc<Word>>);

impl Processor for Collect {
    type Input = Arc<Word>;

    fn message(&mut self, _: usize, word: Arc<Word>, _: &mut Output) -> Result<()> {
        self.0.send(word).expect("the receiver outlives the run");
        Ok(())
    }
}

/// All the words that `source` gives for `recording`.
pub async fn read_words(
    source: &Extraction,
    recording: &Path,
    device: DeviceChoice,
    dropped: &mut Dropped,
) -> Result<Vec<Word>> {
    let (sender, receiver) = mpsc::channel();
    source.run(&Request::of(recording, device), Behaviour::task(Collect(sender)), dropped).await?;
    Ok(receiver.try_iter().map(Arc::unwrap_or_clone).collect())
}

#[derive(Default)]
pub struct Said {
    words: Vec<Arc<Word>>,
    /// In order of their starts.
    utterances: Vec<Utterance>,
}

impl Said {
    pub async fn read(
        source: &Extraction,
        recording: &Path,
        device: DeviceChoice,
        dropped: &mut Dropped,
    ) -> Result<Self> {
        let words = read_words(source, recording, device, dropped).await?;
        Ok(Self::of(recording, words.into_iter().map(Arc::new).collect()))
    }

    pub fn of(recording: &Path, words: Vec<Arc<Word>>) -> Self {
        let speakers: BTreeSet<&str> = words.iter().filter_map(|word| word.speaker.as_deref()).collect();
        if speakers.len() > 1 {
            notices::note(
                "several-speakers",
                format_args!(
                    "{}: the words of all speakers are used ({}); --speaker keeps the sonographer's",
                    recording.display(),
                    Vec::from_iter(speakers).join(", ")
                ),
            );
        }
        Self::new(words)
    }

    fn new(words: Vec<Arc<Word>>) -> Self {
        Self { utterances: utterances(words.iter().map(|word| &**word), |word| word.ends_utterance), words }
    }

    /// The utterances whose middle is in `window`, or else the one that overlaps it most. They are
    /// whole, unless one lasts over twice as long as the window: that gives its words inside it.
    pub fn around(&self, window: Range<Time>) -> String {
        let overlap = |said: &Utterance| said.end.min(window.end).since(said.start.max(window.start));
        let holds = |start: Time, end: Time| (window.start..=window.end).contains(&start.midpoint(end));
        let begun = &self.utterances[..self.utterances.partition_point(|said| said.start <= window.end)];
        let mut chosen: Vec<_> = begun.iter().filter(|said| holds(said.start, said.end)).collect();
        if chosen.is_empty() {
            let touching = begun.iter().filter(|said| !overlap(said).is_zero());
            chosen.extend(touching.max_by_key(|said| overlap(said)));
        }
        let words = chosen.into_iter().flat_map(|said| {
            let is_whole = said.end.since(said.start) <= 2 * window.end.since(window.start);
            let words = said.words.iter().map(|&index| &self.words[index]);
            words.filter(move |word| is_whole || holds(word.start, word.end))
        });
        Vec::from_iter(words.map(|word| &*word.text)).join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64) -> Time {
        Time::from_nanos(seconds * 1_000_000_000)
    }

    /// Each word lasts one second from its start.
    fn said(words: &[(i64, &str)]) -> Said {
        let word = |&(start, text): &(i64, &str)| Arc::new(Word::new(at(start)..at(start + 1), text));
        Said::new(words.iter().map(word).collect())
    }

    #[test]
    fn a_window_gets_whole_utterances_and_not_its_neighbours() {
        let said =
            said(&[(0, "a"), (1, "b"), (2, "c"), (5, "The"), (6, "head."), (9, "x"), (10, "y"), (11, "z")]);
        assert_eq!(said.around(at(2)..at(10)), "The head.");
        assert_eq!(said.around(at(11)..at(15)), "x y z");
        assert!(said.around(at(12)..at(19)).is_empty());
    }

    #[test]
    fn talk_that_never_pauses_is_cut_to_the_window() {
        let said = said(&Vec::from_iter((0..100).map(|second| (second, "on"))));
        assert_eq!(said.around(at(20)..at(27)).split(' ').count(), 7);
    }
}
