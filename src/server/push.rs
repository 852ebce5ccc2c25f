//! Hands what clients push to a run's sources, within limits.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZero;
use std::sync::{Arc, Mutex};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use scanpath_engine::data::{Kind, Reason, Time};
use scanpath_io::devices::{DeviceClock, Reading};
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tonic::Status;

use super::lock;
use super::proto::{self, PushRequest};
use crate::operator::definition::Graph;
use crate::operator::live::{Batch, SenderClock};
use crate::operator::setup::Pushed;
use item::Item;

mod item;

/// Each source's rate limits, as messages a second and as a burst. The fastest trackers make 2,000 samples a
/// second.
const SAMPLES: [u32; 2] = [10_000, 20_000];
const FRAMES: [u32; 2] = [500, 1000];
const EVENTS: [u32; 2] = [1000, 2000];
/// The same for the numbers in a signal or in sound.
const NUMBERS: [u32; 2] = [2_000_000, 4_000_000];
/// The most bytes that one source's frames may hold, wherever they are in the run.
const MOST_PIXEL_BYTES: usize = 512 << 20;
const MOST_BATCHES: usize = 10_000;
const MOST_CLOCKS: usize = 64;
const LONGEST_SENDER: usize = 100;

/// A source's name, and what it will say that it dropped.
pub type Receipt = (String, oneshot::Receiver<Vec<(Reason, u64)>>);

/// The queue and the limits of one pushed source.
struct Entrance {
    kind: Kind,
    /// `None` once a client has ended it.
    sender: Mutex<Option<mpsc::Sender<Batch<Reading>>>>,
    messages: DefaultDirectRateLimiter,
    numbers: DefaultDirectRateLimiter,
    pixel_bytes: Arc<Semaphore>,
}

pub struct Inbox {
    entrances: BTreeMap<String, Entrance>,
    /// The senders' own clocks by their names, the last used at the back.
    clocks: Mutex<VecDeque<(String, DeviceClock)>>,
}

pub fn has_ended() -> Status {
    Status::failed_precondition("the run has ended")
}

fn limiter(limits: [u32; 2]) -> DefaultDirectRateLimiter {
    let [rate, burst] = limits.map(|limit| NonZero::new(limit).expect("no limit is 0"));
    RateLimiter::direct(Quota::per_second(rate).allow_burst(burst))
}

fn admits(limiter: &DefaultDirectRateLimiter, count: usize) -> bool {
    NonZero::new(count.try_into().unwrap_or(u32::MAX))
        .is_none_or(|count| matches!(limiter.check_n(count), Ok(Ok(()))))
}

/// `None` if samples are stamped when they arrive.
fn sender_clock(clock: i32) -> Result<Option<SenderClock>, Status> {
    match proto::Clock::try_from(clock) {
        Ok(proto::Clock::Unspecified) => Ok(Some(SenderClock::Recording)),
        Ok(proto::Clock::Own) => Ok(Some(SenderClock::Own)),
        Ok(proto::Clock::Unix) => Ok(Some(SenderClock::Unix)),
        Ok(proto::Clock::Arrival) => Ok(None),
        Err(_) => Err(Status::invalid_argument("`clock` is not one that this server knows")),
    }
}

impl Entrance {
    fn send(&self, batch: Batch<Reading>) -> Result<(), Status> {
        let sender = lock(&self.sender);
        let sender =
            sender.as_ref().ok_or_else(|| Status::failed_precondition("a client has ended this source"))?;
        sender.try_send(batch).map_err(|fault| match fault {
            TrySendError::Full(_) => Status::resource_exhausted(format!(
                "the run is not keeping up with the {}; send fewer, larger messages",
                self.kind
            )),
            TrySendError::Closed(_) => has_ended(),
        })
    }

    /// Adds `item` to `batch`, or counts it there as dropped.
    fn admit(&self, stamp: Option<Time>, item: Item, batch: &mut Batch<Reading>) {
        let reading = match admits(&self.messages, 1) && admits(&self.numbers, item.numbers()) {
            true => item.into_reading(&self.pixel_bytes),
            false => Err(Reason { code: "over-limit", what: "pushed messages over the limit on their rate" }),
        };
        match reading {
            Ok(reading) => batch.samples.push((stamp, reading)),
            Err(Reason { code, what }) => batch.counts.count_dropped(1, code, what),
        }
    }
}

