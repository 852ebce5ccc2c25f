//! The sonographer's eye: fixations on landmarks, saccades between them, and blinks.

use std::io::{self, Write};
use std::ops::Range;

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use scanpath_engine::data::Size;

use super::script::{GAZE_RATE, Script};

const SACCADE: f64 = 0.04;
/// From this long before a freeze, the eye dwells on the view's subject...
const DWELL: f64 = 4.0;
/// ...but for this share of its fixations, which go to any landmark.
const GLANCES: f64 = 0.2;
/// The tracker's noise, as a share of the screen's shorter side.
const NOISE: f64 = 0.0015;

pub struct Fixation {
    pub span: Range<f64>,
    /// The fixation's position, in pixels.
    pub at: [f64; 2],
    pub landmark: &'static str,
}

pub struct Eye {
    pub fixations: Vec<Fixation>,
    pub blinks: Vec<Range<f64>>,
    noise: f64,
}

/// Draws a roughly normal random number, with a standard deviation of 1.
fn scatter(random: &mut ChaCha8Rng) -> f64 {
    (0..3).map(|_| random.random_range(-1.0..1.0)).sum()
}

impl Eye {
    pub fn new(script: &Script, size: Size, random: &mut ChaCha8Rng) -> Self {
        let mut fixations = Vec::new();
        let mut start = 0.0;
        let mut interest = 0;
        while start < script.seconds {
            let view = script.view_at(start);
            let landmarks: Vec<_> = view.anatomy.landmarks().collect();
            let is_searching = start < view.freeze.start - DWELL;
            if !is_searching || random.random_bool(0.25) {
                interest = random.random_range(0..60);
            }
            let (landmark, target) = if is_searching || random.random_bool(GLANCES) {
                landmarks[interest % landmarks.len()]
            } else {
                view.subject()
            };
            let at = view.pose_at(start).pixel_of(target.map(|along| along + 0.06 * scatter(random)), size);
            let end = script.seconds.min(start + random.random_range(0.18..0.7));
            fixations.push(Fixation { span: start..end, at, landmark });
            start = end + SACCADE;
        }
        let mut blinks = Vec::new();
        let mut start = random.random_range(1.0..5.0);
        while start < script.seconds {
            blinks.push(start..script.seconds.min(start + random.random_range(0.1..0.25)));
            start += random.random_range(2.0..7.0);
        }
        Self { fixations, blinks, noise: NOISE * f64::from(size.width.min(size.height)) }
    }

    /// `None` in a blink.
    fn position(&self, time: f64) -> Option<[f64; 2]> {
        let blink = self.blinks.get(self.blinks.partition_point(|blink| blink.end <= time));
        if blink.is_some_and(|blink| blink.contains(&time)) {
            return None;
        }
        let begun = self.fixations.partition_point(|fixation| fixation.span.start <= time);
        let from = &self.fixations[begun - 1];
        let to = self.fixations.get(begun).unwrap_or(from);
        let along = ((time - from.span.end) / SACCADE).clamp(0.0, 1.0);
        Some(
            [0, 1].map(|axis| {
                from.at[axis] + (to.at[axis] - from.at[axis]) * along * along * (3.0 - 2.0 * along)
            }),
        )
    }

    /// Writes a plain gaze table of `count` samples.
    pub fn write_samples(
        &self,
        file: &mut impl Write,
        count: u32,
        random: &mut ChaCha8Rng,
    ) -> io::Result<()> {
        writeln!(file, "time,x,y")?;
        for sample in 0..count {
            let time = f64::from(sample) / f64::from(GAZE_RATE);
            match self
                .position(time)
                .map(|position| position.map(|along| along + self.noise * scatter(random)))
            {
                Some([x, y]) => writeln!(file, "{time:.9},{x:.2},{y:.2}"),
                None => writeln!(file, "{time:.9},,"),
            }?;
        }
        Ok(())
    }
}
