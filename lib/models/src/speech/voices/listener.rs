//! Cuts the speech in some sound into short pieces, and describes the voice of each.

use std::ops::Range;
use std::time::Duration;

use scanpath_engine::data::{Audio, Time};
use scanpath_engine::error::{Error, Result};

use crate::compute::Device;
use crate::kinds::SPEAKERS;
use crate::package::Package;
use crate::runtime::own::{Model, Tensor};
use crate::speech::mel::{self, HOP, RATE};

pub const HEARD_AT_ONCE: Duration = Duration::from_secs(10);
/// These are in samples: the shortest stretch of speech, the length of a piece, the context from which a
/// piece's embedding is computed, and the least context that gives a reliable embedding.
const SHORTEST: usize = 1600;
const PIECE: usize = 6400;
const AROUND: usize = 25_600;
const ENOUGH: usize = 16_000;
const BANDS: usize = 40;
/// The RMS level that sound is normalised to, since the encoder is sensitive to loudness.
const LOUDNESS: f32 = 0.08;

pub struct Piece {
    pub span: Range<Time>,
    /// The speaker embedding, a unit vector.
    pub voice: Vec<f32>,
    /// Whether the embedding comes from enough sound to start a new speaker.
    pub is_clear: bool,
}

pub struct Listener {
    speech: Model,
    voice: Model,
}

fn only_output(model: &mut Model, input: &str, shape: Vec<usize>, values: Vec<f32>) -> Result<Tensor> {
    let output = model.run([(input, Tensor { shape, values })])?.pop_first().map(|(_, output)| output);
    output.filter(|output| !output.values.is_empty()).ok_or_else(|| Error::input("the model gives nothing"))
}

impl Listener {
    pub fn load(package: &Package, device: &Device) -> Result<Self> {
        package.manifest(SPEAKERS, |_| Some(()))?;
        let load = |name| Model::load(&package.path(name), device);
        Ok(Self { speech: load("speech.onnx")?, voice: load("voice.onnx")? })
    }

    /// The stretches of `samples` in which anyone speaks.
    fn stretches(&mut self, samples: &[f32]) -> Result<Vec<Range<usize>>> {
        let mut padded = samples.to_vec();
        let length = (HEARD_AT_ONCE * RATE).as_secs() as usize;
        padded.resize(length, 0.0);
        let scores = only_output(&mut self.speech, "input_values", vec![1, 1, length], padded)?;
        // The first class is silence.
        let steps = scores.values.chunks(scores.shape.last().copied().unwrap_or(1));
        let spoken = Vec::from_iter(steps.map(|step| step.iter().any(|&score| score > step[0])));
        let mut stretches = Vec::new();
        let mut step = 0;
        for run in spoken.chunk_by(|a, b| a == b) {
            let [start, end] =
                [step, step + run.len()].map(|step| (step * length / spoken.len()).min(samples.len()));
            if run[0] && end - start >= SHORTEST {
                stretches.push(start..end);
            }
            step += run.len();
        }
        Ok(stretches)
    }

    fn voice_of(&mut self, samples: &[f32]) -> Result<Vec<f32>> {
        let power = samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len() as f32;
        let gain = LOUDNESS * LOUDNESS / power.max(1e-12);
        let frames = samples.len() / HOP;
        let powers = mel::powers(samples, BANDS, frames).into_iter().map(|power| power * gain);
        Ok(only_output(&mut self.voice, "mel", vec![frames, BANDS], powers.collect())?.values)
    }

    /// `sound` is no longer than [`HEARD_AT_ONCE`].
    pub fn pieces(&mut self, sound: &Audio) -> Result<Vec<Piece>> {
        let samples = mel::resample(&sound.samples, sound.rate, mel::RATE)?;
        let mut pieces = Vec::new();
        let time = |sample: usize| sound.time + Duration::from_secs(sample as u64) / RATE;
        for stretch in self.stretches(&samples)? {
            let count = (stretch.len() + PIECE / 2).max(PIECE) / PIECE;
            let heard = stretch.len().min(AROUND);
            for index in 0..count {
                let [start, end] =
                    [index, index + 1].map(|index| stretch.start + stretch.len() * index / count);
                let from =
                    start.midpoint(end).saturating_sub(heard / 2).clamp(stretch.start, stretch.end - heard);
                let voice = self.voice_of(&samples[from..][..heard])?;
                pieces.push(Piece { span: time(start)..time(end), voice, is_clear: heard >= ENOUGH });
            }
        }
        Ok(pieces)
    }
}
