//! Gaze from a file or a video's text track, in order and on the recording clock.

pub mod overlap;
pub mod placement;
pub mod text;
mod twins;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use scanpath_engine::clock::judge::Rules;
use scanpath_engine::clock::mapping::Mapping;
use scanpath_engine::data::{Size, Time};
use scanpath_engine::error::Result;
use scanpath_engine::notices;

use super::Camera;
use super::clocks::{Tie, check_assumed_start, gaze_mapping, question_rate};
use super::find::located::{Located, Origin};
use crate::formats::gaze::order::InOrder;
use crate::formats::gaze::{self, GazeFile, GazeSettings, Sample, Samples, Space, Stated, TimeBase};
use crate::formats::{Tally, unused_keys};
use crate::media::{Input, TextReader, VideoReader};
use placement::Placement;
use text::{GazeParser, GazeTrack};

use twins::Twins;

/// A file's units are judged by this many positions, which are looked for among this many samples.
const FIRST_POSITIONS: usize = 100;
const FIRST_SAMPLES: usize = 5000;

pub struct StoredGaze {
    pub input: Input,
    pub format: &'static str,
    pub space: Space,
    /// The screen's size, if the file gives it.
    pub(crate) screen: Option<Size>,
    /// The time of the first sample, on the file's own clock.
    pub first_time: Time,
    pub mapping: Mapping,
    /// What was left out while it was opened.
    pub tally: Tally,
    /// The samples that were read to judge the file.
    first: VecDeque<Sample>,
    samples: InOrder,
    twins: Twins,
    last_time: Time,
    /// Its camera and what ties it to that, until the checks at its end have been made.
    tie: Option<(Option<Arc<Camera>>, Tie)>,
}

/// Whether positions that were to be pixels lie where only fractions do.
fn are_fractions(samples: &VecDeque<Sample>) -> bool {
    let positions =
        Vec::from_iter(samples.iter().filter_map(|sample| sample.position).filter(|at| *at != [0.0; 2]));
    let within = positions.iter().filter(|at| at.iter().all(|part| (-0.1..=1.1).contains(part))).count();
    let is_whole = positions.as_flattened().iter().all(|part| part.fract() == 0.0);
    let is_small = positions.as_flattened().iter().all(|part| part.abs() < 10.0);
    positions.len() >= 10 && 10 * within >= 8 * positions.len() && is_small && !is_whole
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
    let file = GazeFile::new("timed text", TimeBase::Camera, layout.space(Space::FRAME_PIXELS), track);
    Ok(Some(GazeFile { used_keys: vec!["units.time"], ..file }))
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
        let GazeFile { format, clock, mut space, screen, start_events, used_keys, samples } = file;
        unused_keys::refuse(input, format, &layout.format_keys(), &used_keys)?;
        let rules = if input.file().is_some() { Rules::SAMPLES } else { Rules::PIPED_SAMPLES };
        let mut samples = InOrder::by(rules, input.to_string(), wrap(samples));
        let mut tally = Tally::default();
        let first = samples.next(&mut tally)?.ok_or_else(|| input.fault(layout.no_samples()))?;
        let first_time = first.time;
        let mut first = VecDeque::from([first]);
        let camera = stream.camera.as_deref();
        if input.file().is_some_and(|file| !is_a_container(file)) {
            let mut positions = 0;
            // A fault comes again when the run reaches it.
            while positions < FIRST_POSITIONS
                && first.len() < FIRST_SAMPLES
                && let Ok(Some(sample)) = samples.next(&mut tally)
            {
                positions += usize::from(sample.position.is_some());
                first.push_back(sample);
            }
            if layout.time_unit.is_none() {
                let length = first.back().map(|last| last.time.since(first_time)).unwrap_or_default();
                question_rate(input, samples.usual_step(), length, camera)?;
            }
            if layout.position_unit.is_none()
                && !space.fractions
                && space.angles.is_none()
                && are_fractions(&first)
            {
                let text = "its positions lie between 0 and 1, so they are read as fractions; `units.position` says otherwise";
                notices::note("unit-assumed", format_args!("{input}: {text}"));
                space.fractions = true;
            }
        }
        if gaze::is_on_a_surface(format) && camera.is_some_and(|camera| camera.has_stamps && camera.is_read())
        {
            let text = "its positions are on a surface, so they do not fit the scene camera's video; give the \
                        surface's picture with --video, or use gaze.csv of the recording itself";
            notices::doubt("other-camera", format_args!("{input}: {text}"))?;
        }
        let (mapping, tie) = gaze_mapping(stream, input, clock, start_events, first_time)?;
        Ok(Some(Self {
            input: input.clone(),
            format,
            space,
            screen,
            first_time,
            mapping,
            tally,
            first,
            samples,
            twins: Twins::default(),
            last_time: first_time,
            tie: Some((stream.camera.clone(), tie)),
        }))
    }

    /// What its file states of the screen, or of its `camera`.
    pub fn stated(&self, camera: Option<&Camera>) -> Stated {
        let video = camera.and_then(Camera::known_size);
        let read = |path| notices::quietly(|| Stated::read(path, self.format, self.screen, video));
        self.input.file().map(read).unwrap_or_default()
    }

    /// Reads all of it, to learn when its last sample is over.
    pub(crate) fn end(mut self) -> Option<Time> {
        self.tie = None;
        while self.next_sample(&mut Tally::default()).ok()?.is_some() {}
        let step = self.samples.usual_step().unwrap_or_default();
        Some(self.mapping.apply(self.last_time + step.max(std::time::Duration::from_millis(1))))
    }

    /// What moves its positions to the pixels of the camera of `stream`, which it was opened from.
    pub fn placement(&self, stream: &Located) -> Result<Placement> {
        let camera = stream.camera.as_deref();
        Placement::new(&stream.keys.gaze, self.space, &self.stated(camera), camera)
    }

    /// The next sample, on the recording clock. Its position is still in the file's own units.
    pub fn next_sample(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        while let Some(sample) =
            self.first.pop_front().map_or_else(|| self.samples.next(tally), |first| Ok(Some(first)))?
        {
            if self.twins.keeps(sample, &self.input, tally)? {
                self.last_time = sample.time;
                return Ok(Some(Sample { time: self.mapping.apply(sample.time), ..sample }));
            }
        }
        if let Some((camera, tie)) = self.tie.take() {
            let length =
                self.last_time.since(self.first_time) + self.samples.usual_step().unwrap_or_default();
            check_assumed_start(&self.input, tie, length, tally.joined_trials, camera.as_deref())?;
        }
        Ok(None)
    }
}
