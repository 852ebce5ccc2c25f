//! One stream of a run, as its subscribers see it. A subscriber is no more than a position in it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use prost::Message;
use scanpath_engine::data::{Attention, Kind, Time};
use scanpath_engine::graph::Stream;
use tokio::sync::watch;
use tonic::Status;

use super::stills::{MOST_RECENT, Stills};
use crate::operator::definition::Graph;
use crate::server::privacy::check_may_be_shown;
use crate::server::proto::{self, End, SubscribeResponse};

const MOST_BYTES: usize = 4 << 20;

pub struct Entry {
    pub message: SubscribeResponse,
    pub map: Option<Attention>,
}

#[derive(Default)]
pub struct Tail {
    recent: VecDeque<(Arc<Entry>, usize)>,
    bytes: usize,
    pub last_seq: u64,
    pub bound: Option<Time>,
    pub end: Option<End>,
}

impl Tail {
    /// The `seq` of the last message that is no longer here.
    pub fn forgotten(&self) -> u64 {
        self.last_seq - self.recent.len() as u64
    }

    pub fn after(&self, seq: u64) -> Option<Arc<Entry>> {
        let index = usize::try_from(seq.checked_sub(self.forgotten())?).ok()?;
        self.recent.get(index).map(|(entry, _)| entry.clone())
    }
}

pub struct Feed {
    pub name: String,
    pub kind: String,
    pub is_stored: bool,
    tail: watch::Sender<Tail>,
    /// The stream's bound. It is outside `tail` since it moves with every frame, too often to wake
    /// subscribers for.
    bound: AtomicI64,
    pub stills: Stills,
    /// Why its pixels are not sent, if they are not.
    pub withheld: Option<Status>,
    /// In a live run: how long after its end the latest message came, in seconds.
    pub delay: Mutex<Option<f64>>,
}

impl Feed {
    pub fn new(name: String, kind: Kind) -> Self {
        let stored =
            matches!(kind, Kind::Captions | Kind::Events | Kind::Words | Kind::Records | Kind::Notices);
        Self::of(proto::Stream { name, kind: kind.to_string(), stored, last_seq: 0 })
    }

    pub fn for_stream(graph: &Graph, stream: &Stream) -> Self {
        Self {
            withheld: check_may_be_shown(graph, stream).err(),
            ..Self::new(stream.name.clone(), stream.kind)
        }
    }

    /// A stream whose messages so far are not in memory.
    pub fn of(proto::Stream { name, kind, stored, last_seq }: proto::Stream) -> Self {
        let tail = watch::Sender::new(Tail { last_seq, ..Tail::default() });
        Self {
            name,
            kind,
            is_stored: stored,
            tail,
            bound: Time::MIN.nanos().into(),
            stills: Stills::default(),
            withheld: None,
            delay: Mutex::new(None),
        }
    }

    pub fn describe(&self) -> proto::Stream {
        proto::Stream {
            name: self.name.clone(),
            kind: self.kind.clone(),
            stored: self.is_stored,
            last_seq: self.last_seq(),
        }
    }

    pub fn holds(&self, kind: Kind) -> bool {
        self.kind == kind.to_string()
    }

    pub fn last_seq(&self) -> u64 {
        self.tail.borrow().last_seq
    }

    pub fn watch(&self) -> watch::Receiver<Tail> {
        self.tail.subscribe()
    }

    pub fn push(&self, entry: Entry) {
        let bytes = entry.message.encoded_len();
        self.tail.send_modify(|tail| {
            tail.last_seq = entry.message.seq;
            tail.bytes += bytes;
            tail.recent.push_back((Arc::new(entry), bytes));
            while tail.recent.len() > MOST_RECENT || (tail.bytes > MOST_BYTES && tail.recent.len() > 1) {
                tail.bytes -= tail.recent.pop_front().map_or(0, |(_, bytes)| bytes);
            }
        });
    }

    /// Sets the bound. Subscribers hear of it at the next [`Self::announce`].
    pub fn advance(&self, bound: Time) {
        self.bound.store(bound.nanos(), Ordering::Release);
    }

    pub fn bound(&self) -> Option<Time> {
        Some(Time::from_nanos(self.bound.load(Ordering::Acquire))).filter(|&bound| bound > Time::MIN)
    }

    pub fn announce(&self) {
        let bound = self.bound();
        self.tail.send_if_modified(|tail| std::mem::replace(&mut tail.bound, bound) != bound);
    }

    pub fn end(&self, run: &proto::Run) {
        self.announce();
        self.tail.send_modify(|tail| {
            tail.end = Some(End { outcome: run.outcome, error: run.error.clone(), last_seq: tail.last_seq })
        });
    }
}
