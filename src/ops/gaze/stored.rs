//! Gaze from a file, and how its clock is tied to the video's.

use std::time::Duration;

use super::Placement;
use crate::data::Time;
use crate::engine::{Flow, Output, Source};
use crate::error::Result;
use crate::formats::Tally;
use crate::formats::clock::Mapping;
use crate::formats::gaze::settings::Settings;
use crate::formats::gaze::{Clock, GazeFile, InOrder, Sample, Samples, find_event};
use crate::media::Input;
use crate::ops::scene::Scene;
use crate::ops::source::count_drops;
use crate::report;

/// Samples read in one step.
const BATCH: usize = 64;
/// A table of unknown clock whose first sample would be further from the first frame has a clock of its own.
const NEAR: Duration = Duration::from_secs(60);

/// From the clock of a file whose first sample is at `first` to the recording's.
pub fn link(
    input: &Input,
    (clock, start_events): (Clock, &[&str]),
    first: Time,
    settings: &Settings,
    scene: Option<&Scene>,
) -> Result<Mapping> {
    let search = |texts: &[&str]| match input {
        Input::File(path) if !texts.is_empty() => find_event(path, &settings.layout, texts),
        _ => Ok(Err(Vec::new())),
    };
    let timing = &settings.timing;
    let zero = if timing.has_sync() {
        Time::ZERO
    } else if let Some(text) = &settings.video_starts_at {
        search(&[text])?.map_err(|others| {
            let help = if others.is_empty() {
                "it has none at all".to_owned()
            } else {
                format!("some that it has: `{}`", others.join("`, `"))
            };
            input.fault(format!("no message or event holds `{text}`; {help}"))
        })?
    } else if clock == Clock::Recording {
        Time::ZERO
    } else if let Some(scene) = scene {
        let offset = timing.offset.unwrap_or_default();
        let is_near = first.after(offset).distance(Time::ZERO) <= NEAR + offset.since(Time::ZERO);
        match (scene.tracker_origin.filter(|_| clock == Clock::Tracker || !is_near), search(start_events)?) {
            (_, Ok(zero)) | (Some(zero), _) => zero,
            _ if (clock == Clock::Unknown || offset < Time::ZERO - NEAR) && is_near => Time::ZERO,
            _ => {
                if timing.offset.is_none() {
                    report::warn(format_args!(
                        "{input}: nothing ties its clock to the video's, so its first sample is put at the first frame; \
                         `video_starts_at`, `offset` or `sync` in recording.yaml says otherwise"
                    ));
                }
                first
            }
        }
    } else {
        first
    };
    timing.mapping(zero)
}

pub struct Stored {
    first: Option<Sample>,
    samples: InOrder,
    tally: Tally,
    mapping: Mapping,
    placement: Placement,
}

impl Stored {
    /// A fault of the file is reported before one of its `placement`.
    pub fn open(
        input: &Input,
        file: GazeFile,
        settings: &Settings,
        scene: Option<&Scene>,
        placement: Result<Placement>,
    ) -> Result<Self> {
        let (mut samples, mut tally) = (InOrder::new(input.to_string(), file.samples), Tally::default());
        let first = samples.next(&mut tally)?.ok_or_else(|| input.fault(settings.layout.no_samples()))?;
        let mapping = link(input, (file.clock, file.start_events), first.time, settings, scene)?;
        Ok(Self { first: Some(first), samples, tally, mapping, placement: placement? })
    }

    fn read_batch(&mut self, out: &mut Output) -> Result<Flow> {
        for _ in 0..BATCH {
            let next =
                self.first.take().map_or_else(|| self.samples.next(&mut self.tally), |first| Ok(Some(first)));
            let Some(sample) = next? else { return Ok(Flow::Ended) };
            out.emit(self.placement.place(sample, self.mapping.apply(sample.time)));
        }
        Ok(Flow::More)
    }
}

impl Source for Stored {
    fn next(&mut self, out: &mut Output) -> Result<Flow> {
        if !self.placement.is_ready() {
            std::thread::sleep(Duration::from_millis(10));
            return Ok(Flow::More);
        }
        let flow = self.read_batch(out);
        count_drops(&mut self.tally, out);
        flow
    }
}
