//! Reads one track of an input that can wait.
//!
//! Each track has a pipeline of its own. In a shared one, a reader that is held back would block the
//! demuxer and starve the other, a deadlock that the engine could not see.

use std::ops::Range;
use std::time::Duration;

use gst::prelude::*;
use gstreamer as gst;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::warn;

use super::build::{Decoding, Wanted};
use crate::formats::pictures::dicom::is_dicom;
use crate::media::INSTALL_HELP;
use crate::media::containers::truncation::ends_early;
use crate::media::input::Input;

/// An input that yields nothing for this long is given up on.
const PATIENCE: Duration = Duration::from_secs(30);
/// After an error, how long to wait for what was already on its way.
const DRAIN: Duration = Duration::from_secs(1);
/// A file that ends this much before it says it does has been cut short.
const SHORTFALL: Duration = Duration::from_millis(250);

pub enum Pulled<T> {
    Item(T),
    /// Something else has happened; ask again.
    Idle,
    End,
}

pub struct Track {
    pub input: Input,
    wanted: Wanted,
    pub decoding: Decoding,
    /// A sample that has been looked at and put back.
    pub ahead: Option<gst::Sample>,
}

impl Track {
    pub fn start(input: &Input, wanted: Wanted) -> Result<Self> {
        if let Input::File(path) = input {
            let metadata = std::fs::metadata(path).map_err(|cause| input.fault(cause))?;
            if !metadata.is_file() || metadata.len() == 0 {
                return Err(input.fault(if metadata.is_file() {
                    "the file is empty"
                } else {
                    "not a regular file"
                }));
            }
        }
        let decoding = Decoding::build(input, &[wanted])?;
        // A failure to start comes as a message too, which says more.
        let _ = decoding.pipeline.0.set_state(gst::State::Playing);
        Ok(Self { input: input.clone(), wanted, decoding, ahead: None })
    }

    /// Starts the track and peeks at its first sample. Returns `None` if the input is readable but has no
    /// such track.
    pub fn open(input: &Input, wanted: Wanted) -> Result<Option<(Self, gst::Sample)>> {
        if input.file().is_some_and(is_dicom) {
            return Ok(None);
        }
        let mut track = Self::start(input, wanted)?;
        loop {
            let ended = match track.pull() {
                Pulled::Item(sample) => {
                    track.ahead = Some(sample.clone());
                    return Ok(Some((track, sample)));
                }
                Pulled::Idle => false,
                Pulled::End => true,
            };
            let seen = track.decoding.seen();
            if seen.linked.is_empty() && (seen.complete || ended) {
                if let Some(codec) = &seen.undecodable {
                    return Err(input.fault(format!("nothing installed can decode {codec}; {INSTALL_HELP}")));
                } else if seen.complete {
                    return Ok(None);
                }
            }
            drop(seen);
            if ended {
                return Err(track.unreadable());
            }
        }
    }

    /// The error for a track that has ended before it gave anything.
    pub fn unreadable(&self) -> Error {
        let seen = self.decoding.seen();
        let cause = seen.error.as_deref().unwrap_or("nothing in it can be decoded");
        let likely = if self.input.file().is_some() {
            "; it is another kind of file, damaged or cut short"
        } else {
            ""
        };
        self.input.fault(format!("cannot be read as {}{likely} ({cause})", self.wanted.name()))
    }

    /// Waits until there is a sample, or other news of the input.
    pub fn pull(&mut self) -> Pulled<gst::Sample> {
        // The second wait keeps the input from timing out only because the whole process was suspended.
        self.pull_within(PATIENCE).or_else(|| self.pull_within(DRAIN)).unwrap_or_else(|| {
            let silence = format!("nothing was decoded for {} s", PATIENCE.as_secs());
            self.decoding.seen().error.get_or_insert(silence);
            Pulled::End
        })
    }

    /// `None` if nothing happens within `limit`.
    fn pull_within(&mut self, limit: Duration) -> Option<Pulled<gst::Sample>> {
        if let Some(pulled) = self.ready() {
            return Some(pulled);
        }
        let (has_failed, is_linked) = {
            let seen = self.decoding.seen();
            (seen.error.is_some(), !seen.linked.is_empty())
        };
        if has_failed && !(is_linked && self.decoding.wakeup.wait(DRAIN)) {
            return Some(Pulled::End);
        }
        (has_failed || self.decoding.wakeup.wait(limit)).then(|| self.ready().unwrap_or(Pulled::Idle))
    }

    fn ready(&mut self) -> Option<Pulled<gst::Sample>> {
        let sink = &self.decoding.sinks[0];
        // The sink reuses its sample, and cannot give it new caps while we hold it. A copy shares the buffer.
        let pull = || sink.try_pull_sample(gst::ClockTime::ZERO).map(|sample| sample.copy());
        match self.ahead.take().or_else(pull) {
            Some(sample) => Some(Pulled::Item(sample)),
            None => sink.is_eos().then_some(Pulled::End),
        }
    }

    /// Waits for the next sample.
    pub fn next_sample(&mut self) -> Option<gst::Sample> {
        loop {
            match self.pull() {
                Pulled::Item(sample) => return Some(sample),
                Pulled::Idle => {}
                Pulled::End => return None,
            }
        }
    }

    /// Seeks to the last key frame at or before `time`. Returns whether the input allowed the seek.
    pub fn seek(&mut self, time: Time) -> bool {
        if self.decoding.is_irregular {
            return false;
        }
        // A flush while the pipeline is still starting can leave its sink paused for good.
        let _ = self.decoding.pipeline.0.state(gst::ClockTime::SECOND);
        let position =
            gst::ClockTime::from_nseconds(self.decoding.segments.demuxers_time(time).nanos().max(0) as u64);
        let flags = gst::SeekFlags::FLUSH | gst::SeekFlags::ACCURATE;
        let seek = gst::event::Seek::new(
            1.0,
            flags,
            gst::SeekType::Set,
            Some(position),
            gst::SeekType::None,
            gst::ClockTime::NONE,
        );
        let moved = self.decoding.sinks[0].send_event(seek);
        if moved {
            self.ahead = None;
        }
        moved
    }

    /// The length that the file states for its longest track.
    pub fn declared_length(&self) -> Option<Time> {
        let length = self.decoding.pipeline.0.query_duration::<gst::ClockTime>();
        length
            .filter(|_| !self.decoding.is_irregular)
            .map(|length| Time::from_nanos(length.nseconds() as i64))
    }

    /// Warns if the track, which has ended after `span`, was damaged or did not reach its proper end.
    pub fn report_end(&self, span: Range<Time>) {
        let input = &self.input;
        let kind = self.wanted.name();
        let (damage, error) = {
            let seen = self.decoding.seen();
            (seen.damage, seen.error.clone())
        };
        if damage > 0 {
            warn("damaged", format_args!("{input}: the {kind} is damaged; reading it met {damage} faults"));
        }
        let reached = self.decoding.seen().reached.max(span.end);
        let declared = self.declared_length();
        let end = span.end.counted_from(span.start);
        let detail = match (error, declared.filter(|&declared| reached + SHORTFALL < declared), input) {
            (_, Some(declared), _) => format!("it should last {declared}"),
            (Some(error), ..) => error,
            (.., Input::File(path)) if ends_early(path).unwrap_or(false) => {
                "the file stops in mid-write".to_owned()
            }
            _ => return,
        };
        warn(
            "cut-short",
            format_args!("{input}: the {kind} is cut short at {end} ({detail}); what it holds is used"),
        );
    }
}
