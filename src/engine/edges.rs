//! The bounded queues between nodes, and the way out of deadlocks among them.
//!
//! A node waits on one edge at a time, so "who waits for whom" is a chain. A node that is about to
//! wait follows it; if it leads back to that node, nobody on it can move. This needs no timer, but
//! it needs one consistent view, which is why all edges share a lock.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard};
use std::task::{Poll, Waker};

use super::monitor::Traffic;
use super::operator::PORTS;
use super::{Options, SHED, Stream, Witness};
use crate::data::{Message, Time};
use crate::error::{Error, Result};

pub struct Ends {
    pub from: Stream,
    pub to: usize,
    pub input: usize,
    /// Of the writer and the reader.
    pub names: [String; 2],
    pub sheds: bool,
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
    /// For each node. Whoever changes an edge clears the waits that this ends.
    waits: Vec<Option<Wait>>,
    /// For each node, what ends its wait.
    wakers: Vec<Waker>,
    /// For each node, why it must give up its wait.
    stalls: Vec<Option<Error>>,
}

pub enum Next {
    Message(usize, Message),
    Bound(Time),
    End,
}

pub struct Edges {
    ends: Vec<Ends>,
    /// For each node, its edges in the order of its ports.
    inputs: Vec<Vec<usize>>,
    outputs: Vec<Vec<usize>>,
    growth_bytes: usize,
    witness: Option<Witness>,
    state: Mutex<State>,
}

impl Edges {
    pub fn new(ends: Vec<Ends>, nodes: usize, options: &Options) -> Self {
        let (mut inputs, mut outputs) = (vec![Vec::new(); nodes], vec![Vec::new(); nodes]);
        for (edge, Ends { from, to, .. }) in ends.iter().enumerate() {
            outputs[from.node].push(edge);
            inputs[*to].push(edge);
        }
        let queue = |_| Queue {
            messages: VecDeque::new(),
            bytes: 0,
            max_messages: options.queue_messages,
            max_bytes: options.queue_bytes,
            bound: Time::MIN,
            discarded: None,
            shed: 0,
            passed: 0,
        };
        let queues = ends.iter().map(queue).collect();
        let wakers = vec![Waker::noop().clone(); nodes];
        let state = Mutex::new(State { queues, waits: vec![None; nodes], wakers, stalls: vec![None; nodes] });
        Self {
            ends,
            inputs,
            outputs,
            growth_bytes: options.growth_bytes,
            witness: options.witness.clone(),
            state,
        }
    }

    /// The next thing that `node` should see, given that it has heard of the bound `known`.
    ///
    /// Only the input with the lowest time is ever read, so the order of messages does not depend on
    /// the order of their arrival, and an input that runs ahead is held back.
    pub async fn receive(&self, node: usize, known: Time) -> Result<Next> {
        poll_fn(|task| {
            let mut state = self.lock();
            state.stalls[node].take().map_or(Ok(()), Err)?;
            let lowest = self.inputs[node].iter().min_by_key(|&&edge| state.queues[edge].next_time());
            let Some(&edge) = lowest else { return Poll::Ready(Ok(Next::End)) };
            let queue = &mut state.queues[edge];
            if let Some((message, bytes)) = queue.messages.pop_front() {
                queue.bytes -= bytes;
                queue.passed += 1;
                if !queue.is_full() {
                    self.wake(&mut state, Wait::ToWrite(edge));
                }
                return Poll::Ready(Ok(Next::Message(self.ends[edge].input, message)));
            }
            match queue.bound {
                Time::MAX => Poll::Ready(Ok(Next::End)),
                bound if bound > known => Poll::Ready(Ok(Next::Bound(bound))),
                _ => {
                    self.wait(&mut state, node, Wait::ToRead(edge), task.waker());
                    Poll::Pending
                }
            }
        })
        .await
    }

