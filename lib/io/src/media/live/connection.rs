//! A live input: one connection for all its tracks, which never waits for its readers and returns after a
//! break.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::AppSinkCallbacks;
use scanpath_engine::data::{Orientation, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;
use scanpath_engine::notices::Reporter;
use tokio::sync::Notify;
use tokio_stream::Stream;
use tokio_util::task::AbortOnDropHandle;

use super::liveness::is_a_network_source;
use super::outages::{Outages, RETRY, SILENCE};
use super::{catch_up, udp};
use crate::media::input::Input;
use crate::media::pipeline::build::{Decoding, Wanted};
use crate::media::pipeline::rtsp;
use crate::media::pipeline::tap::PacketTap;
use crate::media::pixels::orientation_at;

/// How long a connection may take to bring its first sample. RTSP tries UDP for 5 s before TCP.
const CONNECTING: Duration = Duration::from_secs(12);
/// How often a connection is checked for silence, and its sockets for losses.
const CHECK_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Arrival {
    pub(crate) sample: gst::Sample,
    /// The capture time, as far as the source can tell. For [`Input::Stamped`], the arrival time.
    pub at: Instant,
    /// For a stamped input: when it was captured, by the sender's clock. `None` before the sender's first report.
    pub sender_time: Option<Time>,
    /// How many times the input had been connected to before.
    pub connection: u32,
    pub(crate) orientation: Orientation,
    pub(crate) packets: Option<PacketTap>,
}

impl Arrival {
    /// Works out its `sender_time` from that of a `later` arrival of its track.
    pub fn stamp_by(&mut self, later: &Self) {
        let lead = rtsp::lead(&self.sample, &later.sample).filter(|_| self.connection == later.connection);
        self.sender_time =
            self.sender_time.or(later.sender_time.zip(lead).map(|(time, lead)| time.counted_from(lead)));
    }
}

pub enum Received {
    /// A sample, and how many were lost before it because the reader was too slow.
    Sample(Arrival, usize),
    /// This many datagrams found their socket's buffer full.
    SocketOverflow(usize),
    /// The input has no such track. Nothing follows.
    NoTrack,
}

impl Received {
    /// The summary's name for the datagrams that [`Self::SocketOverflow`] counts.
    pub const DATAGRAMS: &str = "datagrams that the socket's buffer had no room for";
}

/// What waits for one subscriber.
struct Queue {
    wanted: Wanted,
    arrivals: VecDeque<Arrival>,
    lost: usize,
    lost_in_socket: usize,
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

/// A live input's connection. It opens when it is first read, and closes with its last subscriber.
pub struct Connection {
    pub input: Input,
    state: Arc<Mutex<State>>,
    task: OnceLock<AbortOnDropHandle<()>>,
}

impl Connection {
    pub fn new(input: &Input) -> Arc<Self> {
        Arc::new(Self { input: input.clone(), state: Arc::default(), task: OnceLock::new() })
    }

    /// A track of text or data can have any number of subscribers, and another track only one.
    pub fn can_give(&self, wanted: Wanted) -> bool {
        matches!(wanted, Wanted::Text | Wanted::Data)
            || lock(&self.state).queues.iter().all(|queue| queue.wanted.name() != wanted.name())
    }

    /// Subscribes to one track. All subscriptions must be made before any is read.
    pub fn subscribe(self: Arc<Self>, wanted: Wanted) -> impl Stream<Item = Result<Received>> + Send + use<> {
        let changed = Arc::new(Notify::new());
        let index = lock(&self.state).queues.len();
        let queue = Queue {
            wanted,
            arrivals: VecDeque::new(),
            lost: 0,
            lost_in_socket: 0,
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
                    let ending = state.ending.clone();
                    let queue = &mut state.queues[index];
                    let sample = match std::mem::take(&mut queue.lost_in_socket) {
                        0 => queue.arrivals.pop_front().map(|arrival| {
                            Received::Sample(arrival, std::mem::take(&mut queue.lost))
                        }),
                        count => Some(Received::SocketOverflow(count)),
                    };
                    (sample, queue.has_no_track, ending)
                };
                match (sample, ending) {
                    (Some(received), _) => yield received,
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

fn connect(input: &Input, state: &Arc<Mutex<State>>, connection: u32) -> Result<Playing> {
    let mut tracks = Vec::new();
    for queue in &lock(state).queues {
        if !tracks.contains(&queue.wanted) {
            tracks.push(queue.wanted);
        }
    }
    let decoding = Decoding::build(input, &tracks)?;
    // The same clock as `Instant`'s, instead of a sound card's.
    decoding.pipeline.0.use_clock(Some(&gst::SystemClock::obtain()));
    udp::enlarge_buffers(&decoding.pipeline.0);
    let base = Arc::new(OnceLock::new());
    let is_stamped = matches!(input, Input::Stamped(_));
    if is_stamped {
        let state = state.clone();
        catch_up::allow(&decoding.pipeline.0, move || {
            lock(&state)
                .queues
                .iter_mut()
                .filter(|queue| queue.wanted.name() == "video")
                .for_each(|queue| queue.lost += 1);
        });
    }
    for (&wanted, sink) in tracks.iter().zip(&decoding.sinks) {
        let state = state.clone();
        let packets = decoding.packets.clone();
        let base = base.clone();
        let wakeup = decoding.wakeup.clone();
        let callbacks = AppSinkCallbacks::builder().eos(move |_| wakeup.ring()).new_sample(move |sink| {
            // A copy, because the sink cannot give its own sample a new format while that waits in a queue.
            let sample = sink.pull_sample().map_err(|_| gst::FlowError::Eos)?.copy();
            let running = sample.segment().and_then(|segment| {
                segment.downcast_ref::<gst::ClockTime>()?.to_running_time(sample.buffer()?.pts()?)
            });
            let at =
                running.filter(|_| !is_stamped).zip(sink.current_running_time()).map(|(running, now)| {
                    *base.get_or_init(|| Instant::now() - Duration::from(now)) + Duration::from(running)
                });
            let at = at.unwrap_or_else(Instant::now);
            let orientation = orientation_at(sink);
            let sender_time = rtsp::sender_time(&sample);
            let arrival =
                Arrival { sample, at, sender_time, connection, orientation, packets: packets.clone() };
            lock(&state).deliver(wanted, &arrival);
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

/// When to reconnect to an input, apart from after an error.
#[derive(Default)]
struct Reconnects {
    at_end: bool,
    after_silence: bool,
}

impl Reconnects {
    fn of(input: &Input, pipeline: &gst::Pipeline) -> Self {
        if !matches!(input, Input::Description(_)) {
            return Self { at_end: true, after_silence: true };
        }
        let Some(source) = pipeline.children().into_iter().find(is_a_network_source) else {
            return Self::default();
        };
        let is_counted =
            source.find_property("num-buffers").is_some() && source.property::<i32>("num-buffers") >= 0;
        // A source that only listens gains nothing by reconnecting, and would miss what comes meanwhile.
        let name = source.factory().map(|factory| factory.name()).unwrap_or_default();
        Self { at_end: !is_counted, after_silence: name != "udpsrc" && !name.contains("server") }
    }
}

/// Waits until the connection that was made at `since` is over, and says why. `Ok` is a proper end.
async fn outcome(
    input: &Input,
    state: &Mutex<State>,
    (playing, since): (Playing, Instant),
    outages: &mut Outages,
) -> Result<(), String> {
    let decoding = playing.0.as_ref().expect("it has not been dropped");
    let reconnects = Reconnects::of(input, &decoding.pipeline.0);
    let mut counted = 0;
    let mut checked = since;
    loop {
        let (linked, is_complete) = {
            let seen = decoding.seen();
            if let Some(error) = &seen.error {
                return Err(error.clone());
            }
            (seen.linked.clone(), seen.complete)
        };
        let last_heard = lock(state).last_heard;
        let overflow = udp::dropped(&decoding.pipeline.0).saturating_sub(counted);
        counted += overflow;
        for queue in &mut lock(state).queues {
            // A track that is missing after a break may be back after the next.
            queue.has_no_track |= is_complete && !linked.contains(&queue.wanted) && !queue.has_had_any;
            queue.lost_in_socket += overflow;
            queue.changed.notify_one();
        }
        let heard = last_heard.filter(|&heard| heard > since);
        if heard.is_some() {
            outages.end(input);
        }
        let mut sinks = playing.1.iter().zip(&decoding.sinks).filter(|(track, _)| linked.contains(track));
        if !linked.is_empty() && sinks.all(|(_, sink)| sink.is_eos()) {
            return if reconnects.at_end { Err("the stream ended".to_owned()) } else { Ok(()) };
        }
        // A user's own pipeline may wait any time for its first sample.
        let may_wait = last_heard.is_none() && matches!(input, Input::Description(_));
        // The deadline is compared with the time of the previous check, so that a process that was suspended
        // first reads what has arrived.
        let deadline = heard.map_or(since + CONNECTING, |heard| heard + SILENCE);
        if std::mem::replace(&mut checked, Instant::now()) >= deadline
            && reconnects.after_silence
            && !may_wait
        {
            return Err("nothing arrives".to_owned());
        }
        let _ = tokio::time::timeout(CHECK_EVERY, decoding.wakeup.rung()).await;
    }
}

async fn maintain(input: Input, state: Arc<Mutex<State>>) {
    let mut outages = Outages::default();
    let mut count = 0;
    let ending = loop {
        let since = Instant::now();
        let own_input = input.clone();
        let own_state = state.clone();
        let connected = tokio::task::spawn_blocking(move || connect(&own_input, &own_state, count)).await;
        let outcome = match connected.unwrap_or_else(|panic| Err(Error::failed(panic))) {
            Ok(playing) => outcome(&input, &state, (playing, since), &mut outages).await,
            Err(error) => break Err(error),
        };
        let last_heard = lock(&state).last_heard;
        match (outcome, last_heard) {
            (Ok(()), _) => break Ok(()),
            (Err(cause), None) => break Err(input.fault(format!("cannot be opened ({cause})"))),
            (Err(cause), Some(heard)) => outages.begin(&input, cause, heard),
        }
        count += 1;
        tokio::time::sleep(RETRY).await;
    };
    let mut state = lock(&state);
    state.ending = Some(ending);
    for queue in &state.queues {
        queue.changed.notify_one();
    }
}
