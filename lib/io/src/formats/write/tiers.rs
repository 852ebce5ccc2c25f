//! Sorts words, events or captions into the tiers of an annotation file, in which none may overlap.

use std::collections::BTreeMap;
use std::io;

use scanpath_engine::data::Message;

use super::tier::{Annotation, Tier};
use super::{TextFormat, elan, text_grid};

const MOST_ANNOTATIONS: u64 = 1_000_000;
/// The most annotations of one speaker that may overlap.
const MOST_AT_ONCE: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Praat,
    Elan,
}

/// Both formats need all annotations before the first can be written.
pub struct Tiers {
    program: Program,
    /// Each stream's name, and the number of the one whose messages come now.
    names: Vec<String>,
    stream: usize,
    media: Option<elan::Media>,
    /// By stream and speaker.
    of_speakers: BTreeMap<(usize, Option<String>), Vec<Tier>>,
}

impl Tiers {
    pub fn new(program: Program, names: Vec<String>, media: Option<elan::Media>) -> Self {
        Self { program, names, stream: 0, media, of_speakers: BTreeMap::new() }
    }

    fn new_tier(name: &str, speaker: Option<&str>, number: usize, has_points: bool) -> Tier {
        let owner = speaker.map(|speaker| format!("{speaker} - ")).unwrap_or_default();
        let name = if number == 1 { format!("{owner}{name}") } else { format!("{owner}{name} ({number})") };
        Tier { name, speaker: speaker.map(str::to_owned), has_points, annotations: Vec::new() }
    }
}

impl TextFormat for Tiers {
    fn turn_to(&mut self, stream: usize) {
        self.stream = stream;
    }

    fn message(&mut self, seq: u64, message: &Message, _: &mut Vec<u8>) -> io::Result<()> {
        let (text, speaker) = match message {
            Message::Word(word) => (&*word.text, word.speaker.as_deref()),
            Message::Caption(caption) => (&*caption.text, None),
            Message::Event(event) => {
                (event.label.as_ref().and_then(|label| label.text.as_deref()).unwrap_or(&event.kind), None)
            }
            _ => unreachable!("the graph check lets nothing else in"),
        };
        let (start, end) = match self.program {
            Program::Praat => (message.time(), message.end()),
            Program::Elan => elan::span(message.time(), message.end()),
        };
        let tiers = self.of_speakers.entry((self.stream, speaker.map(str::to_owned))).or_default();
        let has_room = |tier: &Tier| {
            let is_after = |last: &Annotation| last.end <= start && last.start < start;
            tier.has_points == (start == end) && tier.annotations.last().is_none_or(is_after)
        };
        let place = tiers.iter().position(has_room).unwrap_or(tiers.len());
        if seq > MOST_ANNOTATIONS || place == MOST_AT_ONCE {
            let limits =
                format!("it is over the limit of {MOST_ANNOTATIONS} annotations, or {MOST_AT_ONCE} at once");
            return Err(io::Error::other(limits));
        } else if place == tiers.len() {
            tiers.push(Self::new_tier(&self.names[self.stream], speaker, place + 1, start == end));
        }
        tiers[place].annotations.push(Annotation { start, end, text: text.to_owned() });
        Ok(())
    }

    fn header(&mut self, is_last: bool, file: &mut Vec<u8>) -> io::Result<()> {
        if !is_last {
            return Ok(());
        }
        for (stream, name) in self.names.iter().enumerate() {
            if self.of_speakers.keys().all(|(other, _)| *other != stream) {
                self.of_speakers.insert((stream, None), vec![Self::new_tier(name, None, 1, false)]);
            }
        }
        let tiers = Vec::from_iter(std::mem::take(&mut self.of_speakers).into_values().flatten());
        match self.program {
            Program::Praat => text_grid::write(&tiers, file),
            Program::Elan => elan::write(&tiers, self.media.as_ref(), file),
        }
    }
}
