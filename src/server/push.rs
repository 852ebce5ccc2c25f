//! Hands the gaze that clients push to a run.

use std::sync::Mutex;
use std::sync::mpsc::TrySendError;
use std::time::Instant;

use tonic::Status;

use super::lock;
use super::proto::{Clock, Gaze, PushGazeRequest};
use super::run::ServedRun;
use crate::data::Time;
use crate::formats::gaze::Sample;
use crate::ops::gaze::{Batch, SenderClock};

/// Samples a second for one run. The fastest trackers make 2,000.
const RATE: f64 = 10_000.0;
const BURST: f64 = 2.0 * RATE;

/// How much of the burst has been used, and when.
#[derive(Default)]
pub struct Allowance(Mutex<Option<(f64, Instant)>>);

impl Allowance {
    fn take(&self, count: usize, now: Instant) -> bool {
        let mut state = lock(&self.0);
        let left_over =
            state.map_or(0.0, |(used, at)| (used - RATE * now.duration_since(at).as_secs_f64()).max(0.0));
        let used = left_over + count.max(1) as f64;
        *state = Some((if used <= BURST { used } else { left_over }, now));
        used <= BURST
    }
}

fn sample(gaze: &Gaze) -> Result<(Time, Sample), Status> {
    let time = Time::from_seconds(gaze.time)
        .ok_or_else(|| Status::invalid_argument("a sample's `time` must be a number of seconds"))?;
    let position = gaze
        .x
        .zip(gaze.y)
        .map(<[f64; 2]>::from)
        .filter(|position| position.iter().all(|along| along.is_finite()));
    Ok((time, Sample { time, position, pupil: gaze.pupil.filter(|pupil| pupil.is_finite()) }))
}

impl ServedRun {
    pub(super) fn push(&self, request: &PushGazeRequest) -> Result<(), Status> {
        let ended = || Status::failed_precondition("the run has ended");
        let inbox = self.inbox.sender().ok_or_else(|| match self.ended.is_cancelled() {
            true => ended(),
            false => Status::failed_precondition(
                "this run takes no gaze; start it with `push_gaze`, or give its `gaze` node `push: true`",
            ),
        })?;
        let at = Instant::now();
        if !self.allowance.take(request.samples.len(), at) {
            return Err(Status::resource_exhausted(format!(
                "a run takes up to {RATE} samples a second, and {BURST} at once; send fewer"
            )));
        }
        let clock = match Clock::try_from(request.clock)
            .map_err(|_| Status::invalid_argument("`clock` is not one that this server knows"))?
        {
            Clock::Unspecified => Some(SenderClock::Recording),
            Clock::Own => Some(SenderClock::Own),
            Clock::Unix => Some(SenderClock::Unix),
            Clock::Arrival => None,
        };
        let samples = request
            .samples
            .iter()
            .map(|gaze| sample(gaze).map(|(time, sample)| (clock.map(|_| time), sample)));
        let batch = Batch {
            at,
            clock: clock.unwrap_or(SenderClock::Recording),
            samples: samples.collect::<Result<_, _>>()?,
        };
        inbox.try_send(batch).map_err(|fault| match fault {
            TrySendError::Full(_) => Status::resource_exhausted(
                "the run is not keeping up with the gaze; send fewer, larger messages",
            ),
            TrySendError::Disconnected(_) => ended(),
        })
    }
}

#[test]
fn the_allowance_comes_back_at_the_rate() {
    let (allowance, start) = (Allowance::default(), Instant::now());
    assert!(allowance.take(20_000, start) && !allowance.take(1, start));
    let later = start + std::time::Duration::from_millis(500);
    assert!(!allowance.take(5001, later) && allowance.take(5000, later));
}
