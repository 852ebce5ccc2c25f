//! Gaze as lines of text from GStreamer: `x,y`, `time,x,y`, `time,x,y,pupil`, or JSON with those keys.

use std::collections::VecDeque;

use scanpath_engine::data::Time;
use scanpath_engine::error::Result;

use crate::formats::gaze::{GazeSettings, SECOND, Sample, Samples};
use crate::formats::{Numbers, Tally};
use crate::media::{TextPiece, TextReader};

const MAX_LINE_BYTES: usize = 64 << 10;

/// A sample's own time, if it has one, and the sample.
type Line = (Option<Time>, Sample);

pub struct GazeParser {
    unfinished: Vec<u8>,
    unit: i64,
    lost_at: Option<[f64; 2]>,
}

fn is_break(byte: &u8) -> bool {
    b"\r\n\0".contains(byte)
}

impl GazeParser {
    pub fn new(layout: &GazeSettings) -> Self {
        Self { unfinished: Vec::new(), unit: layout.time_unit.unwrap_or(SECOND), lost_at: layout.lost_at }
    }

    /// Forgets the line that was under way, since what follows is not the rest of it.
    pub fn break_off(&mut self, tally: &mut Tally) {
        if !std::mem::take(&mut self.unfinished).iter().all(is_break) {
            tally.add("cut-row", "lines that a break cut short");
        }
    }

    /// The lines that `piece` completes.
    pub fn read(&mut self, piece: &TextPiece, tally: &mut Tally) -> Vec<Line> {
        if piece.is_whole
            || self.unfinished.len() + piece.bytes.len() > MAX_LINE_BYTES && !piece.bytes.iter().any(is_break)
        {
            return self.read_whole(&piece.bytes, tally);
        }
        let Some(end) = piece.bytes.iter().rposition(is_break) else {
            self.unfinished.extend(&piece.bytes);
            return Vec::new();
        };
        let lines = self.read_whole(&piece.bytes[..end], tally);
        self.unfinished.extend(&piece.bytes[end..]);
        lines
    }

    /// Like [`Self::read`], for `bytes` that end at the end of a line. One bad line must not end a live run,
    /// so it is only counted.
    pub fn read_whole(&mut self, bytes: &[u8], tally: &mut Tally) -> Vec<Line> {
        let text = [&std::mem::take(&mut self.unfinished), bytes].concat();
        let lines = text.split(is_break).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        let read = |line| {
            self.line(line).or_else(|| {
                tally.add("not-gaze", "lines that are not gaze");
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
pub struct GazeTrack {
    /// `None` after its end.
    reader: Option<TextReader>,
    parser: GazeParser,
    /// The first frame's time in the input.
    origin: Time,
    /// Whether each piece is a cue of a container, and so whole.
    is_cues: bool,
    ready: VecDeque<Sample>,
    last: Time,
}

impl GazeTrack {
    pub fn new(reader: TextReader, parser: GazeParser, origin: Time, is_cues: bool) -> Self {
        Self { reader: Some(reader), parser, origin, is_cues, ready: VecDeque::new(), last: Time::ZERO }
    }
}

impl Samples for GazeTrack {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        while self.ready.is_empty()
            && let Some(reader) = &mut self.reader
        {
            let piece = reader.next_piece();
            let lines = match &piece {
                Some(piece) if self.is_cues => self.parser.read_whole(&piece.bytes, tally),
                Some(piece) => self.parser.read(piece, tally),
                None => {
                    reader.report_end(self.last);
                    self.reader = None;
                    self.parser.read_whole(b"", tally)
                }
            };
            let shown = piece.and_then(|piece| piece.time).map(|time| time.counted_from(self.origin));
            for (own, sample) in lines {
                match own.or(shown) {
                    Some(time) => self.ready.push_back(Sample { time, ..sample }),
                    None => tally.add("no-time", "lines with no time"),
                }
            }
            self.last = self.ready.back().map_or(self.last, |sample| sample.time);
        }
        Ok(self.ready.pop_front())
    }
}
