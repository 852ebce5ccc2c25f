use std::path::PathBuf;

use super::source::{Located, SourceKeys, count_drops};
use super::{Configured, Context, Node, Op, replay};
use crate::config::{Keys, nearest};
use crate::data::{Kind, Time, Word};
use crate::engine::{Behaviour, Flow, Output, Source};
use crate::error::{Error, Result};
use crate::formats::Tally;
use crate::formats::clock::Timing;
use crate::formats::transcript::{self, Turns};
use crate::graph::{OpKind, Ports};
use crate::media::Input;

pub const OP: super::Kind = OpKind {
    name: "transcript",
    about: "Reads words from WebVTT, SubRip, or a table with `start`, `end` and `word`. The words of a cue share its time evenly.",
    configure,
};

/// The keys that give words their speakers, and keep one speaker's.
pub struct SpeakerKeys {
    turns: Option<PathBuf>,
    speaker: Option<String>,
}

pub struct Speakers {
    turns: Option<Turns>,
    kept: Option<String>,
}

impl SpeakerKeys {
    pub fn read(keys: &mut Keys) -> Self {
        Self {
            turns: keys.optional(
                "turns",
                "An RTTM file of who speaks when, with times on the same clock as the words.",
            ),
            speaker: keys.optional("speaker", "Keep only this speaker's words."),
        }
    }

    /// `usual` is the file of turns to take if the key names none. `words` may name speakers too.
    pub fn open(&self, usual: Option<PathBuf>, words: &[Word], context: &mut Context) -> Result<Speakers> {
        let path = self.turns.clone().or(usual.filter(|path| path.is_file()));
        let turns = path.inspect(|path| context.also_reads(path)).as_deref().map(Turns::read).transpose()?;
        let mut known: Vec<&str> = turns
            .iter()
            .flat_map(Turns::speakers)
            .chain(words.iter().filter_map(|word| word.speaker.as_deref()))
            .collect();
        known.sort_unstable();
        known.dedup();
        if let Some(wanted) = self
            .speaker
            .as_ref()
            .filter(|wanted| !known.iter().any(|name| name.to_lowercase() == wanted.to_lowercase()))
        {
            let help = if known.is_empty() {
                "no speakers are named; `turns` can name them".to_owned()
            } else {
                nearest(wanted, known)
            };
            return Err(Error::input(format!("there is no speaker `{wanted}`; {help}")));
        }
        Ok(Speakers { turns, kept: self.speaker.as_ref().map(|name| name.to_lowercase()) })
    }
}

impl Speakers {
    /// `word` with its speaker, unless that is not the one kept.
    pub fn sort(&self, mut word: Word, out: &mut Output) -> Option<Word> {
        word.speaker = self.turns.as_ref().and_then(|turns| turns.speaker_of(&word)).or(word.speaker);
        let is_kept =
            self.kept.is_none() || word.speaker.as_ref().map(|name| name.to_lowercase()) == self.kept;
        out.count_dropped(usize::from(!is_kept), "words of other speakers");
        is_kept.then_some(word)
    }
}

struct Config {
    source: SourceKeys,
    speakers: SpeakerKeys,
    timing: Timing,
}

fn configure(keys: &mut Keys) -> Configured {
    (
        Ports::new([], Kind::Words),
        Box::new(Config {
            source: SourceKeys::read(keys, None),
            speakers: SpeakerKeys::read(keys),
            timing: Timing::read(keys),
        }),
    )
}

impl Op for Config {
    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour> {
        let path = match context.locate("transcript", Kind::Words, &node.name, &self.source)? {
            Located::Input(Input::File(path)) => path,
            Located::Input(other) => return Err(other.fault("a transcript must be a file")),
            Located::Log(log, channel) => return replay::words(&log, &channel),
            Located::Absent(why) => return self.source.absent("transcript", &why),
        };
        let mut tally = Tally::default();
        let words = transcript::read(&path, &mut tally)?.words;
        if words.is_empty() {
            crate::report::warn(format_args!("{} holds no words", path.display()));
        }
        let speakers = self.speakers.open(Some(path.with_extension("rttm")), &words, context)?;
        let mapping = self.timing.clone().or(&context.manifest().transcript).mapping(Time::ZERO)?;
        Ok(Behaviour::source(Words { words: words.into_iter(), speakers, mapping, tally }))
    }
}

struct Words {
    words: std::vec::IntoIter<Word>,
    speakers: Speakers,
    mapping: crate::formats::clock::Mapping,
    tally: Tally,
}

impl Source for Words {
    fn next(&mut self, out: &mut Output) -> Result<Flow> {
        count_drops(&mut self.tally, out);
        let Some(word) = self.words.next() else { return Ok(Flow::Ended) };
        if let Some(word) = self.speakers.sort(word, out) {
            out.emit(Word {
                start: self.mapping.apply(word.start),
                end: self.mapping.apply(word.end),
                ..word
            });
        }
        Ok(Flow::More)
    }
}
