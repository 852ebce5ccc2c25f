//! Sound from a live source.

use std::time::Duration;

use super::Chunks;
use crate::data::{Audio, Time};
use crate::engine::Output;
use crate::error::Result;
use crate::media::{Pulled, SampleClock, Subscription};
use crate::ops::live::Start;
use crate::ops::source::allow_absence;

pub struct Live {
    subscription: Subscription,
    start: Start,
    wait: Duration,
    offset: Time,
    optional: bool,
    clock: SampleClock,
    /// The run has gone on without anything earlier than this.
    promised: Time,
}

impl Live {
    pub fn new(
        subscription: Subscription,
        start: Start,
        wait: Duration,
        offset: Time,
        optional: bool,
    ) -> Self {
        Self {
            subscription,
            start,
            wait,
            offset,
            optional,
            clock: SampleClock::default(),
            promised: Time::MIN,
        }
    }
}

impl Chunks for Live {
    fn pull(&mut self, out: &mut Output) -> Result<Pulled<Audio>> {
        let (pulled, overflow) = self.subscription.pull()?;
        out.count_dropped(overflow, "pieces of sound that the graph was too slow for");
        match pulled {
            Pulled::Item(arrival)
                if self.start.time_of(arrival.at).is_some_and(|time| self.start.is_over(time)) =>
            {
                return Ok(Pulled::End);
            }
            Pulled::Idle if self.start.is_over(self.promised) => return Ok(Pulled::End),
            Pulled::Item(arrival) => {
                self.start.first_sample(arrival.at);
                let Some(time) = self.start.time_of(arrival.at) else {
                    out.count_dropped(1, "pieces of sound that came before the first frame");
                    return Ok(Pulled::Idle);
                };
                let chunk = self.clock.arrived(&arrival, time.after(self.offset))?;
                if chunk.time >= self.promised {
                    return Ok(Pulled::Item(chunk));
                }
                out.count_dropped(chunk.samples.len(), "audio samples that came too late");
            }
            Pulled::Idle if self.subscription.is_absent() && self.promised == Time::MIN => {
                return allow_absence(
                    self.optional,
                    "audio",
                    &format!("{} has no audio track", self.subscription.feed.input),
                )
                .map(|()| Pulled::End);
            }
            Pulled::Idle => {
                self.promised = self
                    .start
                    .now()
                    .map(|now| now - self.wait)
                    .filter(|&bound| bound > Time::ZERO)
                    .unwrap_or(Time::MIN);
                out.advance(self.promised);
            }
            Pulled::End => return Ok(Pulled::End),
        }
        Ok(Pulled::Idle)
    }
}
