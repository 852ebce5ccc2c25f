//! Follows the clock of a live sender, by when its samples arrive.

use std::collections::VecDeque;
use std::time::Duration;

use crate::data::Time;
use crate::notices;

/// A sender's clock is judged by the quickest of its samples in this much time, which follows any drift.
const MEMORY: Duration = Duration::from_secs(20);
/// A change of the lag by less than this is the network's doing.
const JITTER: Duration = Duration::from_millis(50);
/// Stamps that went back, and stay behind for this many samples, have done so for good.
const LASTING_SAMPLES: usize = 10;
/// So have stamps that only fell this far behind, and stay as far for this long. A backlog would shrink.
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

/// A sample's lag is its arrival less its stamp. Delays only ever add to it, so the least is the truest.
#[derive(Default)]
pub struct LiveJudge {
    /// Arrivals with their lags, both rising.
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
    /// The time of a sample on the clock of its `arrival`. One that is stamped ahead gets its arrival.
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
