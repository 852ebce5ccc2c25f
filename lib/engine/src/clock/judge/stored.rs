//! Judges the stamps of a stream that can be read ahead.

use std::collections::VecDeque;
use std::time::Duration;

use crate::data::Time;
use crate::error::Result;
use crate::notices;

/// This many consecutive timestamps behind the newest mean a clock reset, not jitter.
const MANY_BEHIND: usize = 16;
/// So does a lasting step back that is longer than this.
const LONG_STEP_BACK: Duration = Duration::from_millis(500);
/// The most timestamps at an end of a stream that can be a lone fault.
const LONE: usize = 3;
/// This many timestamps in step at the start are real, whatever follows them.
const REAL_START: usize = 64;
/// How many timestamps are used to estimate the usual step, and searched for a return to the old clock.
const NEARBY: usize = 100;
const RECENT: usize = 6;
/// A gap this long is reported, since it may be a step of the clock.
const LONG_GAP: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
pub struct Rules {
    /// A stamp may be this far behind the newest and still be kept.
    pub tolerance: Duration,
    /// A burst of wrong stamps is found if it is under half as long as this.
    pub look_ahead: usize,
    /// How many timestamps are read ahead at the start. More are read if they are unevenly spaced.
    pub first_look_ahead: usize,
    /// Whether a few stamps at either end, far from all others, are taken for wrong.
    pub doubts_ends: bool,
}

impl Rules {
    pub const SAMPLES: Self = Self {
        tolerance: Duration::from_millis(500),
        look_ahead: 2000,
        first_look_ahead: 2 * NEARBY,
        doubts_ends: true,
    };
    /// For samples that a sender may hold back, so that reading far ahead would stall the run.
    pub const PIPED_SAMPLES: Self = Self { look_ahead: 16, first_look_ahead: 16, ..Self::SAMPLES };
    /// For a tracker's file of frame times.
    pub const FRAME_TIMES: Self = Self { tolerance: Duration::ZERO, ..Self::SAMPLES };
    /// For decoded pictures and sound, which are large. A screen recording may well end in a long still.
    pub const MEDIA: Self =
        Self { tolerance: Duration::ZERO, look_ahead: 24, first_look_ahead: 3, doubts_ends: false };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Kept,
    WentBack,
    Stray,
}

/// Gives each item of a stream back in its own order, with its time and a verdict on that. The time is the
/// item's stamp, but after a reset of the clock it goes on from the stamp before.
pub struct Judge<T> {
    name: String,
    rules: Rules,
    /// Items that have been read but not yet judged. It is filled only at the start and at a jump.
    ahead: VecDeque<(Time, T)>,
    /// How the source ended, which is reported once the items before it are given out.
    ending: Option<Result<()>>,
    /// The latest stamp that was kept, how many were kept, and how many were dropped since.
    newest: Option<Time>,
    kept: usize,
    dropped_since: usize,
    /// The last few timestamps that were kept. A jump is measured from the lowest, which outliers hardly
    /// raise.
    recent: [Time; RECENT],
    /// What is added to each stamp, to make up for the resets so far.
    shift: Time,
    step: Duration,
    /// Whether `step` is the median of enough steps to tell the stream's rate.
    is_step_sure: bool,
    /// A forward step of up to this many nanoseconds is kept without further checks.
    plain_nanos: i64,
}

impl<T> Judge<T> {
    /// `name` says in a warning whose clock it is.
    pub fn new(name: impl ToString, rules: Rules) -> Self {
        Self {
            name: name.to_string(),
            rules,
            ahead: VecDeque::new(),
            ending: None,
            newest: None,
            kept: 0,
            recent: [Time::MAX; RECENT],
            dropped_since: 0,
            shift: Time::ZERO,
            step: Duration::ZERO,
            is_step_sure: false,
            plain_nanos: 0,
        }
    }

    /// The usual time from one stamp to the next, around the start or the latest jump.
    pub fn usual_step(&self) -> Option<Duration> {
        self.is_step_sure.then_some(self.step)
    }

