//! Reads words from WebVTT, SubRip and tables, and speakers from RTTM.

use std::path::Path;
use std::time::Duration;

use super::Tally;
use super::lines::{Lines, Text};
use super::number::Numbers;
use super::times::{END_NAMES, SECOND, START_NAMES, clock_time, time_column, time_in};
use crate::data::{Time, Word};
use crate::error::{Error, Result};

/// Over a hundred hours of speech.
const MAX_WORDS: usize = 1_000_000;

pub struct Transcript {
    pub format: &'static str,
    /// In order of their starts.
    pub words: Vec<Word>,
}

pub fn read(path: &Path, tally: &mut Tally) -> Result<Transcript> {
    let text = Text::open(path)?;
    if std::str::from_utf8(&text.head).is_err_and(|fault| fault.error_len().is_some()) {
        return Err(Error::in_file(
            path,
            "its text is not UTF-8, so its letters would be misread; save it as UTF-8",
        ));
    }
    let is_vtt = text.head.trim_ascii_start().starts_with(b"WEBVTT");
    let mut transcript =
        if is_vtt || text.first_lines().take(10).any(|line| line.windows(3).any(|three| three == b"-->")) {
            Transcript { format: if is_vtt { "WebVTT" } else { "SubRip" }, words: cues(text.into_lines())? }
        } else {
            Transcript { format: "word table", words: table(text, tally)? }
        };
    transcript.words.sort_by_key(|word| word.start);
    Ok(transcript)
}

/// A stretch of speech whose words have no times of their own, unless `timed` gives some.
struct Cue {
    start: Time,
    end: Time,
    /// Each with its speaker.
    words: Vec<(String, Option<String>)>,
    /// Positions in `words`, each with the time at which that word starts.
    timed: Vec<(usize, Time)>,
    speaker: Option<String>,
}

impl Cue {
    fn new(start: Time, end: Time, speaker: Option<String>) -> Self {
        Self { start, end, words: Vec::new(), timed: Vec::new(), speaker }
    }

    fn add_marked_up(&mut self, mut line: &str) {
        let mut plain = String::new();
        while let Some((before, (tag, after))) =
            line.split_once('<').and_then(|(before, rest)| Some((before, rest.split_once('>')?)))
        {
            plain += before;
            line = after;
            let voice = tag.split_once(' ').filter(|(name, _)| *name == "v" || name.starts_with("v."));
            if voice.is_some() || tag == "/v" || clock_time(tag).is_some() {
                self.add(&unescape(&std::mem::take(&mut plain)));
                match clock_time(tag) {
                    Some(time) => self.timed.push((
                        self.words.len(),
                        time.clamp(self.timed.last().map_or(self.start, |last| last.1), self.end),
                    )),
                    None => self.speaker = voice.map(|(_, name)| unescape(name.trim())),
                }
            } else if tag.starts_with(' ') {
                plain += &format!("<{tag}>");
            }
        }
        self.add(&unescape(&(plain + line)));
    }

    fn add(&mut self, text: &str) {
        let is_word = |word: &&str| word.chars().any(char::is_alphanumeric);
        self.words.extend(
            text.split_whitespace().filter(is_word).map(|word| (word.to_owned(), self.speaker.clone())),
        );
    }

    /// Spreads the words evenly between the times that are known.
    fn finish(self, words: &mut Vec<Word>) {
        let count = self.words.len();
        let known = [&[(0, self.start)], &self.timed[..], &[(count, self.end)]].concat();
        for (index, (text, speaker)) in self.words.into_iter().enumerate() {
            let next = known.partition_point(|(position, _)| *position <= index);
            let [(first, from), (after, to)] = [known[next - 1], known[next]];
            let at =
                |position: usize| from + to.since(from) * (position - first) as u32 / (after - first) as u32;
            words.push(Word {
                start: at(index),
                end: at(index + 1),
                text,
                speaker,
                ends_utterance: count > 1 && index + 1 == count,
            });
        }
    }
}

fn unescape(text: &str) -> String {
    [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&nbsp;", " "),
        ("&#39;", "'"),
        ("&quot;", "\""),
        ("\u{2060}", ""),
        ("&amp;", "&"),
    ]
    .iter()
    .fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}

fn too_long() -> String {
    format!("the transcript is over the limit of {MAX_WORDS} words")
}

