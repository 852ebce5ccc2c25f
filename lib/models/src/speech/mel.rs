//! What models of speech take: 16 kHz sound as a mel spectrogram.

use std::f64::consts::PI;

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};
use scanpath_engine::error::{Error, Result};

pub const RATE: u32 = 16_000;
/// Whisper's spectrogram, which is of 30 s.
pub const BANDS: usize = 80;
pub const FRAMES: usize = 3000;
const WINDOW: usize = 400;
pub const HOP: usize = 160;

/// `samples`, which have this `rate`, at `new_rate`.
pub fn resample(samples: &[f32], rate: u32, new_rate: u32) -> Result<Vec<f32>> {
    if rate == new_rate {
        return Ok(samples.to_vec());
    }
    let mut resampler =
        Fft::new(rate as usize, new_rate as usize, 1024, 1, FixedSync::Input).map_err(Error::failed)?;
    let input = InterleavedSlice::new(samples, 1, samples.len()).map_err(Error::failed)?;
    Ok(resampler.process_all(&input, samples.len(), None).map_err(Error::failed)?.take_data())
}

/// Slaney's scale: linear up to 1 kHz, logarithmic above.
fn hertz(mel: f64) -> f64 {
    if mel < 15.0 { mel * 200.0 / 3.0 } else { 1000.0 * 6.4_f64.powf((mel - 15.0) / 27.0) }
}

/// The power in each band, as `[frames, bands]`, with silence after the samples.
pub fn powers(samples: &[f32], bands: usize, frames: usize) -> Vec<f32> {
    let top = 15.0 + 27.0 * 8_f64.ln() / 6.4_f64.ln();
    let filter = |band: usize| {
        let [low, middle, high] =
            [0, 1, 2].map(|edge| hertz(top * (band + edge) as f64 / (bands + 1) as f64));
        let weight = move |at: f64| {
            (((at - low) / (middle - low)).min((high - at) / (high - middle)) * 2.0 / (high - low)) as f32
        };
        (0..=WINDOW / 2)
            .map(|bin| (bin, weight(bin as f64 * f64::from(RATE) / WINDOW as f64)))
            .filter(|(_, weight)| *weight > 0.0)
            .collect::<Vec<_>>()
    };
    let filters: Vec<_> = (0..bands).map(filter).collect();
    let hann: Vec<f32> =
        (0..WINDOW).map(|index| (PI * index as f64 / WINDOW as f64).sin().powi(2) as f32).collect();
    let transform = realfft::RealFftPlanner::new().plan_fft_forward(WINDOW);
    let mut powers = Vec::with_capacity(frames * bands);
    let mut spectrum = transform.make_output_vec();
    for frame in 0..frames {
        let sample = |index: usize| {
            samples.get((frame * HOP + index).abs_diff(WINDOW / 2)).unwrap_or(&0.0) * hann[index]
        };
        // It fails only on lengths, or on values that are not finite, which leave the frame as it was.
        let _ = transform.process(&mut (0..WINDOW).map(sample).collect::<Vec<_>>(), &mut spectrum);
        for filter in &filters {
            powers.push(filter.iter().map(|&(bin, weight)| weight * spectrum[bin].norm_sqr()).sum());
        }
    }
    powers
}

/// Whisper's levels, as `[BANDS, FRAMES]`.
pub fn spectrogram(samples: &[f32]) -> Vec<f32> {
    let mut levels = vec![-10.0_f32; BANDS * FRAMES];
    for (index, power) in powers(samples, BANDS, (samples.len() / HOP + 2).min(FRAMES)).iter().enumerate() {
        levels[index % BANDS * FRAMES + index / BANDS] = power.max(1e-10).log10();
    }
    let floor = levels.iter().copied().fold(f32::MIN, f32::max) - 8.0;
    levels.iter().map(|level| (level.max(floor) + 4.0) / 4.0).collect()
}
