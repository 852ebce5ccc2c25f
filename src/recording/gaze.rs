//! Gaze from a file or a video's text track, in order and on the recording clock.

use std::path::Path;

use super::clocks::gaze_mapping;
use super::gaze_text::{GazeParser, GazeTrack};
use super::located::{Located, Origin};
use crate::data::{Size, Time};
use crate::error::Result;
use crate::formats::Tally;
use crate::formats::clock::Mapping;
use crate::formats::gaze::{self, Clock, GazeFile, InOrder, Layout, Sample, Samples, Space};
use crate::media::{Input, TextReader, VideoReader};

pub struct StoredGaze {
    pub input: Input,
    pub format: &'static str,
    pub space: Space,
    /// The screen's size, if the file gives it.
    pub screen: Option<Size>,
    /// On the file's own clock.
    pub first_time: Time,
    pub mapping: Mapping,
    /// What was left out while it was opened.
    pub tally: Tally,
    first: Option<Sample>,
    samples: InOrder,
}

fn is_a_container(path: &Path) -> bool {
    gaze::signature(path)
        .is_ok_and(|bytes| bytes.starts_with(b"\x1a\x45\xdf\xa3") || bytes.get(4..8) == Some(b"ftyp"))
}

/// The gaze that comes as text through GStreamer, unless `input` has none.
fn text_track(input: &Input, layout: &Layout) -> Result<Option<GazeFile>> {
    let Some((reader, first)) = TextReader::open(input)? else { return Ok(None) };
    let is_a_pipeline = matches!(input, Input::Description(_));
    // Ordinary subtitles are no gaze.
    if !is_a_pipeline && GazeParser::new(layout).read_whole(&first.bytes, &mut Tally::default()).is_empty() {
        return Ok(None);
    }
    let origin = if is_a_pipeline { Time::ZERO } else { VideoReader::open(input, false)?.origin };
    let track = GazeTrack::new(reader, GazeParser::new(layout), origin, !is_a_pipeline);
    Ok(Some(GazeFile::new("timed text", Clock::Camera, layout.space(Space::FRAME_PIXELS), track)))
}

impl StoredGaze {
    /// `None` if the stream is absent, and its camera's file has no track of gaze.
    pub fn open(stream: &Located) -> Result<Option<Self>> {
        Self::open_through(stream, |samples| samples)
    }

    /// The same, with the samples passing through `wrap` in the order of the file.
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
        let (mut samples, mut tally) = (InOrder::new(input.to_string(), wrap(samples)), Tally::default());
        let first = samples.next(&mut tally)?.ok_or_else(|| input.fault(layout.no_samples()))?;
        let (first_time, mapping) =
            (first.time, gaze_mapping(stream, input, clock, start_events, first.time)?);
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
        }))
    }

    /// Its position is still in the file's own units.
    pub fn next_sample(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        let sample = self.first.take().map_or_else(|| self.samples.next(tally), |first| Ok(Some(first)))?;
        Ok(sample.map(|sample| Sample { time: self.mapping.apply(sample.time), ..sample }))
    }
}
