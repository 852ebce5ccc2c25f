//! Hands the gaze that clients push to a run.

use std::num::NonZero;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::sync::mpsc::{self, error::TrySendError};
use tonic::Status;

use super::proto::{Clock, Gaze, PushGazeRequest};
use crate::data::Time;
use crate::formats::gaze::Sample;
use crate::operator::live::{Batch, SenderClock};
use crate::operator::setup::Pushed;

/// Samples a second for one run. The fastest trackers make 2,000.
const RATE: NonZero<u32> = NonZero::new(10_000).unwrap();
const BURST: NonZero<u32> = NonZero::new(20_000).unwrap();
const MOST_BATCHES: usize = 10_000;

pub struct Inbox {
    sender: mpsc::Sender<Batch<Sample>>,
    limiter: DefaultDirectRateLimiter,
}

pub fn has_ended() -> Status {
    Status::failed_precondition("the run has ended")
}

fn sample(gaze: &Gaze) -> Result<(Time, Sample), Status> {
    let time = Time::from_seconds(gaze.time)
        .ok_or_else(|| Status::invalid_argument("a sample's `time` must be a number of seconds"))?;
    let position = gaze.x.zip(gaze.y).filter(|(x, y)| x.is_finite() && y.is_finite()).map(Into::into);
    Ok((time, Sample { time, position, pupil: gaze.pupil.filter(|pupil| pupil.is_finite()) }))
}

impl Inbox {
    pub fn new() -> (Self, Pushed) {
        let (sender, receiver) = mpsc::channel(MOST_BATCHES);
        (Self { sender, limiter: RateLimiter::direct(Quota::per_second(RATE).allow_burst(BURST)) }, receiver)
    }

    pub fn push(&self, request: &PushGazeRequest) -> Result<(), Status> {
        let count = NonZero::new(request.samples.len() as u32).unwrap_or(NonZero::<u32>::MIN);
        if !matches!(self.limiter.check_n(count), Ok(Ok(()))) {
            let limit = format!("a run takes up to {RATE} samples a second, and {BURST} at once; send fewer");
            return Err(Status::resource_exhausted(limit));
        }
        let clock = match Clock::try_from(request.clock) {
            Ok(Clock::Unspecified) => Some(SenderClock::Recording),
            Ok(Clock::Own) => Some(SenderClock::Own),
            Ok(Clock::Unix) => Some(SenderClock::Unix),
            Ok(Clock::Arrival) => None,
            Err(_) => return Err(Status::invalid_argument("`clock` is not one that this server knows")),
        };
        let samples = request
            .samples
            .iter()
            .map(|gaze| sample(gaze).map(|(time, sample)| (clock.map(|_| time), sample)));
        let batch = Batch::new(clock.unwrap_or(SenderClock::Recording), samples.collect::<Result<_, _>>()?);
        self.sender.try_send(batch).map_err(|fault| match fault {
            TrySendError::Full(_) => Status::resource_exhausted(
                "the run is not keeping up with the gaze; send fewer, larger messages",
            ),
            TrySendError::Closed(_) => has_ended(),
        })
    }
}
