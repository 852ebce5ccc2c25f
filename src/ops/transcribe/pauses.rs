//! Takes the pause before a word out of its span. Whisper's alignment gives every moment to some word.

use std::ops::Range;
use std::time::Duration;

use crate::operator::typed::*;

const STEP: Duration = Duration::from_millis(10);
/// A silence inside a word is a stop consonant's, unless it lasts this many steps.
const SHORTEST_PAUSE: usize = 15;
/// A word may begin softly, this long before it is loud.
const SOFT_START: Duration = Duration::from_millis(40);
/// Sound is speech if it is this many times as strong as the quietest, and this share of the strongest.
const OVER_NOISE: f32 = 2.5;
const OF_THE_LOUDEST: f32 = 0.04;

pub struct Pauses {
    start: Time,
    /// For each step of the stretch.
    is_loud: Vec<bool>,
}

impl Pauses {
    pub fn of(stretch: &Audio) -> Self {
        let length = ((f64::from(stretch.rate) * STEP.as_secs_f64()).round() as usize).max(1);
        let level = |step: &[f32]| {
            (step.iter().map(|sample| sample * sample).sum::<f32>() / step.len() as f32).sqrt()
        };
        let levels = Vec::from_iter(stretch.samples.chunks(length).map(level));
        let mut sorted = levels.clone();
        sorted.sort_by(f32::total_cmp);
        let at = |percent: usize| sorted.get(sorted.len() * percent / 100).copied().unwrap_or_default();
        // Where the noise is nearly as strong as the speech, soft words must not pass for pauses.
        let threshold = (OVER_NOISE * at(5)).max(OF_THE_LOUDEST * at(95)).min(0.25 * at(95));
        Self { start: stretch.time, is_loud: levels.into_iter().map(|level| level > threshold).collect() }
    }

    /// When the word that was given `span` really begins.
    pub fn start_of(&self, span: Range<Time>) -> Time {
        let step_of =
            |time: Time| (time.since(self.start).div_duration_f64(STEP) as usize).min(self.is_loud.len());
        let first = step_of(span.start);
        let steps = &self.is_loud[first..step_of(span.end).max(first)];
        let loud_in = |steps: &[bool]| steps.iter().filter(|&&is_loud| is_loud).count();
        let mut passed = 0;
        let mut begins = 0;
        for run in steps.chunk_by(PartialEq::eq) {
            let is_a_pause = !run[0] && (passed == 0 || run.len() >= SHORTEST_PAUSE);
            passed += run.len();
            // A little sound before a pause is the end of the word before.
            if is_a_pause && loud_in(&steps[passed..]) > loud_in(&steps[..passed]) {
                begins = passed;
            }
        }
        span.start.max(self.start + STEP * (first + begins) as u32 - SOFT_START)
    }
}

#[test]
fn a_word_loses_the_pause_and_the_tail_before_it_but_not_its_own_stop_or_a_pause_after_it() {
    let start_of = |drawing: &str| {
        // Each mark is 50 ms.
        let is_loud = drawing.chars().flat_map(|mark| [mark == '#'; 5]).collect();
        let end = Time::from_millis(50 * drawing.len() as i64);
        Pauses { start: Time::ZERO, is_loud }.start_of(Time::ZERO..end).millis()
    };
    assert_eq!(
        ["....####", "#......####", "##.####", "####....#", "...."].map(start_of),
        [160, 310, 0, 0, 0]
    );
}
