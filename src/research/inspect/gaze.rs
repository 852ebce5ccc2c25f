//! What a gaze file holds, and how well it fits its video.

use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::rhythm::Rhythm;
use crate::data::Time;
use crate::error::{Error, Result};
use crate::formats::Tally;
use crate::formats::gaze::settings::Settings;
use crate::formats::gaze::{self, InOrder, Sample, Samples};
use crate::media::Input;
use crate::ops::Overlap;
use crate::ops::gaze::{Placement, link};
use crate::ops::scene::Scene;
use crate::report;
use crate::sync::lock;

#[derive(Default, Clone, Copy)]
pub struct Totals {
    samples: u64,
    valid: u64,
    sum: [f64; 2],
}

impl Totals {
    pub fn see(&mut self, position: Option<[f64; 2]>) {
        self.samples += 1;
        if let Some([x, y]) = position {
            (self.valid, self.sum) = (self.valid + 1, [self.sum[0] + x, self.sum[1] + y]);
        }
    }

    pub fn add_to(self, stream: &mut Value) {
        let [x, y] = self.sum.map(|sum| (self.valid > 0).then(|| sum / self.valid as f64));
        let lost = 1.0 - self.valid as f64 / self.samples as f64;
        for (key, value) in [
            ("samples", json!(self.samples)),
            ("valid", json!(self.valid)),
            ("lost", json!(lost)),
            ("mean_x", json!(x)),
            ("mean_y", json!(y)),
        ] {
            stream[key] = value;
        }
    }
}

/// Counts every sample of the file, even one that is then left out for its time.
struct Counting {
    samples: Box<dyn Samples>,
    totals: Totals,
    result: Arc<Mutex<Totals>>,
}

impl Samples for Counting {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        let sample = self.samples.next(tally)?;
        match sample {
            Some(sample) => self.totals.see(sample.position),
            None => *lock(&self.result) = self.totals,
        }
        Ok(sample)
    }
}

/// With `video`, which is a scene and its frames' times, the times are on the recording clock; else they are the file's own.
pub fn inspect(path: &Path, settings: &Settings, video: Option<(&Scene, &[Time])>) -> Result<Value> {
    let (file, totals) = (gaze::open(path, &settings.layout)?, Arc::default());
    let counting = Counting { samples: file.samples, totals: Totals::default(), result: Arc::clone(&totals) };
    let (mut samples, mut tally) =
        (InOrder::new(path.display().to_string(), Box::new(counting)), Tally::default());
    let mut next =
        Some(samples.next(&mut tally)?.ok_or_else(|| Error::in_file(path, settings.layout.no_samples()))?);

    let mut fit = None;
    if let Some(((scene, frames), first)) = video.zip(next) {
        let mapping = link(
            &Input::File(path.to_owned()),
            (file.clock, file.start_events),
            first.time,
            settings,
            Some(scene),
        )?;
        fit = Some(Fit::new(
            frames,
            mapping,
            Placement::new(settings, file.space, file.screen, Some(scene), &Default::default())?,
        ));
    }
    let mut rhythm = Rhythm::default();
    while let Some(sample) = next {
        rhythm.see(fit.as_mut().map_or(sample.time, |fit| fit.see(sample)));
        next = samples.next(&mut tally)?;
    }
    let mut stream = rhythm.describe("gaze", &path.display().to_string(), file.format);
    lock(&totals).add_to(&mut stream);
    stream["dropped"] = json!(tally.dropped);
    if let Some(fit) = fit {
        stream["frames_with_gaze"] = json!(fit.frames_with_gaze as f64 / fit.frames.len() as f64);
        fit.overlap.doubt().inspect(|doubt| report::warn(doubt));
    }
    Ok(stream)
}

struct Fit<'a> {
    frames: &'a [Time],
    end: Time,
    mapping: crate::formats::clock::Mapping,
    placement: Placement,
    overlap: Overlap,
    frames_with_gaze: usize,
    /// How many frames had begun at the last sample on the picture.
    begun: usize,
}

impl<'a> Fit<'a> {
    fn new(frames: &'a [Time], mapping: crate::formats::clock::Mapping, placement: Placement) -> Self {
        let end = if let [.., before, last] = frames { *last + last.since(*before) } else { Time::ZERO };
        let mut overlap = Overlap::default();
        overlap.see_video(Time::ZERO, end);
        Self { frames, end, mapping, placement, overlap, frames_with_gaze: 0, begun: 0 }
    }

    fn see(&mut self, sample: Sample) -> Time {
        let gaze = self.placement.place(sample, self.mapping.apply(sample.time));
        self.overlap.see_gaze(&gaze);
        if gaze.time < self.end && gaze.position.is_some_and(|point| gaze.surface.pixel_at(point).is_some()) {
            let begun = self.frames.partition_point(|&time| time <= gaze.time);
            self.frames_with_gaze += usize::from(std::mem::replace(&mut self.begun, begun) < begun);
        }
        gaze.time
    }
}
