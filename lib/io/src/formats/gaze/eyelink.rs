//! EyeLink's ASC text: samples, messages and events, one to a line.

use std::time::Duration;

use scanpath_engine::data::{Size, Time};
use scanpath_engine::error::Result;

use super::sample::{GazeFile, Sample, Samples, Space, TimeBase, mean, mean_pupil};
use crate::formats::Tally;
use crate::formats::file_event::{EventClass, FileEvent};
use crate::formats::text::lines::{Lines, Text};
use crate::formats::text::number::Numbers;
use crate::formats::text::times::MILLISECOND;

/// The name of this format, the only one that has fixations, saccades and blinks among its samples.
pub const EYELINK: &str = "EyeLink ASC";

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

pub fn recognise(text: &Text) -> bool {
    let is_its_own = |line: &[u8]| match Vec::from_iter(words(line).take(3))[..] {
        [b"**", b"CONVERTED", b"FROM"] | [b"**", b"TYPE:", _] | [b"SAMPLES", b"GAZE", ..] => true,
        [b"MSG" | b"START", time, ..] => Numbers::default().float(time).is_ok(),
        _ => false,
    };
    text.first_lines().take(30).any(is_its_own)
}

pub fn open(text: Text) -> GazeFile {
    let area = |name: &str| {
        let corners = text.first_lines().find_map(|line| {
            let numbers = words(line)
                .skip_while(|word| *word != name.as_bytes())
                .filter_map(|word| Numbers::default().float(word).ok()?);
            <[f64; 4]>::try_from(numbers.collect::<Vec<_>>()).ok()
        })?;
        // The far corner should be the last pixel, but some programs give the size. Screens have even sides.
        let [width, height] = [0, 1].map(|axis| ((corners[axis + 2] - corners[axis] + 1.0) as u32) & !1);
        (width > 0 && height > 0).then_some(Size::new(width, height))
    };
    let screen = area("DISPLAY_COORDS").or_else(|| area("GAZE_COORDS"));
    let asc = Asc {
        lines: text.into_lines(),
        numbers: Numbers::default(),
        eyes: 0,
        is_fast: false,
        previous: None,
    };
    GazeFile { screen, ..GazeFile::new(EYELINK, TimeBase::Tracker, Space::SCREEN_PIXELS, asc) }
}

struct Asc {
    lines: Lines,
    numbers: Numbers,
    /// How many eyes a sample has; 0 between blocks of samples.
    eyes: usize,
    /// Whether there are two samples in each millisecond.
    is_fast: bool,
    previous: Option<Time>,
}

impl Asc {
    /// `None` if the line has too few values.
    fn sample(&mut self) -> Result<Option<Sample>, String> {
        let mut words = words(self.lines.line());
        let Some(stamp) = self.numbers.time(words.next().unwrap_or_default(), MILLISECOND)? else {
            return Ok(None);
        };
        // Each eye has x, y and pupil. Whatever else the layout has comes after them.
        let mut eyes = [[None; 3]; 2];
        for value in eyes[..self.eyes].as_flattened_mut() {
            let Some(word) = words.next() else { return Ok(None) };
            *value = self.numbers.float(word)?;
        }
        let is_repeat = self.previous.replace(stamp) == Some(stamp) && self.is_fast;
        Ok(Some(Sample {
            time: if is_repeat { stamp + Duration::from_micros(500) } else { stamp },
            position: mean(eyes.map(|[x, y, _]| x.zip(y).map(Into::into))),
            pupil: mean_pupil(eyes.map(|[.., pupil]| pupil)),
        }))
    }

