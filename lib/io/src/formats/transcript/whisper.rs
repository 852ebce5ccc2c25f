//! Reads the JSON of Whisper and its relatives: WhisperX, whisper-timestamped, whisper.cpp and OpenAI's API.

use scanpath_engine::data::{Time, Word};
use scanpath_engine::error::{Error, Result};
use serde::Deserialize;

use super::cue::Cue;
use crate::formats::Tally;
use crate::formats::text::lines::Text;

#[derive(Deserialize)]
struct File {
    #[serde(alias = "transcription")]
    segments: Option<Vec<Piece>>,
    words: Option<Vec<Piece>>,
}

/// A segment or a word.
#[derive(Deserialize)]
struct Piece {
    start: Option<f64>,
    end: Option<f64>,
    /// whisper.cpp's start and end, in milliseconds.
    offsets: Option<Offsets>,
    #[serde(alias = "word", default)]
    text: String,
    speaker: Option<String>,
    #[serde(default)]
    words: Vec<Piece>,
}

#[derive(Deserialize)]
struct Offsets {
    from: f64,
    to: f64,
}

impl Piece {
    fn span(&self) -> Option<(Time, Time)> {
        let offsets = self.offsets.as_ref().map(|offsets| (offsets.from / 1e3, offsets.to / 1e3));
        let (start, end) = self.start.zip(self.end).or(offsets)?;
        Time::from_seconds(start).zip(Time::from_seconds(end.max(start)))
    }

    /// A word with no times, as WhisperX leaves a number, fills the gap between its neighbours.
    fn cues(&self, tally: &mut Tally) -> Vec<Cue> {
        let pieces = if self.words.is_empty() { std::slice::from_ref(self) } else { &self.words };
        let runs = Vec::from_iter(pieces.chunk_by(|a, b| a.span().is_none() && b.span().is_none()));
        let mut cues = Vec::<Cue>::new();
        for (index, run) in runs.iter().enumerate() {
            let before = cues.last().map(|cue| cue.end).or(self.span().map(|span| span.0));
            let after = runs.get(index + 1).and_then(|next| next[0].span()).map(|span| span.0);
            let gap = before.zip(after.or(self.span().map(|span| span.1)));
            let Some((start, end)) = run[0].span().or(gap) else {
                for _ in *run {
                    tally.add("no-time", "words with no time");
                }
                continue;
            };
            let mut cue = Cue::new(start, end.max(start), run[0].speaker.clone().or(self.speaker.clone()));
            for piece in *run {
                cue.add(&piece.text);
            }
            cues.push(cue);
        }
        cues
    }
}

pub fn read(text: Text, tally: &mut Tally) -> Result<Vec<Word>> {
    let path = text.path.clone();
    let file: File = serde_json::from_str(&text.into_string()?).map_err(|cause| {
        Error::input(format!(
            "{}:{}: it is not JSON as Whisper writes it: {cause}",
            path.display(),
            cause.line()
        ))
    })?;
    let missing = || Error::in_file(&path, "it is JSON, but has no `segments` or `words` as Whisper's has");
    let mut words = Vec::new();
    for piece in file.words.filter(|words| !words.is_empty()).or(file.segments).ok_or_else(missing)? {
        for cue in piece.cues(tally) {
            cue.finish(&mut words).map_err(|fault| Error::in_file(&path, fault))?;
        }
        if let Some(last) = words.last_mut().filter(|_| piece.words.len() > 1) {
            last.ends_utterance = true;
        }
    }
    Ok(words)
}