impl Inbox {
    /// Makes the inbox, and returns the receiving end for each pushed source, by its name.
    pub fn new(graph: &Graph) -> (Self, BTreeMap<String, Pushed>) {
        let open = |node: &crate::operator::definition::Node| {
            let kind = node.outputs[0].kind;
            let (sender, receiver) = mpsc::channel(MOST_BATCHES);
            let entrance = Entrance {
                kind,
                sender: Some(sender).into(),
                messages: limiter(match kind {
                    Kind::Frames => FRAMES,
                    Kind::Events | Kind::Records => EVENTS,
                    _ => SAMPLES,
                }),
                numbers: limiter(NUMBERS),
                pixel_bytes: Semaphore::new(MOST_PIXEL_BYTES).into(),
            };
            ((node.name.clone(), entrance), (node.name.clone(), receiver))
        };
        let (entrances, receivers) =
            graph.nodes.iter().filter(|node| node.op.declaration.is_pushed()).map(open).unzip();
        (Self { entrances, clocks: Mutex::default() }, receivers)
    }

    /// Finds the entrance of the source `name`. An empty `name` means the only one of its `kind`.
    fn entrance(&self, name: &str, kind: Kind) -> Result<(&String, &Entrance), String> {
        let all = Vec::from_iter(self.entrances.iter().filter(|(_, entrance)| entrance.kind == kind));
        let found = all.iter().find(|(own, _)| *own == name || (name.is_empty() && all.len() == 1));
        found.copied().ok_or_else(|| {
            match Vec::from_iter(all.iter().map(|(name, _)| name.as_str())).join("`, `") {
                names if names.is_empty() => {
                    format!("this run takes no {kind}; give a source of them `push: true`")
                }
                names => format!("name the `source` of the {kind}, as one of `{names}`"),
            }
        })
    }

    fn clock_of(&self, sender: &str) -> DeviceClock {
        let mut clocks = lock(&self.clocks);
        let known = clocks.iter().position(|(name, _)| name == sender).and_then(|place| clocks.remove(place));
        let (name, clock) = known.unwrap_or_else(|| (sender.to_owned(), DeviceClock::followed()));
        clocks.push_back((name, clock.clone()));
        let excess = clocks.len().saturating_sub(MOST_CLOCKS);
        clocks.drain(..excess);
        clock
    }

    /// Hands the items of `request` to their sources. It decodes any JPEG, so it may take a while.
    pub fn push(&self, request: PushRequest) -> Result<Vec<Receipt>, Status> {
        let clock = sender_clock(request.clock)?;
        let arrival = std::time::Instant::now();
        if request.sender.len() > LONGEST_SENDER {
            return Err(Status::invalid_argument(format!(
                "`sender` is over the limit of {LONGEST_SENDER} bytes"
            )));
        }
        let check = |(number, proto::PushItem { source, item }): (usize, proto::PushItem)| {
            let checked = Item::checked(item)
                .and_then(|(time, item)| Ok((self.entrance(&source, item.kind())?, time, item)));
            checked.map_err(|fault| Status::invalid_argument(format!("item {}: {fault}", number + 1)))
        };
        let items: Vec<_> = request.items.into_iter().enumerate().map(check).collect::<Result<_, _>>()?;
        let device = (clock == Some(SenderClock::Own)).then(|| self.clock_of(&request.sender));
        // Events and records may be about any time, so they tell of the clock only if nothing else can.
        let has_samples = |entrance: &Entrance| !matches!(entrance.kind, Kind::Events | Kind::Records);
        let has_only_events = !self.entrances.values().any(has_samples);
        let mut batches = BTreeMap::new();
        for ((name, entrance), time, item) in items {
            if let Some(device) =
                device.as_ref().filter(|it| has_samples(entrance) || has_only_events || !it.is_known())
            {
                device.see(time + item.length(), arrival);
            }
            let batch = batches.entry(name).or_insert_with(|| {
                let empty = Batch::new(clock.unwrap_or(SenderClock::Recording), Vec::new());
                Batch { at: arrival, device: device.clone(), ..empty }
            });
            entrance.admit(clock.map(|_| time), item, batch);
        }
        let send = |(name, mut batch): (&String, Batch<Reading>)| {
            let (sender, receipt) = oneshot::channel();
            batch.counts.receipt = Some(sender);
            self.entrances[name].send(batch).map(|()| (name.clone(), receipt))
        };
        let receipts = batches.into_iter().map(send).collect();
        if request.end {
            for entrance in self.entrances.values() {
                lock(&entrance.sender).take();
            }
        }
        receipts
    }
}
