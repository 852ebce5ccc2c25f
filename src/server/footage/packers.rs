//! Turns one second of a stream into what the page takes. page/media/segments.js reads it.

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::compute::Cpu;
use crate::data::{Audio, Frame, Message, Signal, Time};
use crate::error::Result;
use crate::media::PreviewEncoder;
use crate::server::provenance::TrackKind;

const SOUND_RATE: usize = 24_000;
const MOST_CHANNELS: usize = 16;
const MOST_SAMPLES: usize = 1000;

#[derive(Default)]
pub struct Segment {
    /// The little that the timeline needs when it shows hours.
    pub outline: Value,
    header: Value,
    payload: Vec<u8>,
}

impl Segment {
    /// The length of the header's JSON as four little-endian bytes, that JSON, and the payload.
    pub fn bytes(&self) -> Vec<u8> {
        let header = self.header.to_string();
        [&(header.len() as u32).to_le_bytes(), header.as_bytes(), &self.payload].concat()
    }
}

pub trait Packer: Send {
    /// `second` is the span of the segment, which the message may reach out of.
    fn add(&mut self, message: &Message, second: &Range<Time>) -> Result<()>;

    /// Ends the segment.
    fn take(&mut self) -> Segment;
}

pub fn packer(kind: TrackKind) -> Box<dyn Packer> {
    match kind {
        TrackKind::Camera => Box::new(Pictures {
            encoder: PreviewEncoder::for_the_viewer(),
            frames: Vec::new(),
            payload: Vec::new(),
            without_gaze: Vec::new(),
        }),
        TrackKind::Sound => Box::<Sound>::default(),
        TrackKind::Signal => Box::<Samples>::default(),
    }
}

/// H.264 that begins with a key frame, and each frame's times, place and gaze.
struct Pictures {
    encoder: PreviewEncoder,
    frames: Vec<Value>,
    payload: Vec<u8>,
    without_gaze: Vec<[Time; 2]>,
}

fn describe(frame: &Frame, bytes: usize) -> Value {
    let place = frame.picture.place;
    let whole = place.frame;
    let part = place.part;
    let zoom = f64::from(part.size.width) / f64::from(frame.picture.size().width);
    let rounded = |pixels: f64| (pixels * 10.0).round() / 10.0;
    let gaze = frame.gaze().filter_map(|&sample| {
        let at = place.gaze_on_frame(sample).position?;
        Some((sample.time, rounded(at.x), rounded(at.y)))
    });
    json!({
        "time": frame.time,
        "end": frame.end,
        "number": frame.number,
        "bytes": bytes,
        "whole": [whole.width, whole.height],
        "part": [part.x, part.y, part.size.width, part.size.height],
        "sigma": frame.attention.as_ref().map(|map| map.sigma * zoom),
        "gaze": Vec::from_iter(gaze),
    })
}

impl Packer for Pictures {
    fn add(&mut self, message: &Message, second: &Range<Time>) -> Result<()> {
        let Message::Frame(frame) = message else { return Ok(()) };
        if self.frames.is_empty() {
            self.encoder.ask_for_a_key_frame();
        }
        let coded = self.encoder.encode(&frame.picture, &Cpu)?;
        self.frames.push(describe(frame, coded.len()));
        self.payload.extend(coded);
        if frame.attachments.iter().any(|attachment| attachment.input == "gaze") && !frame.has_gaze() {
            let [start, end] = [frame.time.max(second.start), frame.end.min(second.end)];
            match self.without_gaze.last_mut().filter(|last| last[1] == start) {
                Some(last) => last[1] = end,
                None => self.without_gaze.push([start, end]),
            }
        }
        Ok(())
    }

    fn take(&mut self) -> Segment {
        let until = self.frames.last().map(|last| &last["end"]);
        Segment {
            outline: json!({ "until": until, "withoutGaze": std::mem::take(&mut self.without_gaze) }),
            header: json!({ "frames": std::mem::take(&mut self.frames) }),
            payload: std::mem::take(&mut self.payload),
        }
    }
}

/// Samples of 16 bits at one rate, with silence where nothing was heard.
#[derive(Default)]
struct Sound {
    samples: Vec<i16>,
    until: Option<Time>,
}

impl Packer for Sound {
    fn add(&mut self, message: &Message, second: &Range<Time>) -> Result<()> {
        let Message::Audio(chunk @ Audio { samples, rate, .. }) = message else { return Ok(()) };
        let Some(last) = samples.len().checked_sub(1) else { return Ok(()) };
        let seconds = |time: Time| time.counted_from(second.start).seconds();
        let index = |time: Time| ((seconds(time) * SOUND_RATE as f64).ceil() as usize).min(SOUND_RATE);
        self.samples.resize(SOUND_RATE, 0);
        for at in index(chunk.time)..index(chunk.end()) {
            let place = (at as f64 / SOUND_RATE as f64 - seconds(chunk.time)) * f64::from(*rate);
            let [before, after] = [0, 1].map(|step| samples[(place as usize + step).min(last)]);
            self.samples[at] = ((before + (after - before) * place.fract() as f32) * 32_767.0) as i16;
        }
        self.until = Some(chunk.end());
        Ok(())
    }

    fn take(&mut self) -> Segment {
        let Self { samples, until } = std::mem::take(self);
        let level = |sample: Option<&i16>| sample.map(|&sample| f32::from(sample) / 32_767.0);
        Segment {
            outline: json!({ "until": until, "low": [level(samples.iter().min())], "high": [level(samples.iter().max())] }),
            header: json!({ "rate": SOUND_RATE }),
            payload: samples.iter().flat_map(|sample| sample.to_le_bytes()).collect(),
        }
    }
}

/// The first channels of a signal.
#[derive(Default)]
struct Samples(Vec<Signal>);

impl Packer for Samples {
    fn add(&mut self, message: &Message, _: &Range<Time>) -> Result<()> {
        self.0.extend(Signal::try_from(message.clone()));
        Ok(())
    }

    fn take(&mut self) -> Segment {
        let samples = std::mem::take(&mut self.0);
        let channels: Arc<[String]> = samples.first().map(|first| first.channels.clone()).unwrap_or_default();
        let shown = 0..channels.len().min(MOST_CHANNELS);
        let extremes = |pick: fn(f64, f64) -> f64| {
            let of = |channel| {
                samples.iter().filter_map(|sample| sample.values.get(channel).copied()).fold(f64::NAN, pick)
            };
            Vec::from_iter(shown.clone().map(of))
        };
        let kept = samples.iter().step_by(samples.len().div_ceil(MOST_SAMPLES).max(1));
        let rows = Vec::from_iter(
            kept.map(|sample| (sample.time, &sample.values[..sample.values.len().min(MOST_CHANNELS)])),
        );
        Segment {
            outline: json!({
                "until": samples.last().map(|last| last.time),
                "channels": &channels[shown.clone()],
                "count": channels.len(),
                "low": extremes(f64::min),
                "high": extremes(f64::max),
            }),
            header: json!({ "samples": rows }),
            payload: Vec::new(),
        }
    }
}
