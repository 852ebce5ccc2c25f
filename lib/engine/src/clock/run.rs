//! The recording clock, as the nodes of one run see it.

use std::ops::Range;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::data::Time;
use crate::engine::Pace;

#[derive(Clone, Copy)]
struct State {
    /// The moment at which the clock reads 0, once it has come.
    zero: Option<Instant>,
    cameras_left: usize,
    /// Where the latest frame of the cameras that have ended ends.
    shown_until: Option<Time>,
}

impl State {
    fn end(&self) -> Option<Time> {
        self.shown_until.filter(|_| self.cameras_left == 0)
    }
}

/// The run's clock. It starts with the first frame, or in a run with no camera with the first live sample.
#[derive(Clone)]
pub struct Clock {
    state: watch::Sender<State>,
    /// In a replay that takes pushed gaze, the clock is the replay's.
    replay: Option<Pace>,
    span: Range<Time>,
    may_start: bool,
    /// Whether the run has a live source, so that its times are moments of the present.
    #[doc(hidden)]
    pub is_live: bool,
}

impl Clock {
    #[doc(hidden)]
    pub fn new(cameras: usize, replay: Option<Pace>) -> Self {
        let state = watch::Sender::new(State { zero: None, cameras_left: cameras, shown_until: None });
        Self { state, replay, span: Time::MIN..Time::MAX, may_start: cameras == 0, is_live: false }
    }

    /// The same clock, for one node.
    #[doc(hidden)]
    pub fn for_node(&self, span: Range<Time>, is_camera: bool) -> Self {
        Self { span, may_start: self.may_start || is_camera, ..self.clone() }
    }

    /// The part of the recording that is run. The engine passes over what a source sends outside it.
    pub fn span(&self) -> Range<Time> {
        self.span.clone()
    }

    /// The current time on this clock, if it has started.
    pub fn now(&self) -> Option<Time> {
        self.time_of(Instant::now())
    }

    /// The time on this clock at `instant`, if it has started.
    pub fn time_of(&self, instant: Instant) -> Option<Time> {
        if let Some(pace) = &self.replay {
            return pace.position(instant);
        }
        let zero = self.state.borrow().zero?;
        Some(Time::ZERO + instant.duration_since(zero) - zero.duration_since(instant))
    }

    #[doc(hidden)]
    pub fn start(&self, at: Instant) {
        self.state.send_if_modified(|state| {
            if state.zero.is_some() {
                return false;
            }
            state.zero = Some(at);
            true
        });
    }

    /// Whether this node's next sample starts it. It does not while the clock waits for a camera.
    #[doc(hidden)]
    pub fn awaits_first_sample(&self) -> bool {
        self.may_start && self.state.borrow().zero.is_none()
    }

    #[doc(hidden)]
    pub fn end_camera(&self, shown_until: Time) {
        self.state.send_modify(|state| {
            state.cameras_left -= 1;
            state.shown_until = state.shown_until.max(Some(shown_until));
            if state.cameras_left == 0 && state.zero.is_none() {
                state.zero = Some(Instant::now());
            }
        });
    }

    /// Whether every camera ended before `time`. A live stream has no end of its own, so it ends there.
    #[doc(hidden)]
    pub fn is_over(&self, time: Time) -> bool {
        self.state.borrow().end().is_some_and(|end| end <= time)
    }

    /// Waits until every camera has ended.
    #[doc(hidden)]
    pub async fn cameras_ended(&self) {
        let _ = self.state.subscribe().wait_for(|state| state.end().is_some()).await;
    }

    /// Waits until the clock has started and gone on for `length`.
    #[doc(hidden)]
    pub async fn pass(&self, length: Duration) {
        let _ = self.state.subscribe().wait_for(|state| state.zero.is_some()).await;
        tokio::time::sleep(length).await;
    }
}
