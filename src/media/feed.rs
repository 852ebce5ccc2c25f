//! A live input: one connection for all its tracks, which never waits for its readers and comes back after a break.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::AppSinkCallbacks;

use super::decoding::{Decoding, Input, Wanted};
use super::packets::PacketTap;
use super::track::Pulled;
use super::video::orientation_at;
use crate::data::Orientation;
use crate::error::{Error, Result};
use crate::report;

/// A URI that has been silent for this long is connected to again.
const SILENCE: Duration = Duration::from_secs(3);
/// How long a connection may take to bring its first sample. RTSP tries UDP for 5 s before TCP.
const CONNECTING: Duration = Duration::from_secs(12);
const RETRY: Duration = Duration::from_millis(500);

pub struct Arrival {
    pub(super) sample: gst::Sample,
    /// When it was captured, as far as the source can tell.
    pub at: Instant,
    pub(super) orientation: Orientation,
    pub(super) packets: Option<PacketTap>,
}

struct Queue {
    wanted: Wanted,
    arrivals: VecDeque<Arrival>,
    overflow: usize,
    /// Whether the input has shown that it has no such track.
    is_absent: bool,
}

#[derive(Default)]
struct State {
    queues: Vec<Queue>,
    is_started: bool,
    last_heard: Option<Instant>,
    ending: Option<Result<()>>,
}

pub struct Feed {
    pub input: Input,
    state: Mutex<State>,
    changed: Condvar,
}

/// One track of a [`Feed`].
pub struct Subscription {
    pub feed: Arc<Feed>,
    index: usize,
}

impl Feed {
    /// A feed, if `input` cannot be paused. It does not connect until it is first read.
    pub fn if_live(input: &Input, wanted: Wanted) -> Result<Option<Arc<Self>>> {
        let is_live = match input {
            Input::File(_) | Input::Packets(_) => false,
            Input::Uri(uri) => !["file:", "http:", "https:"].iter().any(|scheme| uri.starts_with(scheme)),
            Input::Description(_) => {
                Decoding::build(input, &[wanted])?.pipeline.0.set_state(gst::State::Paused)
                    == Ok(gst::StateChangeSuccess::NoPreroll)
            }
        };
        Ok(is_live.then(|| {
            Arc::new(Self { input: input.clone(), state: Mutex::default(), changed: Condvar::new() })
        }))
    }

