//! What a report needs of each trial: its picture, its share of valid gaze, and its pupil's baseline.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use scanpath_cache::short_digest;
use scanpath_engine::data::Rect;
use scanpath_io::formats::study::overview::{self, Bytes, Overview};
use scanpath_io::recording::trials::{Shown, Trial, Trials};
use scanpath_io::recording::{Hiding, inspect::Rhythm};
use scanpath_models::compute::{Compute, Cpu, jpeg};

use crate::mean::Mean;
use crate::operator::typed::*;

/// Names the folder in which the runs of one batch keep one copy of each picture.
pub const SHARED_FOLDER: &str = "SCANPATH_BATCH_PICTURES";

const LARGEST_PICTURE: Size = Size::new(800, 800);
/// An overview holds pictures of up to this many bytes in all.
const MOST_BYTES: usize = 32 << 20;
/// The baseline is of this long before the onset, or else of this long after it, before the pupil can react.
const BASELINE: Duration = Duration::from_millis(200);

/// A record for each trial, which has not been seen yet.
pub fn records(trials: &Trials) -> Vec<overview::Trial> {
    let record = |(number, trial): (usize, &Trial)| overview::Trial {
        number,
        onset: trial.onset.seconds(),
        end: trial.end.seconds(),
        picture: trial.picture.clone(),
        variables: trial.variables.clone(),
        place: None,
        background: None,
        valid: 0.0,
        baseline: None,
    };
    (1..).zip(&trials.all).map(record).collect()
}

pub struct TrialPictures {
    trials: Arc<Trials>,
    /// What the recording hides of its frames, as text.
    hiding: String,
    shared: Option<PathBuf>,
    /// The last trial that has been seen, and the key of each picture so far.
    last: Option<usize>,
    keys: HashMap<String, String>,
    bytes: usize,
}

/// The part of the screen that a trial's pictures cover.
fn covered(shown: &[Shown], screen: Size) -> Option<Rect> {
    let sides = |shown: &Shown| {
        [
            shown.at.x,
            shown.at.y,
            shown.at.x + f64::from(shown.size.width),
            shown.at.y + f64::from(shown.size.height),
        ]
    };
    let all = shown
        .iter()
        .map(sides)
        .reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])?;
    let [x, y, right, bottom] = all.map(|side| side.round() as u32);
    let size = Size::new(right.min(screen.width).checked_sub(x)?, bottom.min(screen.height).checked_sub(y)?);
    (size.area() > 0).then_some(Rect { x, y, size })
}

impl TrialPictures {
    pub fn new(trials: Arc<Trials>, hiding: Option<&Hiding>) -> Self {
        let shared = std::env::var_os(SHARED_FOLDER).map(PathBuf::from);
        Self { trials, hiding: format!("{hiding:?}"), shared, last: None, keys: HashMap::new(), bytes: 0 }
    }

    /// The same for all recordings that show these files in this way.
    fn key(&self, trial: &Trial, picture: &Picture) -> String {
        let file = |shown: &Shown| {
            let about = shown.file.metadata().ok();
            let written =
                about.as_ref().and_then(|about| about.modified().ok()?.duration_since(UNIX_EPOCH).ok());
            (about.map(|about| about.len()), written, shown.at, shown.size)
        };
        let all = (&trial.picture, Vec::from_iter(trial.shown.iter().map(file)), picture.place, &self.hiding);
        short_digest(format!("{all:?}"), 12)
    }

    pub fn see(&mut self, frame: &Frame, overview: &mut Overview) -> Result<()> {
        let Some(index) =
            self.trials.at(frame.time.midpoint(frame.end)).filter(|&index| self.last != Some(index))
        else {
            return Ok(());
        };
        let trial = &self.trials.all[index];
        // In a recording of the screen, the picture may come a little after its message.
        if trial.shown.is_empty() && frame.end < trial.onset.midpoint(trial.end) {
            return Ok(());
        }
        self.last = Some(index);
        let picture = &frame.picture;
        let part = covered(&trial.shown, picture.place.frame)
            .and_then(|part| picture.place.shown(part, picture.size()));
        let part = part.unwrap_or(picture.size().into());
        let record = &mut overview.trials[index];
        record.place = Some([part.x, part.y, part.size.width, part.size.height]);
        let Some(name) = &trial.picture else { return Ok(()) };
        if let Some(key) = self.keys.get(name) {
            record.background = Some(key.clone());
            return Ok(());
        }
        let key = self.key(trial, picture);
        let encoded = || {
            let size = part.size.shrunk_to_fit(LARGEST_PICTURE);
            jpeg(&Cpu.rgb(&picture.cropped(part), size)?, size).map_err(Error::failed)
        };
        match self.shared.as_ref().filter(|_| !trial.shown.is_empty()) {
            Some(folder) if folder.join(format!("{key}.jpg")).exists() => {}
            Some(folder) => {
                let unfinished = folder.join(format!("{key}.{}", std::process::id()));
                let bytes = encoded()?;
                std::fs::create_dir_all(folder)
                    .and_then(|()| std::fs::write(&unfinished, bytes))
                    .and_then(|()| std::fs::rename(&unfinished, folder.join(format!("{key}.jpg"))))
                    .map_err(|cause| Error::writing(folder, cause))?;
            }
            None if self.bytes > MOST_BYTES => return Ok(()),
            None => self.bytes += overview.pictures.entry(key.clone()).or_insert(Bytes(encoded()?)).0.len(),
        }
        record.background = Some(key.clone());
        self.keys.insert(name.clone(), key);
        Ok(())
    }
}

#[derive(Default, Clone, Copy)]
struct Counts {
    samples: u64,
    valid: u64,
    before: Mean,
    after: Mean,
}

pub struct TrialGaze {
    trials: Arc<Trials>,
    counts: Vec<Counts>,
    rhythm: Rhythm,
    /// The first trial that has not ended.
    current: usize,
}

impl TrialGaze {
    pub fn new(trials: Arc<Trials>) -> Self {
        Self {
            counts: vec![Counts::default(); trials.all.len()],
            trials,
            rhythm: Rhythm::default(),
            current: 0,
        }
    }

    pub fn see(&mut self, sample: &Gaze) {
        let trials = &self.trials.all;
        self.rhythm.see(sample.time);
        self.current += trials[self.current..].iter().take_while(|trial| trial.end <= sample.time).count();
        let near = trials.iter().zip(&mut self.counts).skip(self.current);
        for (trial, counts) in near.take_while(|(trial, _)| trial.onset <= sample.time + BASELINE) {
            let has_begun = trial.onset <= sample.time;
            counts.samples += u64::from(has_begun);
            counts.valid += u64::from(has_begun && sample.position.is_some());
            match sample.pupil.filter(|_| sample.position.is_some()) {
                Some(size) if !has_begun => counts.before.add(size),
                Some(size) if sample.time < trial.onset + BASELINE => counts.after.add(size),
                _ => {}
            }
        }
    }

    pub fn finish(&mut self, overview: &mut Overview) {
        let step = self.rhythm.median();
        for (record, counts) in overview.trials.iter_mut().zip(&self.counts) {
            // Some trackers write no row for a sample that they have lost. A few may be missing by rounding.
            let expected = step.map_or(0.0, |step| (record.end - record.onset) / step);
            let samples = counts.samples as f64;
            let all = if samples >= 0.95 * expected - 1.0 { samples } else { expected };
            record.valid = counts.valid as f64 / all.max(1.0);
            record.baseline = counts.before.value().or(counts.after.value());
        }
    }
}
