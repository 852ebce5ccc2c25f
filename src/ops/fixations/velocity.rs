//! The first half of the I-VT filter: fills gaps, takes a moving median of three, and measures speed.

use std::collections::VecDeque;
use std::time::Duration;

use scanpath_engine::data::{Gaze, Point, Time};

use super::motion::PictureMotion;
use super::noise::{Jitter, viewing_of};
use super::rate::Rate;

/// Short enough to follow a saccade's peak and the oscillation after it.
const SHARP_WINDOW: Duration = Duration::from_millis(8);

/// An eye that has been slower than this many degrees a second for this long needs no second measurement.
const STILL: f64 = 15.0;
const SETTLING: Duration = Duration::from_millis(40);

pub struct Measured {
    pub sample: Gaze,
    /// `None` in a gap too long to fill.
    pub smooth: Option<Point>,
    /// In degrees a second, with the jitter; `None` where the window is not whole.
    pub speed: Option<(f64, Jitter)>,
    /// The speed over [`SHARP_WINDOW`]. It is measured only where the eye is or has just been moving.
    pub sharp_speed: Option<f64>,
}

pub struct Velocity {
    /// The window for a head-worn tracker, and the one for others, which is no longer.
    window: Duration,
    screen_window: Duration,
    fill: Duration,
    /// Each sample with its position, or the one filled in for it.
    samples: VecDeque<(Gaze, Option<Point>)>,
    /// How many at the front have been measured, and are kept only as neighbours.
    done: usize,
    pub rate: Rate,
    /// When the eye was last faster than [`STILL`].
    moved_at: Time,
}

impl Velocity {
    pub fn new(window: Duration, screen_window: Duration, fill: Duration) -> Self {
        Self {
            window,
            screen_window,
            fill,
            samples: VecDeque::new(),
            done: 0,
            rate: Rate::default(),
            moved_at: Time::MIN,
        }
    }

    pub fn push(&mut self, sample: Gaze) {
        self.rate.see(sample.time);
        let mut recent =
            self.samples.iter().rev().take_while(|(other, _)| sample.time.since(other.time) <= self.fill);
        if let Some(to) = sample.position
            && let Some(lost @ 1..) = recent.position(|(other, _)| other.position.is_some())
        {
            let first = self.samples.len() - lost;
            let before = self.samples[first - 1].0.time;
            let from = self.samples[first - 1].1.unwrap_or(to);
            for (other, filled) in self.samples.range_mut(first..) {
                let share = other
                    .time
                    .since(before)
                    .div_duration_f64(sample.time.since(before).max(Duration::from_nanos(1)));
                *filled =
                    Some(Point { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share });
            }
        }
        self.samples.push_back((sample, sample.position));
    }

    pub fn next_time(&self) -> Option<Time> {
        self.samples.get(self.done).map(|(sample, _)| sample.time)
    }

    /// The furthest that a neighbour may be. Across more than this, rows are missing and nothing is known.
    fn reach(&self) -> Duration {
        self.fill.max(self.window).max(Duration::from_millis(50)).max(self.rate.step() * 5 / 2)
    }

    /// How long a sample still waits after the last one that its speed depends on. A frame that comes within
    /// this time always counts, whatever the scheduling.
    pub fn spare_time(&self) -> Duration {
        self.reach() + self.fill
    }

    /// The next sample, once no later one could change what is measured of it.
    pub fn pop(&mut self, bound: Time, motion: &PictureMotion) -> Option<Measured> {
        let horizon = self.window / 2 + self.reach() + self.spare_time();
        let is_final =
            |&time: &Time| time + horizon < bound || bound == Time::MAX || self.has_all_for(time, motion);
        let time = self.next_time().filter(|_| self.rate.is_known(bound)).filter(is_final)?;
        let sample = self.samples[self.done].0;
        let window = if sample.is_head_worn() { self.window } else { self.screen_window };
        let speed = self.speed(self.done, window, motion);
        let is_still = |speed: f64| speed < STILL && time > self.moved_at + SETTLING;
        let sharp_speed = match speed {
            Some((speed, _)) if is_still(speed) || self.rate.step() >= SHARP_WINDOW => Some(speed),
            _ => self.speed(self.done, SHARP_WINDOW.min(window), motion).map(|(speed, _)| speed),
        };
        if speed.is_none_or(|(speed, _)| speed >= STILL) {
            self.moved_at = time;
        }
        let measured = Measured { sample, smooth: self.smooth(self.done), speed, sharp_speed };
        self.done += 1;
        while self.samples.pop_front_if(|(sample, _)| sample.time + horizon < time).is_some() {
            self.done -= 1;
        }
        Some(measured)
    }

    /// Whether the next sample, which is at `time`, has all that its speed depends on: the sample at the end
    /// of its window, a good one beyond that, and the picture's motion until then.
    fn has_all_for(&self, time: Time, motion: &PictureMotion) -> bool {
        let mut later = self.samples.range(self.done + 1..).map(|(sample, _)| sample);
        later
            .find(|sample| sample.time >= time + self.window / 2)
            .is_some_and(|edge| motion.is_known_until(edge) && later.any(|sample| sample.position.is_some()))
    }

    /// The sample `step` places from `index`, if it has a position and no rows are missing between them.
    fn neighbour(&self, index: usize, step: isize) -> Option<usize> {
        let other = index.checked_add_signed(step)?;
        let (sample, position) = self.samples.get(other)?;
        let time = self.samples[index].0.time;
        (position.is_some() && sample.time.distance(time) <= self.reach()).then_some(other)
    }

    fn smooth(&self, index: usize) -> Option<Point> {
        let own = self.samples[index].1?;
        let beside = |step| self.samples[self.neighbour(index, step)?].1;
        let median = |a: f64, b: f64, c: f64| b.clamp(a.min(c), a.max(c));
        Some(
            beside(-1)
                .zip(beside(1))
                .map_or(own, |(a, c)| Point { x: median(a.x, own.x, c.x), y: median(a.y, own.y, c.y) }),
        )
    }

    fn speed(&self, index: usize, window: Duration, motion: &PictureMotion) -> Option<(f64, Jitter)> {
        let (sample, position) = self.samples[index];
        let position = position?;
        // The samples nearest to each end of the window, and at least one each way.
        let edge = |step: isize| {
            let away = |other: usize| self.samples[other].0.time.distance(sample.time);
            let mut edge = self.neighbour(index, step)?;
            while away(edge) < window / 2 {
                let further = self.neighbour(edge, step)?;
                if away(further).abs_diff(window / 2) > away(edge).abs_diff(window / 2) {
                    break;
                }
                edge = further;
            }
            Some(edge)
        };
        let place = |index: usize| Some((self.samples[index].0.time, self.smooth(index)?));
        let (first, last) = (place(edge(-1)?)?, place(edge(1)?)?);
        let viewing = viewing_of(&sample);
        let seconds = last.0.since(first.0).as_secs_f64();
        let between = Point { x: first.1.x.midpoint(last.1.x), y: first.1.y.midpoint(last.1.y) };
        let jitter = Jitter { degrees: viewing.degrees(between, position), seconds };
        Some((motion.degrees(viewing, first, last) / seconds, jitter))
    }
}