    pub fn subscribe(self: &Arc<Self>, wanted: Wanted) -> Result<Subscription> {
        let mut state = self.lock();
        if state.queues.iter().any(|queue| queue.wanted.name() == wanted.name()) {
            return Err(self.input.fault(format!(
                "two nodes take its {}; let one take it, and others read that node",
                wanted.name()
            )));
        }
        state.queues.push(Queue { wanted, arrivals: VecDeque::new(), overflow: 0, is_absent: false });
        Ok(Subscription { feed: self.clone(), index: state.queues.len() - 1 })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn deliver(&self, index: usize, arrival: Arrival) {
        let mut state = self.lock();
        state.last_heard = Some(Instant::now());
        let queue = &mut state.queues[index];
        let room = if queue.wanted.name() == "video" { 16 } else { 10_000 };
        if queue.arrivals.len() >= room {
            queue.arrivals.pop_front();
            queue.overflow += 1;
        }
        queue.arrivals.push_back(arrival);
        self.changed.notify_all();
    }

    fn connect(self: &Arc<Self>) -> Result<Decoding> {
        let wanted: Vec<Wanted> = self.lock().queues.iter().map(|queue| queue.wanted).collect();
        let decoding = Decoding::build(&self.input, &wanted)?;
        // The same clock as `Instant`'s, instead of a sound card's.
        decoding.pipeline.0.use_clock(Some(&gst::SystemClock::obtain()));
        let base = Arc::new(std::sync::OnceLock::new());
        for (index, sink) in decoding.sinks.iter().enumerate() {
            let (feed, packets, base) = (Arc::downgrade(self), decoding.packets.clone(), base.clone());
            let callbacks = AppSinkCallbacks::builder().new_sample(move |sink| {
                let (sample, feed) =
                    sink.pull_sample().ok().zip(feed.upgrade()).ok_or(gst::FlowError::Eos)?;
                let running = sample.segment().and_then(|segment| {
                    segment.downcast_ref::<gst::ClockTime>()?.to_running_time(sample.buffer()?.pts()?)
                });
                let at = running.zip(sink.current_running_time()).map(|(running, now)| {
                    *base.get_or_init(|| Instant::now() - Duration::from(now)) + running.into()
                });
                let at = at.unwrap_or_else(Instant::now);
                feed.deliver(
                    index,
                    Arrival { sample, at, orientation: orientation_at(sink), packets: packets.clone() },
                );
                Ok(gst::FlowSuccess::Ok)
            });
            // Otherwise a track that brings nothing would keep the others from starting. This is only safe
            // for a sink that never blocks: one that does can deadlock the change to playing.
            sink.set_property("async", false);
            sink.set_callbacks(callbacks.build());
        }
        // A failure to start comes as a message too, which says more.
        let _ = decoding.pipeline.0.set_state(gst::State::Playing);
        Ok(decoding)
    }

    /// Waits a moment, and says why the connection made at `since` is over, if it is. `Ok` is a proper end.
    fn check(&self, decoding: &Decoding, since: Instant) -> Option<Result<(), String>> {
        let bus = decoding.pipeline.0.bus().expect("a pipeline has a bus");
        let message = bus.timed_pop_filtered(gst::ClockTime::from_mseconds(50), &[gst::MessageType::Error]);
        if let Some(gst::MessageView::Error(error)) = message.as_ref().map(|message| message.view()) {
            return Some(Err(error.error().to_string().trim_end_matches('.').to_owned()));
        }
        let (linked, complete) = {
            let seen = decoding.seen();
            (seen.linked.clone(), seen.complete)
        };
        let mut state = self.lock();
        state
            .queues
            .iter_mut()
            .for_each(|queue| queue.is_absent = complete && !linked.contains(&queue.wanted));
        let mut sinks =
            state.queues.iter().zip(&decoding.sinks).filter(|(queue, _)| linked.contains(&queue.wanted));
        let has_ended = !linked.is_empty() && sinks.all(|(_, sink)| sink.is_eos());
        let is_silent = state
            .last_heard
            .filter(|&heard| heard > since)
            .map_or(since.elapsed() > CONNECTING, |heard| heard.elapsed() > SILENCE);
        match self.input {
            Input::Uri(_) if has_ended || is_silent => {
                Some(Err(if has_ended { "the stream ended" } else { "nothing arrives" }.to_owned()))
            }
            _ => has_ended.then_some(Ok(())),
        }
    }

    /// Keeps the feed connected for as long as anyone reads it.
    fn maintain(feed: &Weak<Self>) -> Option<()> {
        let ending = loop {
            let since = Instant::now();
            let outcome = match feed.upgrade()?.connect() {
                Ok(decoding) => loop {
                    if let Some(outcome) = feed.upgrade()?.check(&decoding, since) {
                        break outcome;
                    }
                },
                Err(error) => break Err(error),
            };
            let feed = feed.upgrade()?;
            match (outcome, feed.lock().last_heard) {
                (Ok(()), _) => break Ok(()),
                (Err(cause), None) => break Err(feed.input.fault(format!("cannot be opened ({cause})"))),
                (Err(cause), Some(heard)) if heard > since => {
                    report::warn(format_args!("{} is lost ({cause}); trying until it is back", feed.input))
                }
                (Err(_), Some(_)) => {}
            }
            drop(feed);
            std::thread::sleep(RETRY);
        };
        feed.upgrade().map(|feed| feed.lock().ending = Some(ending))
    }
}

impl Subscription {
    /// Waits a moment for the next arrival. It also gives how many were lost since last time, for want of a reader.
    pub fn pull(&self) -> Result<(Pulled<Arrival>, usize)> {
        let mut state = self.feed.lock();
        if !std::mem::replace(&mut state.is_started, true) {
            let feed = Arc::downgrade(&self.feed);
            std::thread::Builder::new().spawn(move || Feed::maintain(&feed)).map_err(Error::failed)?;
        }
        let is_empty = |state: &mut State| state.queues[self.index].arrivals.is_empty();
        state = self
            .feed
            .changed
            .wait_timeout_while(state, Duration::from_millis(20), is_empty)
            .unwrap_or_else(PoisonError::into_inner)
            .0;
        let queue = &mut state.queues[self.index];
        let overflow = std::mem::take(&mut queue.overflow);
        Ok((
            match (queue.arrivals.pop_front(), state.ending.clone()) {
                (Some(arrival), _) => Pulled::Item(arrival),
                (None, Some(ending)) => ending.map(|()| Pulled::End)?,
                (None, None) => Pulled::Idle,
            },
            overflow,
        ))
    }

    /// Whether the input has shown that it has no such track.
    pub fn is_absent(&self) -> bool {
        self.feed.lock().queues[self.index].is_absent
    }
}
