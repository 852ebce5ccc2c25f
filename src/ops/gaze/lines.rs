//! Gaze as lines of text that come through GStreamer: `x,y`, `time,x,y`, `time,x,y,pupil`, or JSON with those keys.

use std::collections::VecDeque;

use crate::data::Time;
use crate::error::Result;
use crate::formats::gaze::{Layout, SECOND, Sample, Samples};
use crate::formats::{Numbers, Tally};
use crate::media::{Input, Pulled, TextReader};

const MAX_LINE_BYTES: usize = 64 << 10;

/// A sample's own time, if it has one, and the sample.
pub type Line = (Option<Time>, Sample);

#[derive(Clone)]
pub struct Parser {
    /// Whether each piece is whole, as a datagram or a cue is, instead of cut anywhere.
    in_pieces: bool,
    unfinished: Vec<u8>,
    unit: i64,
    lost_at: Option<[f64; 2]>,
}

impl Parser {
    pub fn new(input: &Input, layout: &Layout) -> Self {
        let in_pieces = !matches!(input, Input::Description(text) if !text.contains("udpsrc"));
        Self {
            in_pieces,
            unfinished: Vec::new(),
            unit: layout.time_unit.unwrap_or(SECOND),
            lost_at: layout.lost_at,
        }
    }

    pub fn understands(mut self, piece: &[u8]) -> bool {
        !self.read(piece, &mut Tally::default()).is_empty()
    }

    /// The lines that `piece` completes. One bad line must not end a live run, so it is only counted.
    pub fn read(&mut self, piece: &[u8], tally: &mut Tally) -> Vec<Line> {
        self.unfinished.extend(piece);
        let is_break = |byte: &u8| b"\r\n\0".contains(byte);
        let is_whole = self.in_pieces || self.unfinished.len() > MAX_LINE_BYTES;
        let length = if is_whole {
            self.unfinished.len()
        } else {
            self.unfinished.iter().rposition(is_break).unwrap_or(0)
        };
        let text: Vec<u8> = self.unfinished.drain(..length).collect();
        let lines = text.split(is_break).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        let read = |line| {
            self.line(line).or_else(|| {
                tally.add("lines that are not gaze");
                None
            })
        };
        lines.filter_map(read).collect()
    }

    fn line(&self, line: &[u8]) -> Option<Line> {
        let text = std::str::from_utf8(line).ok()?;
        let cells: Vec<String> = if text.starts_with('{') {
            let object: serde_json::Value = serde_json::from_str(text).ok()?;
            object.get("x")?;
            ["time", "x", "y", "pupil"].map(|key| object[key].to_string()).into()
        } else {
            match [';', '\t', ','].into_iter().find(|&separator| text.contains(separator)) {
                Some(separator) => text.split(separator).map(|cell| cell.trim().to_owned()).collect(),
                None => text.split_whitespace().map(str::to_owned).collect(),
            }
        };
        let mut numbers = Numbers::default();
        let (time, values) = match &cells[..] {
            [_, _] => (None, &cells[..]),
            [time, values @ ..] if (2..=3).contains(&values.len()) => {
                (numbers.time(time.as_bytes(), self.unit).ok()?, values)
            }
            _ => return None,
        };
        let values =
            values.iter().map(|cell| numbers.float(cell.as_bytes())).collect::<Result<Vec<_>, _>>().ok()?;
        let position =
            values[0].zip(values[1]).map(Into::into).filter(|&position| Some(position) != self.lost_at);
        Some((time, Sample { time: Time::ZERO, position, pupil: values.get(2).copied().flatten() }))
    }
}

/// The lines of an input that can wait.
pub struct Track {
    reader: TextReader,
    parser: Parser,
    /// The first frame's time in the input.
    origin: Time,
    ready: VecDeque<Sample>,
    has_ended: bool,
}

impl Track {
    pub fn new(reader: TextReader, parser: Parser, origin: Time) -> Self {
        Self { reader, parser, origin, ready: VecDeque::new(), has_ended: false }
    }
}

impl Samples for Track {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        while self.ready.is_empty() && !self.has_ended {
            let (shown, piece) = match self.reader.pull() {
                Pulled::Item(piece) => piece,
                Pulled::Idle => continue,
                Pulled::End => {
                    self.has_ended = true;
                    (None, b"\n".to_vec())
                }
            };
            for (own, sample) in self.parser.read(&piece, tally) {
                match own.or(shown.map(|time| time.counted_from(self.origin))) {
                    Some(time) => self.ready.push_back(Sample { time, ..sample }),
                    None => tally.add("lines with no time"),
                }
            }
        }
        Ok(self.ready.pop_front())
    }
}