fn cues(mut lines: Lines) -> Result<Vec<Word>> {
    let (mut words, mut cue) = (Vec::new(), None::<Cue>);
    let mut last_was_number = false;
    while lines.advance()? {
        let line = String::from_utf8_lossy(lines.line());
        if let Some((start, rest)) = line.split_once("-->") {
            let span = clock_time(start)
                .zip(rest.split_whitespace().next().and_then(clock_time))
                .filter(|(start, end)| start <= end);
            let (start, end) = span.ok_or_else(|| {
                lines.fault("a cue's times must be in order, as in `00:01:02.500 --> 00:01:04.000`")
            })?;
            if let Some(mut before) = cue.replace(Cue::new(start, end, None)) {
                // With no empty line between them, this cue's number has gone into the one before.
                before
                    .words
                    .truncate(before.words.len() - usize::from(last_was_number && !before.words.is_empty()));
                before.finish(&mut words);
            }
        } else if line.trim().is_empty() {
            cue.take_if(|cue| !cue.words.is_empty()).into_iter().for_each(|cue| cue.finish(&mut words));
        } else if let Some(cue) = &mut cue {
            cue.add_marked_up(&line);
        }
        last_was_number = line.trim().parse::<u64>().is_ok();
        if words.len() + cue.as_ref().map_or(0, |cue| cue.words.len()) > MAX_WORDS {
            return Err(lines.fault(too_long()));
        }
    }
    cue.into_iter().for_each(|cue| cue.finish(&mut words));
    Ok(words)
}

fn table(text: Text, tally: &mut Tally) -> Result<Vec<Word>> {
    let found = text.headers().find_map(|header| {
        let (start, end) = (time_column(&header, START_NAMES)?, time_column(&header, END_NAMES)?);
        Some(([start, end], header.find(&["word", "text", "token"])?, header))
    });
    let Some((times, said, header)) = found else {
        let fault = format!(
            "it is not WebVTT or SubRip, nor a table with `start`, `end` and `word`; its columns are `{}`",
            text.likely_columns().join("`, `")
        );
        return Err(Error::in_file(&text.path, fault));
    };
    let (speaker, file) = (header.find(&["speaker", "speakerid"]), header.find(&["file"]));
    let (mut table, mut words, mut first_file) = (text.into_table(header)?, Vec::new(), None);
    while table.next_row(tally)? {
        let [start, end] = times.map(|column| time_in(&mut table, column));
        let Some((start, end)) = start?.zip(end?) else {
            tally.add("no-time", "words with no time");
            continue;
        };
        let cell = |column| String::from_utf8_lossy(table.cell(column)).into_owned();
        if end < start || words.len() >= MAX_WORDS {
            return Err(table.fault(if end < start {
                "the word ends before it starts".to_owned()
            } else {
                too_long()
            }));
        }
        if file.is_some_and(|file| *first_file.get_or_insert_with(|| cell(file)) != cell(file)) {
            return Err(table.fault(
                "the column `file` shows that the table is of several recordings; keep the rows of one",
            ));
        }
        let mut cue = Cue::new(start, end, speaker.map(cell).filter(|name| !name.is_empty()));
        cue.add(&cell(said));
        cue.finish(&mut words);
    }
    Ok(words)
}

/// Who speaks when.
pub struct Turns {
    /// In order of their starts.
    turns: Vec<(Time, Time, String)>,
    longest: Duration,
}

impl Turns {
    pub fn read(path: &Path) -> Result<Self> {
        let (mut lines, mut turns) = (Text::open(path)?.into_lines(), Vec::new());
        while lines.advance()? {
            let line = String::from_utf8_lossy(lines.line());
            let fields: Vec<&str> = line.split_whitespace().collect();
            if fields.first().is_some_and(|kind| kind.eq_ignore_ascii_case("SPEAKER")) {
                let time =
                    |index: usize| Numbers::default().time(fields.get(index)?.as_bytes(), SECOND).ok()?;
                let turn = time(3)
                    .zip(time(4))
                    .zip(fields.get(7))
                    .map(|((start, length), name)| (start, length.after(start), (*name).to_owned()));
                turns.push(turn.ok_or_else(|| {
                    lines.fault("a turn needs its start, its length and its speaker in fields 4, 5 and 8")
                })?);
            }
        }
        turns.sort();
        let longest = turns.iter().map(|(start, end, _)| end.since(*start)).max();
        Ok(Self {
            turns,
            longest: longest
                .ok_or_else(|| Error::in_file(path, "it has no SPEAKER lines, so it is not RTTM"))?,
        })
    }

    pub fn speakers(&self) -> impl Iterator<Item = &str> {
        self.turns.iter().map(|(.., name)| name.as_str())
    }

    /// The speaker whose turn covers most of `word`.
    pub fn speaker_of(&self, word: &Word) -> Option<String> {
        let from = self.turns.partition_point(|(start, ..)| *start + self.longest < word.start);
        let touching = self.turns[from..]
            .iter()
            .take_while(|(start, ..)| *start <= word.end)
            .filter(|(_, end, _)| *end >= word.start);
        touching
            .max_by_key(|(start, end, _)| word.end.min(*end).since(word.start.max(*start)))
            .map(|(.., name)| name.clone())
    }
}
