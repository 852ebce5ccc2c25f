//! Reads the JSON of Whisper and its relatives: WhisperX, whisper-timestamped, whisper.cpp and OpenAI's API.

use std::path::Path;
use std::time::Duration;

use scanpath_engine::data::{Time, Word};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;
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
    #[serde(default)]
    tokens: Vec<Token>,
}

/// whisper.cpp gives each token's text and times. Others give only its number.
#[derive(Deserialize)]
#[serde(untagged)]
enum Token {
    Timed(Piece),
    Other(serde::de::IgnoredAny),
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

    /// Joins its tokens into words, if they have times and spell its text. A space begins a word.
    fn take_words_from_tokens(&mut self) {
        let mut words = Vec::<Self>::new();
        for token in std::mem::take(&mut self.tokens) {
            match (token, words.last_mut()) {
                (Token::Timed(token), _) if token.text.starts_with("[_") => {}
                (Token::Timed(token), Some(word)) if !token.text.starts_with(' ') => {
                    word.text += &token.text;
                    let is_said = token.text.contains(char::is_alphanumeric);
                    if let Some((own, later)) = word.offsets.as_mut().zip(token.offsets.filter(|_| is_said)) {
                        own.to = own.to.max(later.to);
                    }
                }
                (Token::Timed(token), _) => words.push(token),
                (Token::Other(_), _) => return,
            }
        }
        let has_times = words.iter().filter_map(Self::span).any(|(start, end)| start < end);
        let spells_it =
            words.iter().flat_map(|word| word.text.split_whitespace()).eq(self.text.split_whitespace());
        if self.words.is_empty() && has_times && spells_it {
            self.words = words;
        }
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

/// The places of the most cues whose starts are in order.
fn in_order(cues: &[Cue]) -> Vec<usize> {
    // For each length, the cue that ends such a run earliest; and for each cue, the one before it.
    let mut ends = Vec::<usize>::new();
    let mut before = Vec::new();
    for (index, cue) in cues.iter().enumerate() {
        let length = ends.partition_point(|&end| cues[end].start <= cue.start);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let mut places = Vec::from_iter(std::iter::successors(ends.last().copied(), |&index| before[index]));
    places.reverse();
    places
}

/// Speech is written in the order in which it was said. Cues whose times are far out of that order are put
/// between their neighbours.
fn keep_order(path: &Path, cues: &mut [Cue]) {
    /// Cues may be out of order by this much where two people talk at once.
    const OVERLAP: Duration = Duration::from_secs(2);
    let mut far_off = 0;
    let mut first = 0;
    for next in in_order(cues).into_iter().chain([cues.len()]) {
        let (earlier, rest) = cues.split_at_mut(first.min(next));
        let (stray, later) = rest.split_at_mut(next - earlier.len());
        first = next + 1;
        let earliest = earlier.last().map_or(Time::MIN, |cue| cue.start - OVERLAP);
        let until = later.first().map(|cue| cue.start);
        if stray
            .iter()
            .all(|cue| (earliest..=until.map_or(Time::MAX, |time| time + OVERLAP)).contains(&cue.start))
        {
            continue;
        }
        let from = earlier.last_mut().map(|before| {
            before.end = before.end.min(until.unwrap_or(Time::MAX));
            before.end
        });
        let from = from.or(until).unwrap_or_default();
        let share = until.unwrap_or(from).since(from) / stray.len() as u32;
        far_off += stray.len();
        for (place, cue) in (0..).zip(stray) {
            cue.start = from + share * place;
            cue.end = cue.start + share;
        }
    }
    if far_off > 0 {
        let text = format!(
            "segments or words whose times are out of order ({far_off}) are put between their neighbours"
        );
        notices::warn("damaged", format_args!("{}: {text}", path.display()));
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
    let mut cues = Vec::new();
    let mut last_of_utterances = Vec::new();
    for mut piece in file.words.filter(|words| !words.is_empty()).or(file.segments).ok_or_else(missing)? {
        piece.take_words_from_tokens();
        cues.extend(piece.cues(tally));
        last_of_utterances.extend((piece.words.len() > 1).then_some(cues.len()));
    }
    cues.chunk_by_mut(|a, b| a.speaker == b.speaker).for_each(|turn| keep_order(&path, turn));
    let mut words = Vec::new();
    for (count, cue) in (1..).zip(cues) {
        cue.finish(&mut words).map_err(|fault| Error::in_file(&path, fault))?;
        if let Some(last) = words.last_mut().filter(|_| last_of_utterances.binary_search(&count).is_ok()) {
            last.ends_utterance = true;
        }
    }
    Ok(words)
}
