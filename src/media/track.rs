//! Reads one track of an input that can wait.
//!
//! Each track has a pipeline of its own. In a shared one, a reader that is held back would block the
//! demuxer and starve the other, a deadlock that the engine could not see.

use std::time::{Duration, Instant};

use gst::prelude::*;
use gstreamer as gst;

use super::INSTALL_HELP;
use super::decoding::{Decoding, Input, Wanted};
use super::truncation::ends_early;
use crate::data::Time;
use crate::error::Result;
use crate::report;

/// An input that yields nothing for this long is given up on.
const PATIENCE: Duration = Duration::from_secs(30);
/// After an error, how long to wait for what was already on its way.
const DRAIN: Duration = Duration::from_secs(1);
/// A file that ends this much before it says it does has been cut short.
const SHORTFALL: Duration = Duration::from_millis(250);

pub enum Pulled<T> {
    Item(T),
    /// Nothing yet; ask again.
    Idle,
    End,
}

pub struct Track {
    pub input: Input,
    wanted: Wanted,
    pub decoding: Decoding,
    /// A sample that has been looked at and put back.
    pub ahead: Option<gst::Sample>,
    error: Option<String>,
    pub damage: u64,
    last_heard: Instant,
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
        Ok(Self {
            input: input.clone(),
            wanted,
            decoding,
            ahead: None,
            error: None,
            damage: 0,
            last_heard: Instant::now(),
        })
    }

    /// Starts the track and looks at its first sample. It gives `None` if the input is sound but has no such track.
    pub fn open(input: &Input, wanted: Wanted) -> Result<Option<(Self, gst::Sample)>> {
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
            if ended {
                let cause =
                    track.error.as_deref().unwrap_or("nothing in it can be decoded").trim_end_matches('.');
                let likely = if matches!(input, Input::File(_)) {
                    "; it is another kind of file, damaged or cut short"
                } else {
                    ""
                };
                return Err(input.fault(format!("cannot be read as {}{likely} ({cause})", wanted.name())));
            }
        }
    }

    pub fn pull(&mut self) -> Pulled<gst::Sample> {
        let asked = Instant::now();
        let sample = self
            .ahead
            .take()
            .or_else(|| self.decoding.sinks[0].try_pull_sample(gst::ClockTime::from_mseconds(20)));
        self.read_messages();
        if let Some(sample) = sample {
            self.last_heard = Instant::now();
            let hidden = matches!(self.wanted, Wanted::Pictures { .. }) && self.decoding.edits.hides(&sample);
            return if hidden { Pulled::Idle } else { Pulled::Item(sample) };
        }
        let silence = self.last_heard.elapsed();
        // Time that the whole process spent suspended is no fault of the input's.
        if asked.elapsed() > DRAIN {
            self.last_heard = Instant::now();
        } else if silence > PATIENCE && !matches!(self.input, Input::Packets(_)) {
            self.error.get_or_insert_with(|| format!("nothing was decoded for {} s", PATIENCE.as_secs()));
        }
        let failed = self.error.is_some() && (silence > DRAIN || self.decoding.seen().linked.is_empty());
        if failed || self.decoding.sinks[0].is_eos() { Pulled::End } else { Pulled::Idle }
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

    /// Goes to the last key frame at or before `time`, and says whether the input let it.
    pub fn seek(&mut self, time: Time) -> bool {
        let position = gst::ClockTime::from_nseconds(time.nanos().max(0) as u64);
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
        self.ahead.take_if(|_| moved);
        self.last_heard = Instant::now();
        moved
    }

    fn read_messages(&mut self) {
        let bus = self.decoding.pipeline.0.bus().expect("a pipeline has a bus");
        while let Some(message) = bus.pop() {
            match message.view() {
                gst::MessageView::Error(error) if self.error.is_none() => {
                    self.error = Some(error.error().to_string());
                    self.last_heard = Instant::now();
                }
                gst::MessageView::Warning(warning) if warning.error().matches(gst::StreamError::Decode) => {
                    self.damage += 1
                }
                _ => {}
            }
        }
    }

    /// Warns if the track, which has ended at `end`, was damaged or did not reach its proper end.
    pub fn report_end(&self, end: Time) {
        let (input, kind) = (&self.input, self.wanted.name());
        if self.damage > 0 {
            report::warn(format_args!(
                "{input}: the {kind} is damaged; the decoder failed {} times",
                self.damage
            ));
        }
        let declared = self
            .decoding
            .pipeline
            .0
            .query_duration::<gst::ClockTime>()
            .map(|length| Time::from_nanos(length.nseconds() as i64));
        let reached = self.decoding.seen().reached.max(end);
        let detail = match (&self.error, declared.filter(|&declared| reached + SHORTFALL < declared), input) {
            (_, Some(declared), _) => format!("it should last {declared}"),
            (Some(error), ..) => error.trim_end_matches('.').to_owned(),
            (.., Input::File(path)) if ends_early(path).unwrap_or(false) => {
                "the file stops in mid-write".to_owned()
            }
            _ => return,
        };
        report::warn(format_args!(
            "{input}: the {kind} is cut short at {end} ({detail}); what it holds is used"
        ));
    }
}

/// The buffer's time in its file. A bare time stamp would be off wherever there are edit lists or B-frames.
pub fn stream_time(segment: &gst::Segment, buffer: &gst::BufferRef) -> Option<Time> {
    let nanos = match segment.downcast_ref::<gst::ClockTime>()?.to_stream_time_full(buffer.pts()?)? {
        gst::Signed::Positive(time) => i64::try_from(time.nseconds()).ok()?,
        gst::Signed::Negative(time) => -i64::try_from(time.nseconds()).ok()?,
    };
    Some(Time::from_nanos(nanos))
}

/// Whether `sample` begins before the end of the part of the file that is played.
pub fn is_before_stop(sample: &gst::Sample) -> Option<bool> {
    let (stop, time) = (sample.segment()?.downcast_ref::<gst::ClockTime>()?.stop(), sample.buffer()?.pts()?);
    Some(stop.is_none_or(|stop| time < stop))
}

pub fn time_of(sample: &gst::Sample) -> Option<Time> {
    stream_time(sample.segment()?, sample.buffer()?)
}