    pub fn next(
        &mut self,
        mut source: impl FnMut() -> Result<Option<(Time, T)>>,
    ) -> Result<Option<(Time, T, Verdict)>> {
        let Some((mut time, item)) = self.ahead.pop_front().or_else(|| self.read(&mut source)) else {
            return self.ending.clone().transpose().map(|_| None);
        };
        let plain_steps = 0..=self.plain_nanos;
        let is_plain = |newest: Time| plain_steps.contains(&time.nanos().saturating_sub(newest.nanos()));
        let newest = self.newest;
        let verdict = match newest {
            Some(newest) if is_plain(newest) => Verdict::Kept,
            Some(newest) if self.is_a_reset(time, newest, &mut source) => {
                time = self.go_on(time, newest);
                Verdict::Kept
            }
            _ => self.judge(time, &mut source),
        };
        if verdict == Verdict::Kept {
            self.newest = self.newest.max(Some(time));
            self.recent[self.kept % RECENT] = time;
            self.kept += 1;
            self.dropped_since = 0;
        } else {
            self.dropped_since += 1;
        }
        Ok(Some((time, item, verdict)))
    }

    fn read(&mut self, source: &mut impl FnMut() -> Result<Option<(Time, T)>>) -> Option<(Time, T)> {
        if self.ending.is_none() {
            match source() {
                Ok(Some((stamp, item))) => return Some((stamp.after(self.shift), item)),
                ending => self.ending = Some(ending.map(drop)),
            }
        }
        None
    }

    fn judge(&mut self, time: Time, source: &mut impl FnMut() -> Result<Option<(Time, T)>>) -> Verdict {
        let jump = self.jump();
        let Some(newest) = self.newest else {
            self.look_ahead(time, self.rules.first_look_ahead, source);
            if !(1..)
                .zip(self.following())
                .all(|(count, next)| next.distance(time + self.step.saturating_mul(count)) < self.step / 2)
            {
                self.step = Duration::ZERO;
                self.look_ahead(time, self.rules.look_ahead.min(2 * NEARBY), source);
            }
            return if self.is_a_false_start(time) { Verdict::Stray } else { Verdict::Kept };
        };
        if time < newest - self.rules.tolerance {
            return Verdict::WentBack;
        }
        let lowest = self.recent.into_iter().fold(newest, Time::min);
        if time <= newest.min(lowest + self.step.saturating_mul(RECENT as u32)) + jump {
            return Verdict::Kept;
        }
        self.look_ahead(time, self.rules.look_ahead, source);
        if self.is_outvoted(time) || self.is_a_burst(time, newest) || self.is_a_false_end(time, newest) {
            return Verdict::Stray;
        } else if time > newest + LONG_GAP {
            let text = format!(
                "{}: its clock goes on from {newest} to {time}, which is taken for a pause in the recording",
                self.name
            );
            notices::warn("clock-step", text);
        }
        Verdict::Kept
    }

    /// The longest forward step that is accepted without reading ahead.
    fn jump(&self) -> Duration {
        self.rules.tolerance.max(self.step.saturating_mul(5) / 2)
    }

    fn look_ahead(
        &mut self,
        time: Time,
        count: usize,
        source: &mut impl FnMut() -> Result<Option<(Time, T)>>,
    ) {
        while self.ahead.len() < count
            && let Some(stamped) = self.read(source)
        {
            self.ahead.push_back(stamped);
        }
        let pairs = std::iter::once(time).chain(self.following()).zip(self.following()).take(NEARBY);
        let mut steps = Vec::from_iter(pairs.map(|(a, b)| b.since(a)).filter(|step| !step.is_zero()));
        steps.sort_unstable();
        let Some(&median) = steps.get(steps.len().saturating_sub(1) / 2) else { return };
        // A few steps, or those among wrong stamps, say less than what is known already.
        let is_even = steps.len() >= 10 && steps[steps.len() * 3 / 4] / 3 <= steps[steps.len() / 4];
        if is_even || self.step.is_zero() {
            self.step = median;
            self.is_step_sure = steps.len() >= 10;
            self.plain_nanos = median.as_nanos().saturating_mul(2).min(1 << 60) as i64;
        }
    }

    /// The stamps that have been read ahead.
    pub fn following(&self) -> impl Iterator<Item = Time> {
        self.ahead.iter().map(|(time, _)| *time)
    }

    /// Whether keeping `time` and the timestamps that agree with it would drop at least as many later ones.
    fn is_outvoted(&self, time: Time) -> bool {
        let floor = self.newest.map_or(Time::MIN, |newest| newest - self.rules.tolerance);
        let mut lead = 1;
        (1..).zip(self.following()).filter(|(_, next)| *next >= floor).any(|(count, next)| {
            let expected = time + self.step.saturating_mul(count);
            let agrees = next.distance(expected) <= self.step.saturating_mul(3 + count / 10);
            lead += if next < time - self.rules.tolerance { -1 } else { i32::from(agrees) };
            lead == 0
        })
    }

