//! Finds where a short series fits in a longer one.

use realfft::RealFftPlanner;
use realfft::num_complex::Complex32;

/// The best place must be this much better than any that is not beside it. In a sound that repeats, none is.
const CLEARLY: f32 = 1.15;
const BESIDE: usize = 20;
/// A waveform's peak must be this many times the usual size of the correlation.
const SHARP: f32 = 6.5;

/// The FFT of `values`, padded with zeros to `size`.
fn spectrum(values: &[f32], size: usize) -> Vec<Complex32> {
    let transform = RealFftPlanner::new().plan_fft_forward(size);
    let mut padded = values.to_vec();
    padded.resize(size, 0.0);
    let mut spectrum = transform.make_output_vec();
    transform.process(&mut padded, &mut spectrum).expect("the lengths are the transform's own");
    spectrum
}

/// The cross-correlation of `short` with the series whose spectrum is `long`, for each delay. `weigh` is
/// applied to each bin of the cross-spectrum.
fn correlate(short: &[f32], long: &[Complex32], weigh: impl Fn(Complex32) -> Complex32) -> Vec<f32> {
    let size = 2 * (long.len() - 1);
    let product = |(short, long): (Complex32, &Complex32)| weigh(short.conj() * long);
    let mut products = Vec::from_iter(spectrum(short, size).into_iter().zip(long).map(product));
    (products[0].im, products[size / 2].im) = (0.0, 0.0);
    let mut sums = vec![0.0; size];
    let transform = RealFftPlanner::new().plan_fft_inverse(size);
    transform.process(&mut products, &mut sums).expect("the lengths are the transform's own");
    sums
}

fn highest(values: &[f32]) -> Option<usize> {
    (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b]))
}

pub struct Haystack {
    spectrum: Vec<Complex32>,
    /// For each position, the norm of the values that a needle there would cover.
    sizes: Vec<f32>,
}

impl Haystack {
    /// Prepares to search `values` for needles of `length`. There must be at least that many values.
    pub fn new(values: &[f32], length: usize) -> Self {
        let mut sums = vec![0.0];
        for &value in values {
            sums.push(sums[sums.len() - 1] + f64::from(value).powi(2));
        }
        // Without this floor under the norm, silence would match anything.
        let least = 1e-9 + 0.05 * sums[values.len()] * length as f64 / values.len() as f64;
        let sizes =
            sums.iter().zip(&sums[length..]).map(|(before, after)| (after - before + least).sqrt() as f32);
        Self { spectrum: spectrum(values, values.len().next_power_of_two()), sizes: sizes.collect() }
    }

    pub fn find(&self, needle: &[f32]) -> Option<usize> {
        let sums = correlate(needle, &self.spectrum, |product| product);
        let scores = Vec::from_iter(sums.iter().zip(&self.sizes).map(|(sum, size)| sum / size));
        let best = highest(&scores)?;
        let is_beaten =
            |(place, score): (usize, &f32)| place.abs_diff(best) <= BESIDE || score * CLEARLY < scores[best];
        (scores[best] > 0.0 && scores.iter().enumerate().all(is_beaten)).then_some(best)
    }
}

/// How many samples into `long` the waveform `short` begins. All frequencies count alike (the phase
/// transform), so that neither a microphone's colour nor an echo moves the peak.
pub fn sharpest_delay(short: &[f32], long: &[f32]) -> Option<f64> {
    let long_spectrum = spectrum(long, (2 * long.len()).next_power_of_two());
    let sums = correlate(short, &long_spectrum, |product| product / (product.norm() + 1e-12));
    // A microphone may be wired either way round.
    let sizes = Vec::from_iter(sums[..=long.len() - short.len()].iter().map(|sum| sum.abs()));
    let usual = (sizes.iter().map(|size| size * size).sum::<f32>() / sizes.len() as f32).sqrt();
    let best = highest(&sizes).filter(|&best| sizes[best] > SHARP * usual)?;
    let &[before, peak, after] = sizes.get(best.checked_sub(1)?..best + 2)? else { return None };
    Some(best as f64 + f64::from((after - before) / (2.0 * (2.0 * peak - before - after)).max(1e-12)))
}
