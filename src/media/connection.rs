//! A live input: one connection for all its tracks, which never waits for its readers and returns after a
//! break.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::AppSinkCallbacks;
use tokio::sync::Notify;
use tokio_stream::Stream;
use tokio_util::task::AbortOnDropHandle;

use super::decoding::{Decoding, Wanted};
use super::input::Input;
use super::pixels::orientation_at;
use super::tap::PacketTap;
use crate::data::Orientation;
use crate::error::{Error, Result};
use crate::notices::{self, Reporter};
use crate::sync::lock;

/// A URI that has been silent for this long is connected to again.
const SILENCE: Duration = Duration::from_secs(3);
/// How long a connection may take to bring its first sample. RTSP tries UDP for 5 s before TCP.
const CONNECTING: Duration = Duration::from_secs(12);
const RETRY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Arrival {
    pub(super) sample: gst::Sample,
    /// When it was captured, as far as the source can tell.
    pub at: Instant,
    pub(super) orientation: Orientation,
    pub(super) packets: Option<PacketTap>,
}

pub enum Received {
    /// With how many were lost before it, because the reader was too slow.
    Sample(Arrival, usize),
    /// The input has no such track. Nothing follows.
    NoTrack,
}

/// What waits for one subscriber.
struct Queue {
    wanted: Wanted,
    arrivals: VecDeque<Arrival>,
    lost: usize,
    has_had_any: bool,
    has_no_track: bool,
    changed: Arc<Notify>,
}

#[derive(Default)]
struct State {
    queues: Vec<Queue>,
    last_heard: Option<Instant>,
    ending: Option<Result<()>>,
}

/// It connects when it is first read, and disconnects with its last subscriber.
pub struct Connection {
    pub input: Input,
    state: Arc<Mutex<State>>,
    task: OnceLock<AbortOnDropHandle<()>>,
}

impl Connection {
    pub fn new(input: &Input) -> Arc<Self> {
        Arc::new(Self { input: input.clone(), state: Arc::default(), task: OnceLock::new() })
    }

    /// A track of text can have any number of subscribers, and another track only one.
    pub fn can_give(&self, wanted: Wanted) -> bool {
        wanted == Wanted::Text
            || lock(&self.state).queues.iter().all(|queue| queue.wanted.name() != wanted.name())
    }

    /// One track. All subscriptions must be made before any is read.
    pub fn subscribe(self: Arc<Self>, wanted: Wanted) -> impl Stream<Item = Result<Received>> + Send + use<> {
        let (changed, index) = (Arc::new(Notify::new()), lock(&self.state).queues.len());
        let queue = Queue {
            wanted,
            arrivals: VecDeque::new(),
            lost: 0,
            has_had_any: false,
            has_no_track: false,
            changed: changed.clone(),
        };
        lock(&self.state).queues.push(queue);
        async_stream::try_stream! {
            self.task.get_or_init(|| {
                let work = maintain(self.input.clone(), self.state.clone());
                AbortOnDropHandle::new(tokio::spawn(Reporter::current().during_task(work)))
            });
            loop {
                let (sample, has_no_track, ending) = {
                    let mut state = lock(&self.state);
                    let (ending, queue) = (state.ending.clone(), &mut state.queues[index]);
                    let arrival = queue.arrivals.pop_front();
                    let sample = arrival.map(|arrival| (arrival, std::mem::take(&mut queue.lost)));
                    (sample, queue.has_no_track, ending)
                };
                match (sample, ending) {
                    (Some((arrival, lost)), _) => yield Received::Sample(arrival, lost),
                    (None, _) if has_no_track => break yield Received::NoTrack,
                    (None, Some(ending)) => break ending?,
                    (None, None) => changed.notified().await,
                }
            }
        }
    }
}

impl State {
    fn deliver(&mut self, wanted: Wanted, arrival: &Arrival) {
        self.last_heard = Some(Instant::now());
        let room = if wanted.name() == "video" { 16 } else { 10_000 };
        for queue in self.queues.iter_mut().filter(|queue| queue.wanted == wanted) {
            if queue.arrivals.len() >= room {
                queue.arrivals.pop_front();
                queue.lost += 1;
            }
            queue.has_had_any = true;
            queue.arrivals.push_back(arrival.clone());
            queue.changed.notify_one();
        }
    }
}

/// A running pipeline, with the track of each of its sinks. Shutting it down can block, so a thread does
/// that.
struct Playing(Option<Decoding>, Vec<Wanted>);

impl Drop for Playing {
    fn drop(&mut self) {
        let decoding = self.0.take();
        tokio::task::spawn_blocking(move || drop(decoding));
    }
}

