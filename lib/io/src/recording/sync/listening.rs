//! Reads a file's sound on its own clock, whose 0 is its first frame or, with no video, its first sample.

use std::path::Path;

use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use crate::formats::Tally;
use crate::media::Input;
use crate::recording::video::reader::CameraRole;
use crate::recording::{CameraReader, SoundReader, StreamKeys};

/// The sample rate in Hz. `LOUDNESS_RATE` is the number of loudness values a second.
pub const RATE: f64 = 8000.0;
pub const LOUDNESS_RATE: f64 = 200.0;
const MOST_HOURS: usize = 24;

/// Gives `hear` each chunk, after the number of its first sample.
fn listen(path: &Path, mut hear: impl FnMut(i64, &[f32]) -> Result<()>) -> Result<()> {
    let input = Input::File(path.to_owned());
    let keys = StreamKeys { rate: Some(RATE as u32), ..Default::default() };
    let camera = notices::quietly(|| CameraReader::open(&input, &keys, CameraRole::Main, false))
        .ok()
        .map(|it| it.camera);
    let reader = SoundReader::open(&input, camera.as_deref(), &keys, scanpath_engine::data::Time::MIN)?;
    let mut reader = reader.ok_or_else(|| input.fault("it has no sound"))?;
    while let Some(chunk) = reader.next_chunk(&mut Tally::default())? {
        hear((chunk.time.seconds() * RATE).round() as i64, &chunk.samples)?;
    }
    Ok(())
}

/// How much louder each moment is than those around it, on a scale that does not depend on the volume.
pub fn loudness(path: &Path) -> Result<Vec<f32>> {
    let mut energies = Vec::<f32>::new();
    let mut previous = 0.0;
    listen(path, |first, samples| {
        for (number, &sample) in
            (first..).zip(samples).filter(|(number, sample)| *number >= 0 && sample.is_finite())
        {
            let place = number as usize / (RATE / LOUDNESS_RATE) as usize;
            if place > MOST_HOURS * 3600 * LOUDNESS_RATE as usize {
                return Err(Error::in_file(path, format!("it is over the limit of {MOST_HOURS} hours")));
            }
            energies.resize(energies.len().max(place + 1), 0.0);
            // The change from sample to sample leaves out hum and wind.
            energies[place] += (sample - previous).powi(2);
            previous = sample;
        }
        Ok(())
    })?;
    let around = |values: &[f32], reach: usize| {
        let mean = |place: usize| {
            let near = &values[place.saturating_sub(reach)..values.len().min(place + reach + 1)];
            near.iter().sum::<f32>() / near.len() as f32
        };
        Vec::from_iter((0..values.len()).map(mean))
    };
    let floor =
        1e-12 + 0.01 * (energies.iter().map(|&it| f64::from(it)).sum::<f64>() / energies.len() as f64) as f32;
    let levels = Vec::from_iter(around(&energies, 1).into_iter().map(|energy| (energy / floor).ln_1p()));
    Ok(levels.iter().zip(around(&levels, 12)).map(|(level, usual)| level - usual).collect())
}

/// The `length` samples from each of `starts`, with silence where the file has none.
pub fn pieces(path: &Path, starts: &[i64], length: usize) -> Result<Vec<Vec<f32>>> {
    let mut pieces = vec![vec![0.0; length]; starts.len()];
    listen(path, |first, samples| {
        for (piece, &start) in pieces.iter_mut().zip(starts) {
            for number in first.max(start)..(first + samples.len() as i64).min(start + length as i64) {
                piece[(number - start) as usize] = samples[(number - first) as usize];
            }
        }
        Ok(())
    })?;
    Ok(pieces)
}
