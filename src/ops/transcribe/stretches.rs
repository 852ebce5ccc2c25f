//! Finds the stretches of sound that may be speech. Whisper makes words up when it is given anything else.

use std::time::Duration;

use scanpath_engine::data::{Audio, Time};

/// Loudness is measured in blocks of this length, and all lengths below are in blocks.
const BLOCK: Duration = Duration::from_millis(20);
/// The sound is looked at whenever this much more has come.
const STRIDE: usize = 25;
const PAUSE: usize = 50;
/// Whisper skips phrases in long stretches, so after `BREATH.0` blocks a pause of `BREATH.1` ends a stretch.
const BREATH: (usize, usize) = (500, 15);
const MARGIN: usize = 10;
/// What is kept of a silence, to compare the next sound with.
const BACKGROUND: usize = 50;
const SHORTEST: usize = 10;
/// Whisper hears 30 s at most.
const LONGEST: usize = 1400;
/// In decibels: how far speech rises above the quietest sound around it, and the least that it can be.
const RISE: f32 = 10.0;
const FAINTEST: f32 = -70.0;

/// Sound to transcribe, and when it first gets loud.
pub struct Stretch {
    pub sound: Audio,
    pub onset: Time,
}

#[derive(Default)]
pub struct Stretches {
    /// The time and the loudness of each whole block in `samples`.
    blocks: Vec<(Time, f32)>,
    samples: Vec<f32>,
    rate: u32,
    /// When the unfinished block began, and where the last chunk ended.
    began: Time,
    end: Time,
    fresh: usize,
    pub found: Vec<Stretch>,
}

/// The level that a `share` of the blocks are below.
fn level(blocks: &[(Time, f32)], share: f32) -> f32 {
    let mut levels: Vec<f32> = blocks.iter().map(|(_, level)| *level).collect();
    *levels.select_nth_unstable_by((share * (blocks.len() - 1) as f32) as usize, f32::total_cmp).1
}

impl Stretches {
    fn block_samples(&self) -> usize {
        (BLOCK * self.rate).as_secs() as usize
    }

    /// No stretch that has not been found yet starts before this.
    pub fn earliest(&self) -> Option<Time> {
        (!self.samples.is_empty()).then(|| self.blocks.first().map_or(self.began, |(time, _)| *time))
    }

    /// Ends what has been heard if no sound came between it and `time`.
    pub fn reach(&mut self, time: Time) {
        if time > self.end + 10 * BLOCK {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        while self.cut(true) {}
        self.blocks = Vec::new();
        self.samples = Vec::new();
        self.fresh = 0;
    }

    pub fn push(&mut self, chunk: &Audio) {
        if chunk.rate != self.rate {
            self.flush();
        }
        self.rate = chunk.rate;
        self.end = chunk.end();
        for (index, &sample) in chunk.samples.iter().enumerate() {
            let start = self.blocks.len() * self.block_samples();
            if self.samples.len() == start {
                self.began = chunk.time_of(index);
            }
            self.samples.push(if sample.is_finite() { sample } else { 0.0 });
            if self.samples.len() == start + self.block_samples() {
                // The energy of the differences between samples leaves out hum and rumble.
                let energy: f32 =
                    self.samples[start..].windows(2).map(|pair| (pair[1] - 0.95 * pair[0]).powi(2)).sum();
                self.blocks
                    .push((self.began, 10.0 * (energy / self.block_samples() as f32).max(1e-12).log10()));
                self.fresh += 1;
                while self.fresh.is_multiple_of(STRIDE) && self.cut(false) {}
            }
        }
    }

    fn discard(&mut self, count: usize) {
        self.blocks.drain(..count);
        self.samples.drain(..count * self.block_samples());
    }

    /// Takes the first stretch off if it has ended, and says whether it did.
    fn cut(&mut self, is_last: bool) -> bool {
        if self.blocks.len() < SHORTEST {
            return false;
        }
        let threshold = (level(&self.blocks, 0.1) + RISE).max(FAINTEST);
        let loud: Vec<usize> =
            (0..self.blocks.len()).filter(|&block| self.blocks[block].1 > threshold).collect();
        let pause_at = |block: usize| if block - loud[0] > BREATH.0 { BREATH.1 } else { PAUSE };
        let Some(run) = loud.chunk_by(|a, b| b - a <= pause_at(*a)).next() else {
            self.discard(self.blocks.len().saturating_sub(BACKGROUND));
            return false;
        };
        let start = run[0].saturating_sub(MARGIN);
        let last = run[run.len() - 1];
        let end = if last + MARGIN - start > LONGEST {
            let quietness = |&block: &usize| {
                -self.blocks[block - 5..(block + 5).min(self.blocks.len())]
                    .iter()
                    .map(|(_, level)| level)
                    .sum::<f32>()
            };
            (start + LONGEST * 2 / 3..start + LONGEST - MARGIN)
                .max_by(|a, b| quietness(a).total_cmp(&quietness(b)))
                .unwrap_or(last)
        } else if is_last || self.blocks.len() - last > pause_at(last) {
            (last + MARGIN).min(self.blocks.len())
        } else {
            return false;
        };
        // A tone or a steady noise is loud too, but speech rises and falls.
        let core = &self.blocks[run[0]..end.min(last + 1)];
        if run.len() >= SHORTEST && level(core, 0.9) - level(core, 0.1) > 0.7 * RISE {
            let samples = self.samples[start * self.block_samples()..end * self.block_samples()].into();
            self.found.push(Stretch {
                sound: Audio { time: self.blocks[start].0, rate: self.rate, samples },
                onset: core[0].0,
            });
        }
        self.discard(end);
        true
    }
}

#[test]
fn sound_that_rises_and_falls_is_a_stretch_and_a_steady_tone_is_not() {
    let onsets = |loudness: fn(f32) -> f32| {
        let sample = |index: i32| {
            let second = index as f32 / 16_000.0;
            if (2.0..4.0).contains(&second) { loudness(second) * (second * 3000.0).sin() } else { 0.0 }
        };
        let mut stretches = Stretches::default();
        stretches.push(&Audio::new(Time::ZERO, 16_000, Vec::from_iter((0..96_000).map(sample))));
        stretches.flush();
        Vec::from_iter(stretches.found.iter().map(|stretch| stretch.onset.millis()))
    };
    assert_eq!(onsets(|second| 0.3 + 0.25 * (second * 25.0).sin()), [2000]);
    assert_eq!(onsets(|_| 0.3), [0; 0]);
}
