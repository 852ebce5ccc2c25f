//! A Pupil Core. Pupil Capture publishes MessagePack over ZeroMQ, on a port that Pupil Remote tells.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use scanpath_engine::clock::device::DeviceClock;
use scanpath_engine::data::{Kind, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;
use scanpath_engine::notices::{self, Reporter};
use tokio::sync::broadcast;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::timeout;
use tokio_stream::StreamExt;
use tokio_util::task::AbortOnDropHandle;
use zeromq::{ReqSocket, Socket, SocketEvent, SocketRecv, SocketSend, SubSocket, ZmqMessage};

use super::address::Host;
use super::reading::{Arrivals, Feed, Heard, Reading, Want, absent};
use crate::formats::gaze::{Space, unpack};
use crate::media::{Outages, RETRY, SILENCE};

mod datum;

const CONNECTING: Duration = Duration::from_secs(2);
/// Gaze comes in bursts, one for each frame, and one eye's sample may overtake a pair that is older.
const GAZE_DISORDER: Duration = Duration::from_millis(75);

/// A message, with when it arrived and its header.
type Published = Result<Arc<(Instant, rmpv::Value, ZmqMessage)>>;
type Topics = Vec<(&'static str, broadcast::Sender<Published>)>;

/// It connects when it is first read, and disconnects with its last stream.
pub struct Pupil {
    pub host: Host,
    clock: DeviceClock,
    topics: Mutex<Topics>,
    task: OnceLock<AbortOnDropHandle<()>>,
}

impl Pupil {
    pub fn new(host: &Host) -> Arc<Self> {
        Arc::new(Self {
            host: host.clone(),
            clock: DeviceClock::followed(),
            topics: Mutex::new(Vec::new()),
            task: OnceLock::new(),
        })
    }

    pub fn open(self: Arc<Self>, want: &Want) -> Result<Feed> {
        let kind = want.kind;
        let overflow = want.overflow();
        let space = want.gaze.space(Space::PUPIL_CORE);
        let (topic, room) = match kind {
            Kind::Frames => ("frame.world", 16),
            Kind::Gaze => ("gaze.", 4096),
            Kind::Events => ("annotation", 4096),
            _ => return Ok(absent(format!("pupil://{} sends no {kind}", self.host))),
        };
        let (sender, mut receiver) = broadcast::channel(room);
        lock(&self.topics).push((topic, sender));
        Ok(Box::pin(async_stream::try_stream! {
            self.task.get_or_init(|| {
                let work = maintain(self.host.clone(), lock(&self.topics).clone(), self.clock.clone());
                AbortOnDropHandle::new(tokio::spawn(Reporter::current().during_task(work)))
            });
            let mut frames = datum::Frames::default();
            let mut lost = 0;
            loop {
                let published = match receiver.recv().await {
                    Ok(published) => published?,
                    Err(RecvError::Lagged(count)) => {
                        lost += count as usize;
                        continue;
                    }
                    Err(RecvError::Closed) => break,
                };
                let (at, header, message) = &*published;
                let mut arrivals = Arrivals::new(*at, &self.clock);
                let lost = std::mem::take(&mut lost);
                arrivals.tally.add_many(lost, "overflow", overflow);
                let reading = match kind {
                    Kind::Frames => {
                        let skipped = frames.skipped_before(header).saturating_sub(lost);
                        arrivals.tally.add_many(skipped, "not-received", "frames that the device skipped");
                        let pixels = message.get(2).map_or(&[][..], |bytes| bytes);
                        tokio::task::block_in_place(|| datum::picture(header, pixels))
                    }
                    Kind::Gaze => {
                        arrivals.disorder = GAZE_DISORDER;
                        datum::gaze(header).map(|sample| Reading::Gaze(sample, space, None))
                    }
                    _ => datum::annotation(header),
                };
                match stamp(header).zip(reading) {
                    Some(reading) => arrivals.readings.push(reading),
                    None => arrivals.tally.add("damaged", "messages that could not be read"),
                }
                yield Heard::Arrivals(arrivals);
            }
        }))
    }
}

fn stamp(header: &rmpv::Value) -> Option<Time> {
    Time::from_seconds(header["timestamp"].as_f64()?)
}

type Fault = Box<dyn std::error::Error + Send + Sync>;

/// Asks Pupil Remote, which also shows that Pupil Capture is there.
async fn publishing_port(host: &Host) -> Result<u16, Fault> {
    let mut remote = ReqSocket::new();
    remote.connect(&format!("tcp://{host}")).await?;
    remote.send("SUB_PORT".into()).await?;
    Ok(String::try_from(remote.recv().await?)?.trim().parse().map_err(|_| "the answer is no port")?)
}

/// Passes messages on until the connection is over. `heard` is when the device last showed life.
async fn listen(
    (host, topics, clock): (&Host, &Topics, &DeviceClock),
    heard: &mut Option<Instant>,
    outages: &mut Outages,
) -> Result<std::convert::Infallible, Fault> {
    let silent = |_| "nothing answers";
    let port = timeout(CONNECTING, publishing_port(host)).await.map_err(silent)??;
    let mut socket = SubSocket::new();
    let mut events = socket.monitor();
    timeout(CONNECTING, socket.connect(&format!("tcp://{}:{port}", host.name))).await.map_err(silent)??;
    for (topic, _) in topics {
        socket.subscribe(topic).await?;
    }
    heard.get_or_insert_with(Instant::now);
    clock.reconnected();
    // Annotations are rare, and gaze comes only once the wearer is calibrated.
    let mut has_flowed = false;
    loop {
        let message = tokio::select! {
            biased;
            message = socket.recv() => message?,
            Some(event) = events.next() => match event {
                SocketEvent::Disconnected(_) => return Err("the connection was closed".into()),
                _ => continue,
            },
            () = tokio::time::sleep(SILENCE) => {
                if has_flowed || timeout(CONNECTING, publishing_port(host)).await.map_err(silent)?? != port {
                    return Err("nothing arrives".into());
                } else if topics.iter().any(|(topic, _)| *topic != "annotation") {
                    let advice = "Pupil Capture sends gaze once it is calibrated, and frames by its Network API plugin";
                    notices::note("waiting", format_args!("pupil://{host} has sent nothing yet; {advice}"));
                }
                continue;
            }
        };
        let at = *heard.insert(Instant::now());
        outages.end(format_args!("pupil://{host}"));
        let topic = message.get(0).cloned().unwrap_or_default();
        let header = message.get(1).and_then(|bytes| unpack(bytes)).unwrap_or(rmpv::Value::Nil);
        // An annotation may be about any time.
        if let Some(stamp) = stamp(&header).filter(|_| !topic.starts_with(b"annotation") || !has_flowed) {
            clock.see(stamp, at);
        }
        has_flowed |= !topic.starts_with(b"annotation");
        let published = Arc::new((at, header, message));
        for (_, sender) in topics.iter().filter(|(own, _)| topic.starts_with(own.as_bytes())) {
            let _ = sender.send(Ok(published.clone()));
        }
    }
}

async fn maintain(host: Host, topics: Topics, clock: DeviceClock) {
    let mut heard = None;
    let mut outages = Outages::default();
    let cause = loop {
        let Err(cause) = listen((&host, &topics, &clock), &mut heard, &mut outages).await;
        let Some(heard) = heard else { break cause };
        outages.begin(format_args!("pupil://{host}"), cause, heard);
        tokio::time::sleep(RETRY).await;
    };
    let error = Error::input(format!(
        "pupil://{host}: cannot be opened ({cause}); start Pupil Capture, whose Network API plugin shows the port"
    ));
    for (_, sender) in &topics {
        let _ = sender.send(Err(error.clone()));
    }
}
