//! The bounded queues between nodes, and the way out of deadlocks among them.
//!
//! A node waits on one edge at a time, so "who waits for whom" is a chain. A node that is about to
//! wait follows it; if it leads back to that node, nobody on it can move. This needs no timer, but
//! it needs one consistent view, which is why all edges share a lock.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard};
use std::task::{Poll, Waker};

use super::task::{Outlet, TOO_SLOW, Task};
use crate::data::{Message, Time};
use crate::error::{Error, Result};
use crate::notices::{Notices, Reporter};

#[derive(Clone, Copy)]
pub struct Capacity {
    /// An edge is full when it holds this many messages...
    pub messages: usize,
    /// ...or this many bytes.
    pub bytes: usize,
    /// How far a full edge may grow to end a deadlock.
    pub growth_bytes: usize,
}

impl Capacity {
    pub const USUAL: Self = Self { messages: 512, bytes: 16 << 20, growth_bytes: 2 << 30 };
    /// A live source cannot wait, so its edges have room for the time that a join waits.
    pub const LIVE: Self = Self { messages: 200_000, bytes: 256 << 20, ..Self::USUAL };
}

pub struct Traffic {
    pub names: [String; 2],
    pub passed: u64,
    pub queued: u64,
    pub dropped: u64,
}

struct Ends {
    from: Outlet,
    to: usize,
    input: usize,
    /// The names of the writer and the reader.
    names: [String; 2],
    /// Set if the edge keeps only the newest message. It reports the messages that are dropped.
    shedding: Option<Reporter>,
    /// It carries notices, or what is made of them. They are read as they come, and hold up no join.
    is_unordered: bool,
    takes_ongoing: bool,
}

struct Queue {
    messages: VecDeque<(Message, usize)>,
    bytes: usize,
    max_messages: usize,
    max_bytes: usize,
    /// Nothing earlier will be added.
    bound: Time,
    /// Set when the reader has gone, after which messages are only counted.
    discarded: Option<u64>,
    /// The start of the last ongoing event that the reader has taken. It must get the rest of that event.
    begun: Option<Time>,
    shed: u64,
    passed: u64,
}

impl Queue {
    fn is_full(&self) -> bool {
        self.messages.len() >= self.max_messages || self.bytes >= self.max_bytes
    }