    /// Whether the stamps that follow `time` step back, and then go on as those up to `from` did. `between`
    /// is how many lie between `from` and those that follow.
    fn return_to(&self, time: Time, from: Time, between: usize) -> bool {
        let mut pairs = std::iter::once(time).chain(self.following()).zip(self.following()).take(NEARBY);
        let Some(back) = pairs.position(|(a, b)| b < a - self.rules.tolerance) else { return false };
        let is_in_step = |(index, next): &(usize, Time)| {
            let expected = from + self.step.saturating_mul((between + index + 1) as u32);
            next.distance(expected) <= self.step.saturating_mul(5) / 2
        };
        let in_step = self.following().enumerate().take(NEARBY).skip(back).filter(is_in_step);
        in_step.take(4).count() >= (self.ahead.len() - back).min(4)
    }

    fn is_a_burst(&self, time: Time, newest: Time) -> bool {
        let between = self.dropped_since + 1;
        time > newest + self.step.saturating_mul(between as u32 + 5) && self.return_to(time, newest, between)
    }

    /// Whether `count` stamps at an end are too few to be real, if they are `gap` from the `others`.
    fn is_cut_off(&self, count: usize, gap: Duration, others: usize) -> bool {
        let is_lone = count <= LONE && gap > self.step.saturating_mul(100).max(Duration::from_secs(1));
        let is_brief = self.step.saturating_mul(count as u32) < Duration::from_secs(5) && gap > LONG_GAP;
        self.rules.doubts_ends && others >= count.max(MANY_BEHIND) && (is_lone || is_brief)
    }

    fn is_a_false_start(&self, time: Time) -> bool {
        let is_resumed = self.return_to(time, time, 0) && self.following().last() >= Some(time);
        let mut distances = Vec::from_iter(self.following().map(|next| next.distance(time)));
        distances.sort_unstable();
        let is_cut_off = |(nearer, &distance): (usize, &Duration)| {
            let gap = distance - distances[..nearer].last().copied().unwrap_or_default();
            self.is_cut_off(nearer + 1, gap, distances.len() - nearer)
        };
        let is_outvoted = self.in_step_after(time) < REAL_START && self.is_outvoted(time);
        let is_cut_off = distances.iter().enumerate().any(is_cut_off);
        let steps_back = self.following().last() < Some(time) && self.in_step_after(time) >= REAL_START;
        !is_resumed && !steps_back && (is_outvoted || is_cut_off)
    }

    fn is_a_false_end(&self, time: Time, newest: Time) -> bool {
        self.ending.is_some() && self.is_cut_off(self.ahead.len() + 1, time.since(newest), self.kept)
    }

    /// How many stamps follow `time` before the first jump.
    fn in_step_after(&self, time: Time) -> usize {
        let pairs = std::iter::once(time).chain(self.following()).zip(self.following());
        pairs.take_while(|&(a, b)| (a - self.rules.tolerance..=a + self.jump()).contains(&b)).count()
    }

    /// Whether the clock has gone back from `newest` to `time` for good.
    fn is_a_reset(
        &mut self,
        time: Time,
        newest: Time,
        source: &mut impl FnMut() -> Result<Option<(Time, T)>>,
    ) -> bool {
        let back = newest.since(time);
        let is_long = back > LONG_STEP_BACK || back > self.step.saturating_mul(MANY_BEHIND as u32);
        if back <= self.rules.tolerance || !is_long {
            return false;
        }
        self.look_ahead(time, self.rules.look_ahead, source);
        let mut pairs = std::iter::once(time).chain(self.following()).zip(self.following());
        let comes_back =
            pairs.any(|(a, b)| b.since(a) > self.step + back / 2 && b >= newest - self.rules.tolerance);
        let needed = (MANY_BEHIND - 1).min(self.ahead.len()).max(LONE);
        let advances = self.following().nth(needed - 1) > Some(time);
        !comes_back && advances && self.in_step_after(time) >= needed
    }

    /// Moves `time` and all later stamps, so that they go on from `newest`.
    fn go_on(&mut self, time: Time, newest: Time) -> Time {
        let next = newest + self.step.saturating_mul(self.dropped_since as u32 + 1);
        let text = format!(
            "{}: its clock goes back from {} to {}, as after a reset; what follows is taken to have come at \
             once, since the length of any pause is lost",
            self.name,
            newest.counted_from(self.shift),
            time.counted_from(self.shift)
        );
        notices::warn("clock-reset", text);
        let step = next.counted_from(time);
        self.shift = self.shift.after(step);
        for (later, _) in &mut self.ahead {
            *later = later.after(step);
        }
        next
    }
}
