//! Gaze from a file or a video's text track, in order and on the recording clock.

pub mod overlap;
pub mod placement;
pub mod text;

use std::ops::Range;
use std::path::Path;

use scanpath_engine::clock::judge::Rules;
use scanpath_engine::clock::mapping::Mapping;
use scanpath_engine::data::{Size, Time};
use scanpath_engine::error::Result;
use scanpath_engine::notices;

use super::clocks::{compare_lengths, gaze_mapping, question_rate};
use super::find::located::{Located, Origin};
use crate::formats::Tally;
use crate::formats::gaze::order::InOrder;
use crate::formats::gaze::{self, GazeFile, GazeSettings, Sample, Samples, Space, TimeBase};
use crate::media::{Input, TextReader, VideoReader};
use placement::Placement;
use text::{GazeParser, GazeTrack};

/// The rates that eye trackers have, in Hz, with room to spare.
const RATES: Range<f64> = 2.5..10_000.0;

pub struct StoredGaze {
    pub input: Input,
    pub format: &'static str,
    pub space: Space,
    /// The screen's size, if the file gives it.
    pub screen: Option<Size>,
    /// The time of the first sample, on the file's own clock.
    pub first_time: Time,
    pub mapping: Mapping,
    /// What was left out while it was opened.
    pub tally: Tally,
    first: Option<Sample>,
    samples: InOrder,
    last_time: Time,
    /// The video that it is only assumed to have started with, until their lengths have been compared.
    assumed_with: Option<Input>,
}

fn is_a_container(path: &Path) -> bool {
    gaze::signature(path)
        .is_ok_and(|bytes| bytes.starts_with(b"\x1a\x45\xdf\xa3") || bytes.get(4..8) == Some(b"ftyp"))
}

/// The gaze that comes as text through GStreamer, unless `input` has none.
fn text_track(input: &Input, layout: &GazeSettings) -> Result<Option<GazeFile>> {
    let Some((reader, first)) = TextReader::open(input)? else { return Ok(None) };
    let is_a_pipeline = matches!(input, Input::Description(_));
    // Ordinary subtitles are no gaze.
    if !is_a_pipeline && GazeParser::new(layout).read_whole(&first.bytes, &mut Tally::default()).is_empty() {
        return Ok(None);
    }
    let origin = if is_a_pipeline { Time::ZERO } else { VideoReader::open(input, false)?.origin };
    let track = GazeTrack::new(reader, GazeParser::new(layout), origin, !is_a_pipeline);
    Ok(Some(GazeFile::new("timed text", TimeBase::Camera, layout.space(Space::FRAME_PIXELS), track)))
}

impl StoredGaze {
    /// `None` if the stream is absent, and its camera's file has no track of gaze.
    pub fn open(stream: &Located) -> Result<Option<Self>> {
        Self::open_through(stream, |samples| samples)
    }

    /// Like [`Self::open`], but the samples pass through `wrap` in the order of the file.
    pub fn open_through(
        stream: &Located,
        wrap: impl FnOnce(Box<dyn Samples>) -> Box<dyn Samples>,
    ) -> Result<Option<Self>> {
        let layout = &stream.keys.gaze.layout;
        let (input, file) = match &stream.origin {
            Origin::Stored(input @ Input::File(path)) if !is_a_container(path) => {
                (input, gaze::open(path, layout)?)
            }
            Origin::Stored(input) => (
                input,
                text_track(input, layout)?.ok_or_else(|| input.fault("it has no text track of gaze"))?,
            ),
            _ => {
                let mut parts = stream.camera.iter().flat_map(|camera| &camera.parts).map(|(input, _)| input);
                let Some(video) = parts.find(|input| input.file().is_some_and(is_a_container)) else {
                    return Ok(None);
                };
                let Some(file) = text_track(video, layout)? else { return Ok(None) };
                (video, file)
            }
        };
        let GazeFile { format, clock, space, screen, start_events, samples } = file;
        let rules = if input.file().is_some() { Rules::SAMPLES } else { Rules::PIPED_SAMPLES };
        let mut samples = InOrder::by(rules, input.to_string(), wrap(samples));
        let mut tally = Tally::default();
        let first = samples.next(&mut tally)?.ok_or_else(|| input.fault(layout.no_samples()))?;
        if layout.time_unit.is_none() && input.file().is_some_and(|file| !is_a_container(file)) {
            question_rate(input, samples.usual_step(), RATES);
        }
        let first_time = first.time;
        let camera = stream.camera.as_deref();
        if gaze::is_on_a_surface(format) && camera.is_some_and(|camera| camera.has_stamps) {
            let text =
                "its positions are on a surface, so they fit a video of that surface, not the scene camera's";
            notices::warn("other-camera", format_args!("{input}: {text}"));
        }
        let (mapping, is_assumed) = gaze_mapping(stream, input, clock, start_events, first_time)?;
        let assumed_with =
            camera.filter(|_| is_assumed).and_then(|camera| Some(camera.parts.first()?.0.clone()));
        let input = input.clone();
        Ok(Some(Self {
            input,
            format,
            space,
            screen,
            first_time,
            mapping,
            tally,
            first: Some(first),
            samples,
            last_time: first_time,
            assumed_with,
        }))
    }

    /// What moves its positions to the pixels of the camera of `stream`, which it was opened from.
    pub fn placement(&self, stream: &Located) -> Result<Placement> {
        let video = stream.camera.as_ref().and_then(|camera| camera.known_size());
        Placement::new(&stream.keys.gaze, self.space, self.screen, video)
    }

    /// The next sample, on the recording clock. Its position is still in the file's own units.
    pub fn next_sample(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        let sample = self.first.take().map_or_else(|| self.samples.next(tally), |first| Ok(Some(first)))?;
        match (sample, &self.assumed_with) {
            (Some(sample), _) => self.last_time = sample.time,
            (None, Some(video)) => {
                let length =
                    self.last_time.since(self.first_time) + self.samples.usual_step().unwrap_or_default();
                compare_lengths(&self.input, length, video);
                self.assumed_with = None;
            }
            (None, None) => {}
        }
        Ok(sample.map(|sample| Sample { time: self.mapping.apply(sample.time), ..sample }))
    }
}