    /// The earliest time that the reader may still get.
    fn next_time(&self) -> Time {
        self.messages.front().map_or(self.bound, |(message, _)| message.time())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Wait {
    ToRead(usize),
    ToWrite(usize),
}

struct State {
    queues: Vec<Queue>,
    /// What each node is waiting for. Code that changes an edge clears the waits that the change ends.
    waits: Vec<Option<Wait>>,
    /// For each waiting node, whether only that edge can unblock it. If not, it cannot be part of a deadlock.
    is_stuck: Vec<bool>,
    /// For each node, what ends its wait.
    wakers: Vec<Waker>,
    /// For each node, the error that ends its wait when a deadlock cannot be resolved.
    stalls: Vec<Option<Error>>,
}

pub enum Next {
    Message(usize, Message),
    Unordered(usize, Message),
    Bound(Time),
    End,
}

pub struct Edges {
    ends: Vec<Ends>,
    /// For each node, its edges in the order of its ports.
    inputs: Vec<Vec<usize>>,
    unordered_inputs: Vec<Vec<usize>>,
    outputs: Vec<Vec<usize>>,
    /// For each node, whether it goes on until its unordered inputs have ended too.
    waits_for_notices: Vec<bool>,
    growth_bytes: usize,
    state: Mutex<State>,
}

impl Edges {
    pub fn new(tasks: &[Task], waits_for_notices: &[bool], capacity: Capacity, notices: &Notices) -> Self {
        let nodes = tasks.len();
        let mut ends = Vec::new();
        let mut inputs = vec![Vec::new(); nodes];
        let mut unordered_inputs = vec![Vec::new(); nodes];
        let mut outputs = vec![Vec::new(); nodes];
        for (to, task) in tasks.iter().enumerate() {
            for (input, from) in task.inputs.iter().enumerate() {
                let Some(from) = *from else { continue };
                let names = [tasks[from.node].name.clone(), task.name.clone()];
                let is_unordered = waits_for_notices[from.node];
                let shedding = (task.sheds && !is_unordered).then(|| notices.reporter(Some(&task.name)));
                outputs[from.node].push(ends.len());
                let list = if is_unordered { &mut unordered_inputs } else { &mut inputs };
                list[to].push(ends.len());
                ends.push(Ends {
                    from,
                    to,
                    input,
                    names,
                    shedding,
                    is_unordered,
                    takes_ongoing: task.takes_ongoing,
                });
            }
        }
        let queue = |ends: &Ends| Queue {
            messages: VecDeque::new(),
            bytes: 0,
            max_messages: if ends.is_unordered { usize::MAX } else { capacity.messages },
            max_bytes: if ends.is_unordered { usize::MAX } else { capacity.bytes },
            bound: Time::MIN,
            discarded: None,
            begun: None,
            shed: 0,
            passed: 0,
        };
        let state = Mutex::new(State {
            queues: ends.iter().map(queue).collect(),
            waits: vec![None; nodes],
            is_stuck: vec![false; nodes],
            wakers: vec![Waker::noop().clone(); nodes],
            stalls: vec![None; nodes],
        });
        let waits_for_notices = waits_for_notices.to_vec();
        let growth_bytes = capacity.growth_bytes;
        Self { ends, inputs, unordered_inputs, outputs, waits_for_notices, growth_bytes, state }
    }

    fn take(&self, state: &mut State, edge: usize) -> Option<(usize, Message)> {
        let queue = &mut state.queues[edge];
        let (message, bytes) = queue.messages.pop_front()?;
        queue.bytes -= bytes;
        if self.ends[edge].takes_ongoing && message.is_ongoing() {
            queue.begun = Some(message.time());
        } else {
            queue.passed += 1;
        }
        if !queue.is_full() {
            self.wake(state, Wait::ToWrite(edge));
        }
        Some((self.ends[edge].input, message))
    }

    /// The next thing that `node` should see, given that it has heard of the bound `known`. `is_idle` says
    /// that it has nothing else to do meanwhile.
    ///
    /// Only the input with the lowest time is ever read, so the order of messages does not depend on
    /// the order of their arrival, and an input that runs ahead is held back.
    pub async fn receive(&self, node: usize, known: Time, is_idle: bool) -> Result<Next> {
        poll_fn(|task| {
            let mut state = self.lock();
            if let Some(stall) = state.stalls[node].take() {
                return Poll::Ready(Err(stall));
            }
            let unordered = &self.unordered_inputs[node];
            if let Some((input, message)) = unordered.iter().find_map(|&edge| self.take(&mut state, edge)) {
                return Poll::Ready(Ok(Next::Unordered(input, message)));
            }
            let is_open = |state: &State, edge: usize| state.queues[edge].next_time() < Time::MAX;
            let lowest = self.inputs[node].iter().min_by_key(|&&edge| state.queues[edge].next_time());
            let awaited = lowest.filter(|&&edge| is_open(&state, edge)).or_else(|| {
                unordered.iter().find(|&&edge| self.waits_for_notices[node] && is_open(&state, edge))
            });
            let Some(&edge) = awaited else { return Poll::Ready(Ok(Next::End)) };
            if let Some((input, message)) = self.take(&mut state, edge) {
                return Poll::Ready(Ok(Next::Message(input, message)));
            } else if state.queues[edge].bound > known {
                return Poll::Ready(Ok(Next::Bound(state.queues[edge].bound)));
            }
            self.wait(&mut state, node, Wait::ToRead(edge), is_idle, task.waker());
            Poll::Pending
        })
        .await
    }

    /// Puts `message` on every edge of `stream`, waiting for room.
    pub async fn send(&self, stream: Outlet, message: Message) -> Result<()> {
        let is_ongoing = message.is_ongoing();
        let takes_it = |ends: &Ends| ends.from == stream && (ends.takes_ongoing || !is_ongoing);
        let edges = || self.outputs[stream.node].iter().filter(|&&edge| takes_it(&self.ends[edge]));
        let time = message.time();
        let bytes = message.bytes();
        for (&edge, message) in edges().zip(std::iter::repeat_n(message, edges().count())) {
            if let Some(reporter) = &self.ends[edge].shedding {
                self.shed(edge, time, reporter);
            }
            let mut entry = Some((message, bytes));
            poll_fn(|task| self.put(edge, time, &mut entry, task.waker())).await?;
        }
        Ok(())
    }

    fn put(
        &self,
        edge: usize,
        time: Time,
        entry: &mut Option<(Message, usize)>,
        waker: &Waker,
    ) -> Poll<Result<()>> {
        let mut state = self.lock();
        let node = self.ends[edge].from.node;
        if let Some(stall) = state.stalls[node].take() {
            return Poll::Ready(Err(stall));
        }
        let queue = &mut state.queues[edge];
        if time < queue.bound {
            return Poll::Ready(Err(Error::failed(format!(
                "it went back in time, from {} to {time}",
                queue.bound
            ))));
        } else if let Some(count) = &mut queue.discarded {
            *count += 1;
        } else if queue.is_full() {
            self.wait(&mut state, node, Wait::ToWrite(edge), true, waker);
            return Poll::Pending;
        } else if let Some((message, bytes)) = entry.take() {
            queue.messages.push_back((message, bytes));
            queue.bytes += bytes;
            if !self.ends[edge].is_unordered {
                queue.bound = time;
            }
            self.wake(&mut state, Wait::ToRead(edge));
        }
        Poll::Ready(Ok(()))
    }

    /// Drops what is still waiting on `edge` when a message of the time `newest` comes. The messages about one
    /// ongoing event go or stay together.
    fn shed(&self, edge: usize, newest: Time, reporter: &Reporter) {
        let mut state = self.lock();
        let queue = &mut state.queues[edge];
        let begun = queue.begun;
        let is_stale = |(message, _): &mut (Message, usize)| {
            Some(message.time()) != begun && !(message.time() == newest && message.is_ongoing())
        };
        let mut dropped = Vec::new();
        while let Some((message, bytes)) = queue.messages.pop_back_if(is_stale) {
            queue.bytes -= bytes;
            dropped.extend((!message.is_ongoing()).then(|| message.time()));
        }
        queue.shed += dropped.len() as u64;
        drop(state);
        dropped.into_iter().for_each(|time| reporter.dropped(time, 1, TOO_SLOW, self.ends[edge].input));
    }

    /// Tells the readers of each port of `node` that nothing earlier than its bound will follow.
    pub fn advance(&self, node: usize, bound_of: impl Fn(usize) -> Time) {
        let mut state = self.lock();
        for &edge in &self.outputs[node] {
            let bound = bound_of(self.ends[edge].from.port);
            if bound > state.queues[edge].bound && (bound == Time::MAX || !self.ends[edge].is_unordered) {
                state.queues[edge].bound = bound;
                self.wake(&mut state, Wait::ToRead(edge));
            }
        }
    }

    /// Takes `node` out of the graph, so that no other waits for it.
    pub fn leave(&self, node: usize) {
        self.advance(node, |_| Time::MAX);
        let mut state = self.lock();
        for &edge in self.inputs[node].iter().chain(&self.unordered_inputs[node]) {
            let queue = &mut state.queues[edge];
            queue.discarded = Some(queue.messages.drain(..).count() as u64);
            self.wake(&mut state, Wait::ToWrite(edge));
        }
    }

    /// How many messages were sent to `node` but never read, for each reason.
    pub fn unread_by(&self, node: usize) -> [(&'static str, u64); 2] {
        let state = self.lock();
        let queues = || self.inputs[node].iter().map(|&edge| &state.queues[edge]);
        let discarded = queues().filter_map(|queue| queue.discarded).sum();
        [
            ("messages that came after it had failed", discarded),
            (TOO_SLOW.what, queues().map(|queue| queue.shed).sum()),
        ]
    }

    pub fn traffic(&self) -> Vec<Traffic> {
        let traffic = |(ends, queue): (&Ends, &Queue)| Traffic {
            names: ends.names.clone(),
            passed: queue.passed,
            queued: queue.messages.len() as u64,
            dropped: queue.shed + queue.discarded.unwrap_or(0),
        };
        self.ends.iter().zip(&self.lock().queues).map(traffic).collect()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        crate::locks::lock(&self.state)
    }

    /// The node that would be in `wait`, and the node it would be waiting for.
    fn parties(&self, wait: Wait) -> (usize, usize) {
        match wait {
            Wait::ToRead(edge) => (self.ends[edge].to, self.ends[edge].from.node),
            Wait::ToWrite(edge) => (self.ends[edge].from.node, self.ends[edge].to),
        }
    }

    fn wake(&self, state: &mut State, wait: Wait) {
        let (node, _) = self.parties(wait);
        let ends_it = match (wait, state.waits[node]) {
            (Wait::ToRead(edge), Some(Wait::ToRead(_))) if self.ends[edge].is_unordered => true,
            (_, current) => current == Some(wait),
        };
        if ends_it {
            state.waits[node] = None;
            state.wakers[node].wake_by_ref();
        }
    }

    /// Records that `node` waits. If that closes a ring of waits, the smallest full edge in it grows.
    fn wait(&self, state: &mut State, node: usize, wait: Wait, is_stuck: bool, waker: &Waker) {
        state.wakers[node].clone_from(waker);
        state.waits[node] = Some(wait);
        state.is_stuck[node] = is_stuck;
        if !is_stuck {
            return;
        }
        let mut smallest: Option<usize> = None;
        let mut link = wait;
        // Every ring is broken as it forms, so this chain ends or comes back to `node`.
        loop {
            if let Wait::ToWrite(edge) = link
                && smallest.is_none_or(|other| state.queues[edge].bytes < state.queues[other].bytes)
            {
                smallest = Some(edge);
            }
            match self.parties(link) {
                (_, next) if next == node => break,
                (_, next) => match state.waits[next].filter(|_| state.is_stuck[next]) {
                    Some(further) => link = further,
                    None => return,
                },
            }
        }
        let edge = smallest.expect("the graph has no cycle, so a ring of waits has a writer in it");
        let queue = &mut state.queues[edge];
        if queue.bytes < self.growth_bytes {
            queue.max_messages = queue.max_messages.max(queue.messages.len() + 1);
            queue.max_bytes = queue.max_bytes.max(queue.bytes + 1);
        } else {
            state.stalls[self.ends[edge].from.node] = Some(Error::failed(format!(
                "the edge `{}` is stalled with {} MiB waiting, because its reader needs another input \
                 first; shorten what that other branch holds back",
                self.ends[edge].names.join("` → `"),
                queue.bytes >> 20,
            )));
        }
        self.wake(state, Wait::ToWrite(edge));
    }
}
