//! What a gaze file holds, and how well it fits its video.

use std::sync::{Arc, Mutex};

use scanpath_engine::data::{Gaze, Time};
use scanpath_engine::error::Result;
use scanpath_engine::locks::lock;
use scanpath_engine::notices;
use serde_json::{Value, json};

use super::rhythm::Rhythm;
use crate::formats::Tally;
use crate::formats::gaze::settings::Settings;
use crate::formats::gaze::{Sample, Samples};
use crate::recording::{Located, Overlap, StoredGaze};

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
            self.valid += 1;
            self.sum = [self.sum[0] + x, self.sum[1] + y];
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

/// With its camera's `frames`, the times are on the recording clock; else they are the file's own.
pub fn inspect(stream: &Located, frames: Option<&[Time]>) -> Result<Option<Value>> {
    let totals = Arc::default();
    let count =
        |samples| Box::new(Counting { samples, totals: Totals::default(), result: Arc::clone(&totals) }) as _;
    let Some(mut file) = StoredGaze::open_through(stream, count)? else { return Ok(None) };
    let mut fit = match frames.zip(stream.camera.as_ref()) {
        Some((frames, camera)) => {
            let still = camera.still_length().map(|length| camera.start() + length);
            let unplaced = |error| notices::warn("no-geometry", format_args!("{}: {error}", file.input));
            file.placement(stream)
                .map_err(unplaced)
                .ok()
                .map(|placement| (Fit::new(frames, still, &stream.keys.gaze), placement))
        }
        None => {
            file.mapping = Default::default();
            None
        }
    };
    let trials = stream.camera.as_ref().and_then(|camera| camera.slides.as_ref());
    let mut rhythm = Rhythm::default();
    let mut in_trials = Rhythm::default();
    let mut tally = std::mem::take(&mut file.tally);
    while let Some(sample) = file.next_sample(&mut tally)? {
        rhythm.see(sample.time);
        if let Some(trials) = trials.filter(|trials| trials.at(sample.time).is_some()) {
            in_trials.see(trials.without_pauses(sample.time));
        }
        if let Some((fit, placement)) = &mut fit {
            fit.see(placement.place(sample));
        }
    }
    let mut described = rhythm.describe("gaze", &file.input.to_string(), file.format);
    if trials.is_some() {
        in_trials.put_gaps(&mut described);
    }
    lock(&totals).add_to(&mut described);
    described["dropped"] = tally.dropped_as_json();
    if let Some((fit, _)) = fit {
        described["frames_with_gaze"] = json!(fit.frames_with_gaze as f64 / fit.frames.len() as f64);
        fit.overlap.check()?;
    }
    Ok(Some(described))
}

struct Fit<'a> {
    frames: &'a [Time],
    end: Time,
    overlap: Overlap,
    frames_with_gaze: usize,
    /// How many frames had begun at the last sample on the picture.
    begun: usize,
}

impl<'a> Fit<'a> {
    /// `still_end` is when a single picture ends.
    fn new(frames: &'a [Time], still_end: Option<Time>, settings: &Settings) -> Self {
        let start = frames.first().copied().unwrap_or_default();
        let end = if let [.., before, last] = frames {
            *last + last.since(*before)
        } else {
            still_end.unwrap_or(start)
        };
        let overlap = Overlap::new(settings, Some(start..end));
        Self { frames, end, overlap, frames_with_gaze: 0, begun: 0 }
    }

    fn see(&mut self, gaze: Gaze) {
        self.overlap.see_gaze(&gaze);
        if gaze.time < self.end && gaze.position.is_some_and(|point| gaze.surface.pixel_at(point).is_some()) {
            let begun = self.frames.partition_point(|&time| time <= gaze.time);
            if begun > self.begun {
                self.frames_with_gaze += 1;
            }
            self.begun = begun;
        }
    }
}