    /// Where both eyes are recorded, each has its own events, and their kind names the eye.
    fn eye_event(&self, class: EventClass, values: &[&[u8]], x_at: Option<usize>) -> Option<FileEvent> {
        let time = |at: usize| Numbers::default().time(values.get(at)?, MILLISECOND).ok()?;
        let number = |at: usize| Numbers::default().float(values.get(at)?).ok();
        let position = match x_at {
            Some(at) => number(at)?.zip(number(at + 1)?).map(Into::into),
            None => None,
        };
        let eye = match (self.eyes, *values.first()?) {
            (2, b"L") => " left",
            (2, _) => " right",
            _ => "",
        };
        let (start, end) = (time(1)?, time(2)?);
        (start <= end).then(|| FileEvent {
            start,
            end,
            kind: format!("{}{eye}", class.kind()),
            position,
            label: None,
        })
    }

    fn other_line(&mut self, tally: &mut Tally) -> Result<()> {
        let words: Vec<&[u8]> = words(self.lines.line()).collect();
        let count_eyes =
            || words.iter().filter(|word| matches!(**word, b"LEFT" | b"RIGHT")).count().clamp(1, 2);
        match words[..] {
            [b"SAMPLES", b"HREF" | b"PUPIL", ..] => {
                return Err(self
                    .lines
                    .fault("its samples are not screen positions; convert it again with `edf2asc -sg`"));
            }
            [b"START", ..] => self.eyes = count_eyes(),
            [b"SAMPLES", ..] => {
                self.eyes = count_eyes();
                let rate = words
                    .windows(2)
                    .find(|pair| pair[0] == b"RATE")
                    .and_then(|pair| Numbers::default().float(pair[1]).ok()?);
                self.is_fast = rate.is_some_and(|rate| rate > 1000.0);
            }
            [b"END", ..] => self.eyes = 0,
            [b"MSG", stamp, ref text @ ..] if tally.is_seeking() => {
                let time = |word| Numbers::default().time(word, MILLISECOND).ok().flatten();
                let Some(sent) = time(stamp) else {
                    tally.add("no-time", "events with no time");
                    return Ok(());
                };
                // A number before the text says how long before the message the event was.
                if let [delay, rest @ ..] = text
                    && let Some(delay) = time(delay).filter(|_| !rest.is_empty())
                {
                    tally.event(sent.counted_from(delay), &rest.join(&b' '));
                    tally.search(sent, &text.join(&b' '));
                } else {
                    tally.event(sent, &text.join(&b' '));
                }
            }
            [b"EVENTS", b"HREF", ..]
                if tally.collects().is_some_and(|class| class != EventClass::Messages) =>
            {
                return Err(self
                    .lines
                    .fault("its events are not in screen positions; convert it again with `edf2asc -eg`"));
            }
            [name, ref values @ ..] => {
                // Each has the eye, the start, the end and the duration, and then its positions.
                let (class, x_at) = match name {
                    b"EFIX" => (EventClass::Fixations, Some(4)),
                    b"ESACC" => (EventClass::Saccades, Some(6)),
                    b"EBLINK" => (EventClass::Blinks, None),
                    _ => return Ok(()),
                };
                if tally.collects() == Some(class) {
                    match self.eye_event(class, values, x_at) {
                        _ if self.lines.is_unfinished() => {
                            tally.add("cut-row", "rows cut short at the end of the file")
                        }
                        Some(event) => tally.collect(event),
                        None => return Err(self.lines.fault("the event's times or position are damaged")),
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Samples for Asc {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        while self.lines.advance()? {
            if !self.lines.line().first().is_some_and(u8::is_ascii_digit) {
                self.other_line(tally)?;
            } else if self.eyes == 0 {
                tally.add("outside-block", "lines that look like samples but are outside any START and END");
            } else {
                match self.sample() {
                    Ok(Some(sample)) => return Ok(Some(sample)),
                    _ if self.lines.is_unfinished() => {
                        tally.add("cut-row", "rows cut short at the end of the file")
                    }
                    Ok(None) => {
                        return Err(self
                            .lines
                            .fault("the sample has fewer values than its SAMPLES line promises"));
                    }
                    Err(fault) => return Err(self.lines.fault(fault)),
                }
            }
        }
        Ok(None)
    }
}
