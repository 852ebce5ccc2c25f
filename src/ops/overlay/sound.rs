//! Fills the gaps in sound with silence, as a muxer needs.

use std::collections::VecDeque;
use std::time::Duration;

use scanpath_engine::data::{Audio, Time};
use scanpath_engine::error::Result;
use scanpath_io::media::Film;

/// A chunk this near to where the last one ended follows straight on.
const SLACK: Duration = Duration::from_millis(10);
/// Sound this far ahead of the frames has outlasted them.
const FURTHEST_AHEAD: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Soundtrack {
    waiting: VecDeque<Audio>,
    written: Duration,
    rate: Option<u32>,
}

impl Soundtrack {
    pub fn hear(&mut self, chunk: Audio, has_begun: bool) {
        if !has_begun {
            self.waiting.clear();
        }
        if self.waiting.front().is_none_or(|first| chunk.time < first.time + FURTHEST_AHEAD) {
            self.waiting.push_back(chunk);
        }
    }

    /// Writes up to `until`, with silence where nothing was heard. The film begins at `origin`.
    pub fn write(&mut self, film: &mut Film, origin: Time, until: Time) -> Result<()> {
        while origin + self.written < until {
            let reached = origin + self.written;
            let next = self.waiting.front().map_or(until, |chunk| chunk.time.min(until));
            let chunk = match self.waiting.pop_front_if(|chunk| chunk.time <= reached + SLACK) {
                Some(chunk) if chunk.time + SLACK < reached => chunk.split(reached).1,
                Some(chunk) => Some(chunk),
                None => {
                    let rate = self.rate.or(self.waiting.front().map(|chunk| chunk.rate)).unwrap_or(48_000);
                    let count =
                        (next.since(reached).as_secs_f64().min(1.0) * f64::from(rate)).ceil() as usize;
                    Some(Audio { time: reached, rate, samples: vec![0.0; count].into() })
                }
            };
            if let Some(chunk) = chunk {
                film.add_sound(&chunk.samples, chunk.rate, self.written)?;
                self.written += chunk.end().since(chunk.time);
                self.rate = Some(chunk.rate);
            }
        }
        Ok(())
    }
}
