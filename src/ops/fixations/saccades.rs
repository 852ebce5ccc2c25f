//! Finds saccades among the fast samples, and blinks among the lost ones.

use std::time::Duration;

use scanpath_engine::data::Measures;

use super::Limits;
use super::noise::viewing_of;
use super::velocity::Measured;
use crate::operator::typed::*;

/// How long the eye is lost in a blink.
const BLINK: std::ops::RangeInclusive<Duration> = Duration::from_millis(30)..=Duration::from_millis(750);
/// This near to a loss, fast samples are the eyelid's and not the eye's.
const LID: Duration = Duration::from_millis(50);
/// This soon after a saccade, a smaller movement is its oscillation.
const OSCILLATION: Duration = Duration::from_millis(40);
/// A longer run of fast samples is no saccade.
const LONGEST: Duration = Duration::from_millis(400);

struct Fast {
    sample: Gaze,
    at: Point,
    speed: f64,
}

#[derive(Default)]
pub struct Saccades {
    /// The sample before the fast ones, and those.
    run: Vec<Fast>,
    is_moving: bool,
    /// When the last saccade ended, and its amplitude.
    last: Option<(Time, f64)>,
    last_loss: Option<Time>,
}

impl Saccades {
    /// No saccade that is still to be found starts before this, if the gaze has come to `now`.
    pub fn earliest(&self, now: Time) -> Option<Time> {
        self.run.first().map(|first| first.sample.time).filter(|&first| now <= first + LONGEST)
    }

    /// The saccade that `measured` comes after, if there is one.
    pub fn see(&mut self, measured: &Measured, limits: Limits) -> Option<Event> {
        let Measured { sample, smooth, speed, sharp_speed } = *measured;
        let Some(((at, (speed, _)), sharp_speed)) =
            smooth.zip(speed).zip(sharp_speed).filter(|_| sample.position.is_some())
        else {
            self.last_loss = Some(sample.time).filter(|_| self.last_loss.is_some() || !self.run.is_empty());
            self.run.clear();
            self.is_moving = false;
            return None;
        };
        let own = Fast { sample, at, speed: sharp_speed };
        if !self.run.is_empty() && self.earliest(sample.time).is_none() {
            self.run.clear();
            self.last_loss = Some(sample.time);
        }
        let was_moving = std::mem::replace(&mut self.is_moving, speed >= limits.threshold);
        self.run.push(own);
        let found = (was_moving && !self.is_moving).then(|| self.saccade(limits)).flatten();
        if !self.is_moving {
            self.run.drain(..self.run.len() - 1);
        }
        found
    }

    fn saccade(&mut self, limits: Limits) -> Option<Event> {
        let (from, to) = self.run.first().zip(self.run.last())?;
        let viewing = viewing_of(&from.sample);
        let amplitude = viewing.degrees(from.at, to.at);
        let follows = |end: Time, within| from.sample.time <= end + within;
        let is_the_lid = self.last_loss.is_some_and(|loss| follows(loss, LID));
        let is_an_oscillation =
            self.last.is_some_and(|(end, before)| follows(end, OSCILLATION) && amplitude < before);
        if amplitude < limits.merge_angle || is_the_lid || is_an_oscillation {
            return None;
        }
        // It lasts for as long as the speed around its peak stays above the threshold.
        let peak = (0..self.run.len()).max_by(|&a, &b| self.run[a].speed.total_cmp(&self.run[b].speed))?;
        let is_slow = |fast: &Fast| fast.speed < limits.threshold;
        let first =
            self.run[..peak].iter().rposition(is_slow).map_or(0, |slow| slow + 1).min(peak.saturating_sub(1));
        let last = self.run[peak..]
            .iter()
            .position(is_slow)
            .map_or(self.run.len() - 1, |slow| peak + slow.max(2) - 1)
            .min(self.run.len() - 1);
        self.last = Some((to.sample.time, amplitude));
        let [right, up] =
            [(to.at.x - from.at.x) * viewing.pixel[0], (from.at.y - to.at.y) * viewing.pixel[1]];
        let has_geometry = from.sample.viewing.is_some();
        let measures = Measures {
            amplitude: has_geometry.then_some(amplitude),
            peak_speed: has_geometry.then_some(self.run[peak].speed),
            direction: Some(up.atan2(right).to_degrees()),
            pupil: None,
        };
        let centre = Gaze { position: Some(to.at), ..to.sample }.fractions();
        let span = self.run[first].sample.time..self.run[last].sample.time;
        Some(Event { centre, measures: measures.boxed(), ..Event::new(span, "saccade") })
    }
}

#[derive(Default)]
pub struct Blinks {
    last_seen: Option<Time>,
}

impl Blinks {
    /// No blink that is still to be found starts before this, if the gaze has come to `now`.
    pub fn earliest(&self, now: Time) -> Option<Time> {
        self.last_seen.filter(|&seen| now <= seen + 2 * *BLINK.end())
    }

    /// The blink that `sample` comes after, if there is one. Some trackers give no samples during a blink, so it
    /// is timed by those around it, which are usually `step` apart.
    pub fn see(&mut self, sample: &Gaze, step: Duration) -> Option<Event> {
        sample.position?;
        let before = self.last_seen.replace(sample.time)?;
        let lost = sample.time.since(before).saturating_sub(step);
        (BLINK.contains(&lost) && lost >= 3 * step / 2)
            .then(|| Event::new(before + step..sample.time - step, "blink"))
    }
}