fn connect(input: &Input, state: &Arc<Mutex<State>>) -> Result<Playing> {
    let mut tracks = Vec::new();
    for queue in &lock(state).queues {
        tracks.extend((!tracks.contains(&queue.wanted)).then_some(queue.wanted));
    }
    let decoding = Decoding::build(input, &tracks)?;
    // The same clock as `Instant`'s, instead of a sound card's.
    decoding.pipeline.0.use_clock(Some(&gst::SystemClock::obtain()));
    let base = Arc::new(OnceLock::new());
    for (&wanted, sink) in tracks.iter().zip(&decoding.sinks) {
        let (state, packets, base) = (state.clone(), decoding.packets.clone(), base.clone());
        let wakeup = decoding.wakeup.clone();
        let callbacks = AppSinkCallbacks::builder().eos(move |_| wakeup.ring()).new_sample(move |sink| {
            let sample = sink.pull_sample().map_err(|_| gst::FlowError::Eos)?;
            let running = sample.segment().and_then(|segment| {
                segment.downcast_ref::<gst::ClockTime>()?.to_running_time(sample.buffer()?.pts()?)
            });
            let at = running.zip(sink.current_running_time()).map(|(running, now)| {
                *base.get_or_init(|| Instant::now() - Duration::from(now)) + Duration::from(running)
            });
            let (at, orientation) = (at.unwrap_or_else(Instant::now), orientation_at(sink));
            lock(&state).deliver(wanted, &Arrival { sample, at, orientation, packets: packets.clone() });
            Ok(gst::FlowSuccess::Ok)
        });
        // Otherwise a track that brings nothing would keep the others from starting. This is only safe
        // for a sink that never blocks: one that does can deadlock the change to playing.
        sink.set_property("async", false);
        sink.set_callbacks(callbacks.build());
    }
    // A failure to start comes as a message too, which says more.
    let _ = decoding.pipeline.0.set_state(gst::State::Playing);
    Ok(Playing(Some(decoding), tracks))
}

/// Waits until the connection that was made at `since` is over, and says why. `Ok` is a proper end.
async fn outcome(
    input: &Input,
    state: &Mutex<State>,
    playing: Playing,
    since: Instant,
) -> Result<(), String> {
    let (decoding, is_uri) =
        (playing.0.as_ref().expect("it has not been dropped"), matches!(input, Input::Uri(_)));
    loop {
        let (linked, is_complete) = {
            let seen = decoding.seen();
            seen.error.clone().map_or(Ok(()), Err)?;
            (seen.linked.clone(), seen.complete)
        };
        let last_heard = lock(state).last_heard;
        for queue in &mut lock(state).queues {
            // A track that is missing after a break may be back after the next.
            queue.has_no_track |= is_complete && !linked.contains(&queue.wanted) && !queue.has_had_any;
            queue.changed.notify_one();
        }
        let mut sinks = playing.1.iter().zip(&decoding.sinks).filter(|(track, _)| linked.contains(track));
        if !linked.is_empty() && sinks.all(|(_, sink)| sink.is_eos()) {
            return if is_uri { Err("the stream ended".to_owned()) } else { Ok(()) };
        }
        let heard = last_heard.filter(|&heard| heard > since);
        let deadline = heard.map_or(since + CONNECTING, |heard| heard + SILENCE);
        if !is_uri {
            decoding.wakeup.rung().await;
        } else if Instant::now() < deadline {
            let _ = tokio::time::timeout_at(
                deadline.min(Instant::now() + SILENCE).into(),
                decoding.wakeup.rung(),
            )
            .await;
        } else {
            return Err("nothing arrives".to_owned());
        }
    }
}

async fn maintain(input: Input, state: Arc<Mutex<State>>) {
    let mut breaks = 0;
    let ending = loop {
        let (since, to_connect) = (Instant::now(), (input.clone(), state.clone()));
        let connected = tokio::task::spawn_blocking(move || connect(&to_connect.0, &to_connect.1)).await;
        let outcome = match connected.unwrap_or_else(|panic| Err(Error::failed(panic))) {
            Ok(playing) => outcome(&input, &state, playing, since).await,
            Err(error) => break Err(error),
        };
        let last_heard = lock(&state).last_heard;
        match (outcome, last_heard) {
            (Ok(()), _) => break Ok(()),
            (Err(cause), None) => break Err(input.fault(format!("cannot be opened ({cause})"))),
            (Err(cause), Some(heard)) if heard > since => {
                breaks += 1;
                let text = format!("{input} is lost ({cause}); trying until it is back (break {breaks})");
                notices::warn("connection-lost", text);
            }
            (Err(_), Some(_)) => {}
        }
        tokio::time::sleep(RETRY).await;
    };
    let mut state = lock(&state);
    state.ending = Some(ending);
    state.queues.iter().for_each(|queue| queue.changed.notify_one());
}
