//! Finds the offset and drift of two files that heard the same sound.
//!
//! Stretches of the shorter file are sought in the other by how their loudness changes. Those that
//! agree give a rough line. Near that line, each stretch's waveform then gives a time to a fraction of a
//! millisecond, and a line through those is the answer.

mod correlation;
mod fit;
mod listening;

use std::path::Path;

use correlation::{Haystack, sharpest_delay};
pub use fit::Fit;
use fit::Match;
use listening::{LOUDNESS_RATE, RATE, loudness, pieces};

use scanpath_engine::error::{Error, Result};

const MOST_STRETCHES: usize = 60;
/// In seconds: how long a stretch may be, how much of its waveform is used, and how far from the rough line
/// that is sought.
const STRETCH: [f64; 2] = [1.0, 8.0];
const PIECE: f64 = 2.0;
const REACH: f64 = 0.12;

/// A stretch of the shorter file, and where in the other it fits clearly best.
struct Stretch {
    /// The middle of its liveliest piece.
    time: f64,
    found: Option<Match>,
}

fn stretches(short: &[f32], long: &[f32]) -> Vec<Stretch> {
    let frames = |seconds: f64| (seconds * LOUDNESS_RATE) as usize;
    let length = (short.len() / 8).clamp(frames(STRETCH[0]), frames(STRETCH[1]));
    let count = (short.len() / length).min(MOST_STRETCHES);
    let haystack = Haystack::new(long, length);
    let stretch = |index: usize| {
        let start = index * (short.len() - length) / (count - 1).max(1);
        let values = &short[start..start + length];
        let piece = frames(PIECE).min(length);
        let liveliness =
            |from: &usize| values[*from..from + piece].iter().map(|value| value.abs()).sum::<f32>();
        let liveliest =
            (0..=length - piece).step_by(20).max_by(|a, b| liveliness(a).total_cmp(&liveliness(b)));
        let time = (start + liveliest.unwrap_or_default() + piece / 2) as f64 / LOUDNESS_RATE;
        let offset = haystack.find(values).map(|place| (place as f64 - start as f64) / LOUDNESS_RATE);
        Stretch { time, found: offset.map(|offset| Match { time, offset }) }
    };
    (0..count).map(stretch).collect()
}

/// The line that takes the times of `short` to those of `long`.
fn fit_line(files: [&Path; 2], [short, long]: [&[f32]; 2]) -> Result<Option<Fit>> {
    let [own_length, other_length] = [short, long].map(|values| values.len() as f64 / LOUDNESS_RATE);
    let stretches = stretches(short, long);
    let found = Vec::from_iter(stretches.iter().filter_map(|stretch| stretch.found));
    let Some((rough, others)) = fit::consensus(&found, fit::ROUGHLY) else { return Ok(None) };

    let half = PIECE.min(own_length / stretches.len() as f64) / 2.0;
    let is_in_both = |time: &f64| (half..other_length - half).contains(&(time + rough.at(*time)));
    let times = Vec::from_iter(stretches.iter().map(|stretch| stretch.time).filter(is_in_both));
    let sample = |seconds: f64| (seconds * RATE).round() as i64;
    let starts = Vec::from_iter(times.iter().map(|time| sample(time - half)));
    let other_starts = Vec::from_iter(times.iter().map(|&time| sample(time + rough.at(time) - half - REACH)));
    let own = pieces(files[0], &starts, sample(2.0 * half) as usize)?;
    let other = pieces(files[1], &other_starts, sample(2.0 * (half + REACH)) as usize)?;
    let exactly = |index: usize| {
        let delay = sharpest_delay(&own[index], &other[index])?;
        Some(Match {
            time: times[index],
            offset: ((other_starts[index] - starts[index]) as f64 + delay) / RATE,
        })
    };
    let matches = Vec::from_iter((0..times.len()).filter_map(exactly));
    let shared = (-rough.at(0.0)).max(0.0)..own_length.min(other_length - rough.at(own_length));
    Ok(Fit::of(&matches, times.len(), shared, &others))
}

/// How the clock of `second` goes to that of `first`. `None` if they have no sound in common.
pub fn find(first: &Path, second: &Path) -> Result<Option<Fit>> {
    let [of_first, of_second] = [first, second].map(|file| {
        let values = loudness(file)?;
        let is_long_enough = values.len() as f64 >= STRETCH[0] * LOUDNESS_RATE;
        if !is_long_enough {
            return Err(Error::in_file(file, "it has under a second of sound"));
        }
        Ok(values)
    });
    let of_first = of_first?;
    let of_second = of_second?;
    if of_second.len() <= of_first.len() {
        fit_line([second, first], [&of_second, &of_first])
    } else {
        Ok(fit_line([first, second], [&of_first, &of_second])?.map(Fit::reversed))
    }
}
