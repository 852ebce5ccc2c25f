//! What models of speech take: 16 kHz sound as a mel spectrogram.

use std::f64::consts::PI;

pub const RATE: u32 = 16_000;
/// Whisper's spectrogram, which is of 30 s.
pub const BANDS: usize = 80;
pub const FRAMES: usize = 3000;
const WINDOW: usize = 400;
pub const HOP: usize = 160;

/// `samples` at 16 kHz, by a windowed sinc.
pub fn resample(samples: &[f32], rate: u32) -> Vec<f32> {
    if rate == RATE {
        return samples.to_vec();
    }
    let step = f64::from(rate) / f64::from(RATE);
    let (width, sinc) = (step.max(1.0), |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) });
    let weight = |x: f64| (sinc(x) * sinc(x / 6.0) / width) as f32;
    let kernel: Vec<f32> = (0..=6 * 256 + 1).map(|index| weight(f64::from(index) / 256.0)).collect();
    let at = |centre: f64| {
        let near = (centre - 6.0 * width).ceil().max(0.0) as usize
            ..((centre + 6.0 * width) as usize + 1).min(samples.len());
        let tap = |index: usize| kernel[((index as f64 - centre).abs() / width * 256.0 + 0.5) as usize];
        near.map(|index| samples[index] * tap(index)).sum()
    };
    (0..(samples.len() as f64 / step) as usize).map(|index| at(index as f64 * step)).collect()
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
    let (mut powers, mut spectrum) = (Vec::with_capacity(frames * bands), transform.make_output_vec());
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