    /// Puts `message` on every edge of `stream`, waiting for room.
    pub async fn send(&self, stream: Stream, message: Message) -> Result<()> {
        let edges = || self.outputs[stream.node].iter().filter(|&&edge| self.ends[edge].from == stream);
        let (time, bytes) = (message.time(), message.bytes());
        for (&edge, message) in edges().zip(std::iter::repeat_n(message, edges().count())) {
            if self.ends[edge].sheds {
                self.shed(edge);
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
        let (mut state, node) = (self.lock(), self.ends[edge].from.node);
        state.stalls[node].take().map_or(Ok(()), Err)?;
        let queue = &mut state.queues[edge];
        if time < queue.bound {
            return Poll::Ready(Err(Error::failed(format!(
                "it went back in time, from {} to {time}",
                queue.bound
            ))));
        } else if let Some(count) = &mut queue.discarded {
            *count += 1;
        } else if queue.is_full() {
            self.wait(&mut state, node, Wait::ToWrite(edge), waker);
            return Poll::Pending;
        } else if let Some((message, bytes)) = entry.take() {
            queue.messages.push_back((message, bytes));
            (queue.bytes, queue.bound) = (queue.bytes + bytes, time);
            self.wake(&mut state, Wait::ToRead(edge));
        }
        Poll::Ready(Ok(()))
    }

    /// Drops the message that is still waiting on `edge`, if there is one.
    fn shed(&self, edge: usize) {
        let mut state = self.lock();
        let queue = &mut state.queues[edge];
        let Some((message, bytes)) = queue.messages.pop_front() else { return };
        queue.bytes -= bytes;
        queue.shed += 1;
        drop(state);
        self.witness.as_ref().inspect(|witness| witness(&self.ends[edge].names[1], message.time(), 1, SHED));
    }

    /// Tells the readers of each port of `node` that nothing earlier than its bound will follow.
    pub fn advance(&self, node: usize, bounds: [Time; PORTS]) {
        let mut state = self.lock();
        for &edge in &self.outputs[node] {
            let bound = bounds[self.ends[edge].from.port];
            if bound > state.queues[edge].bound {
                state.queues[edge].bound = bound;
                self.wake(&mut state, Wait::ToRead(edge));
            }
        }
    }

    /// Takes `node` out of the graph, so that no other waits for it.
    pub fn leave(&self, node: usize) {
        self.advance(node, [Time::MAX; PORTS]);
        let mut state = self.lock();
        for &edge in &self.inputs[node] {
            let queue = &mut state.queues[edge];
            queue.discarded = Some(queue.messages.drain(..).count() as u64);
            self.wake(&mut state, Wait::ToWrite(edge));
        }
    }

    /// How many messages were sent to `node` that it never read, by what they were.
    pub fn unread_by(&self, node: usize) -> [(&'static str, u64); 2] {
        let state = self.lock();
        let queues = || self.inputs[node].iter().map(|&edge| &state.queues[edge]);
        let discarded = queues().filter_map(|queue| queue.discarded).sum();
        [
            ("messages that came after it had failed", discarded),
            (SHED, queues().map(|queue| queue.shed).sum()),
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
        crate::sync::lock(&self.state)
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
        if state.waits[node] == Some(wait) {
            state.waits[node] = None;
            state.wakers[node].wake_by_ref();
        }
    }

    /// Records that `node` waits. If that closes a ring of waits, the smallest full edge in it grows.
    fn wait(&self, state: &mut State, node: usize, wait: Wait, waker: &Waker) {
        state.wakers[node].clone_from(waker);
        state.waits[node] = Some(wait);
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
                (_, next) => match state.waits[next] {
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
                "the edge `{}` is stalled with {} MiB waiting, because its reader needs another input first; \
                 shorten what that other branch holds back",
                self.ends[edge].names.join("` → `"),
                queue.bytes >> 20,
            )));
        }
        self.wake(state, Wait::ToWrite(edge));
    }
}
