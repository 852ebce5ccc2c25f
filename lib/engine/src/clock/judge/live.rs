//! Follows the clock of a live sender, by when its samples arrive.

use std::collections::VecDeque;
use std::time::Duration;

use crate::data::Time;
use crate::notices;

/// The offset is the least lag within a sliding window of this length, so it follows drift.
const MEMORY: Duration = Duration::from_secs(20);
/// A smaller change of the lag is network jitter.
const JITTER: Duration = Duration::from_millis(50);
/// Timestamps that go back and stay behind for this many samples mean that the clock has stepped.
const LASTING_SAMPLES: usize = 10;
/// The clock has also stepped if timestamps fall `FAR_BEHIND` without going back, and stay there for
/// `LASTING`. A backlog would shrink instead.
const FAR_BEHIND: Duration = Duration::from_millis(500);
const LASTING: Duration = Duration::from_secs(2);
const MOST_FORMER: usize = 64;

/// Samples that are behind the known clock.
struct Doubt {
    since: Time,
    least_lag: Time,
    count: usize,
    went_back: bool,
}

/// Maps a live sender's timestamps to the local clock. A sample's lag is its arrival time minus its
/// timestamp. Delays only add to the lag, so the least lag is the best estimate of the offset.
#[derive(Default)]
pub struct LiveJudge {
    /// Pairs of arrival time and lag, both increasing, so the first has the window's least lag.
    least: VecDeque<(Time, Time)>,
    /// The least lag before each recent jump. If the stamps come back to one, the jump was a fault.
    former: VecDeque<(Time, Time)>,
    previous: Time,
    /// How many samples have been placed without a doubt.
    fitting: usize,
    /// When a stamp last went back.
    last_back: Option<Time>,
    doubt: Option<Doubt>,
}

impl LiveJudge {
    /// Maps `stamp` to the clock of `arrival`. A sample that is stamped too far ahead gets its arrival time.
    pub fn place(&mut self, stamp: Time, arrival: Time) -> Time {
        let mut lag = arrival.counted_from(stamp);
        let went_back = stamp < std::mem::replace(&mut self.previous, stamp) - JITTER
            || self.doubt.as_ref().is_some_and(|doubt| doubt.went_back);
        self.last_back =
            self.last_back.filter(|&back| arrival <= back + LASTING).max(went_back.then_some(arrival));
        self.former.retain(|(seen, _)| *seen >= arrival - MEMORY);
        let known = self.least.front().map_or(lag, |(_, known)| *known);
        self.former.truncate(MOST_FORMER);
        if lag < known - JITTER {
            self.former.push_back((arrival, known));
        } else if lag > known + if self.last_back.is_some() { JITTER } else { FAR_BEHIND } {
            let resumed = self
                .former
                .iter()
                .position(|(_, former)| self.last_back.is_some() && former.distance(lag) <= JITTER);
            if let Some(index) = resumed {
                lag = lag.min(self.former[index].1);
                self.former.truncate(index);
            } else if let Some(lasting) = self.lasting_lag(lag, arrival, went_back) {
                let step = lasting.counted_from(known);
                let text =
                    format!("the sender's clock has stepped back by {step}, and is followed from {arrival}");
                notices::warn("clock-step", text);
                lag = lasting;
                self.former.push_back((arrival, known));
            } else {
                return stamp.after(known);
            }
            self.least.clear();
        }
        self.doubt = None;
        self.fitting += 1;
        while self.least.pop_back_if(|(_, other)| *other >= lag).is_some() {}
        while self.least.pop_front_if(|(seen, _)| *seen < arrival - MEMORY).is_some() {}
        self.least.push_back((arrival, lag));
        stamp.after(self.least[0].1)
    }

    /// Counts a sample that is behind, and gives the new lag once enough have been.
    fn lasting_lag(&mut self, lag: Time, arrival: Time, went_back: bool) -> Option<Time> {
        self.doubt.take_if(|doubt| !went_back && lag < doubt.least_lag - JITTER);
        let doubt = self.doubt.get_or_insert(Doubt { since: arrival, least_lag: lag, count: 0, went_back });
        doubt.least_lag = doubt.least_lag.min(lag);
        doubt.count += 1;
        doubt.went_back = went_back;
        let has_lasted = doubt.count >= LASTING_SAMPLES.min(self.fitting)
            && (went_back || arrival >= doubt.since + LASTING);
        has_lasted.then_some(doubt.least_lag)
    }
}
