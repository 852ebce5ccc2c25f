//! Turns one second of a stream into what the page takes. page/media/segments.js reads it.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use scanpath_engine::data::{Frame, Message, Signal, Size, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_io::media::PreviewEncoder;
use scanpath_models::compute::{Compute, Cpu, jpeg};
use scanpath_models::speech::mel;
use serde_json::{Value, json};

use crate::server::provenance::TrackKind;

/// The rates of sound that every browser plays.
const PLAYABLE_RATES: RangeInclusive<u32> = 8000..=96_000;
const LARGEST_STILL: Size = Size::new(960, 960);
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
        let mut row = vec![json!(sample.time), rounded(at.x).into(), rounded(at.y).into()];
        row.extend(sample.viewer().map(|name| Value::from(&*name)));
        Some(row)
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
        "viewers": frame.viewers().as_deref(),
    })
}

/// One frame as a JPEG, which the page shows until its second has been made.
pub fn still(frame: &Frame) -> Result<Vec<u8>> {
    let size = frame.picture.size().shrunk_to_fit(LARGEST_STILL);
    let payload = jpeg(&Cpu.rgb(&frame.picture, size)?, size).map_err(Error::failed)?;
    let header = json!({ "still": describe(frame, payload.len()) });
    Ok(Segment { outline: Value::Null, header, payload }.bytes())
}

impl Packer for Pictures {
    fn add(&mut self, message: &Message, second: &Range<Time>) -> Result<()> {
        let Message::Frame(frame) = message else { return Ok(()) };
        if self.frames.is_empty() {
            self.encoder.ask_for_a_key_frame();
        }
        let coded = self.encoder.encode(frame.picture.size(), |size| Cpu.rgb(&frame.picture, size))?;
        self.frames.push(describe(frame, coded.len()));
        self.payload.extend(coded);
        if frame.gaze().any(|sample| sample.position.is_some()) && !frame.has_gaze() {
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

/// Samples of 16 bits at the sound's own rate, with silence where nothing was heard. The browser resamples
/// them.
#[derive(Default)]
struct Sound {
    /// One second of samples, so their count is the sample rate.
    samples: Vec<i16>,
    until: Option<Time>,
}

impl Packer for Sound {
    fn add(&mut self, message: &Message, second: &Range<Time>) -> Result<()> {
        let Message::Audio(chunk) = message else { return Ok(()) };
        if self.samples.is_empty() {
            let rate = if PLAYABLE_RATES.contains(&chunk.rate) { chunk.rate } else { mel::RATE };
            self.samples.resize(rate as usize, 0);
        }
        let rate = self.samples.len();
        let first = (chunk.time.counted_from(second.start).seconds() * rate as f64).round() as i64;
        for (index, value) in (first..).zip(mel::resample(&chunk.samples, chunk.rate, rate as u32)?) {
            if let Some(sample) = usize::try_from(index).ok().and_then(|index| self.samples.get_mut(index)) {
                *sample = (value * 32_767.0) as i16;
            }
        }
        self.until = Some(chunk.end());
        Ok(())
    }

    fn take(&mut self) -> Segment {
        let Self { samples, until } = std::mem::take(self);
        let level = |sample: Option<&i16>| sample.map(|&sample| f32::from(sample) / 32_767.0);
        Segment {
            outline: json!({
                "until": until,
                "low": [level(samples.iter().min())],
                "high": [level(samples.iter().max())],
            }),
            header: json!({ "rate": samples.len() }),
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
