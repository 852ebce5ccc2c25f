//! What an operator implements: a state machine with no channels, threads or shutdown logic.

use std::collections::BTreeMap;

use crate::data::{Message, Time};
use crate::error::Result;

/// Makes messages from something outside the graph.
pub trait Source: Send {
    /// Emits what comes next, in time order. It may block, but for well under a second.
    fn next(&mut self, out: &mut Output) -> Result<Flow>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    More,
    Ended,
}

/// Turns messages into messages.
pub trait Operator: Send {
    /// Takes one message. Those of all inputs arrive as one sequence, ordered by time, then by input.
    fn message(&mut self, input: usize, message: Message, out: &mut Output) -> Result<()>;

    /// Learns that no input will bring anything earlier than `bound`, and says so of its own output.
    ///
    /// How often this is called depends on scheduling, so it may change when a message is emitted
    /// but never what is in it. An operator that holds messages back must override it.
    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        out.advance(bound);
        Ok(())
    }

    /// Called once, when every input has ended.
    fn finish(&mut self, _out: &mut Output) -> Result<()> {
        Ok(())
    }

    /// Whether it computes or waits for long, and so needs a thread of its own.
    fn blocks(&self) -> bool {
        false
    }
}

pub enum Behaviour {
    Source(Box<dyn Source>),
    Operator(Box<dyn Operator>),
}

impl Behaviour {
    pub fn source(source: impl Source + 'static) -> Self {
        Self::Source(Box::new(source))
    }

    pub fn operator(operator: impl Operator + 'static) -> Self {
        Self::Operator(Box::new(operator))
    }

    pub(super) fn blocks(&self) -> bool {
        match self {
            Self::Source(_) => true,
            Self::Operator(operator) => operator.blocks(),
        }
    }
}

/// The most outputs that a node has.
pub(super) const PORTS: usize = 2;

/// Collects what one step of a node produces.
pub struct Output {
    /// Each with the output port it leaves by.
    pub(super) messages: Vec<(usize, Message)>,
    pub(super) bounds: [Time; PORTS],
    pub(super) dropped: BTreeMap<&'static str, u64>,
}

impl Default for Output {
    fn default() -> Self {
        Self { messages: Vec::new(), bounds: [Time::MIN; PORTS], dropped: BTreeMap::new() }
    }
}

impl Output {
    /// Emits on the main output.
    pub fn emit(&mut self, message: impl Into<Message>) {
        self.emit_on(0, message);
    }

    pub fn emit_on(&mut self, port: usize, message: impl Into<Message>) {
        self.messages.push((port, message.into()));
    }

    /// Promises that nothing earlier than `bound` will be emitted on the main output after this step.
    pub fn advance(&mut self, bound: Time) {
        self.advance_on(0, bound);
    }

    pub fn advance_on(&mut self, port: usize, bound: Time) {
        self.bounds[port] = self.bounds[port].max(bound);
    }

    /// Counts what is left out. `what` follows the number in the summary: "gaze samples after the last frame".
    pub fn count_dropped(&mut self, count: usize, what: &'static str) {
        if count > 0 {
            *self.dropped.entry(what).or_default() += count as u64;
        }
    }
}

#[cfg(test)]
impl Output {
    /// Runs `operator` over a list of messages, each with its input, ordered as the engine would.
    pub fn of(mut operator: impl Operator, mut inputs: Vec<(usize, Message)>) -> Self {
        inputs.sort_by_key(|(input, message)| (message.time(), *input));
        let mut out = Self::default();
        for (input, message) in inputs {
            let (promised, before) = (out.bounds, out.messages.len());
            operator.advance(message.time(), &mut out).unwrap();
            operator.message(input, message, &mut out).unwrap();
            assert!(out.messages[before..].iter().all(|(port, message)| message.time() >= promised[*port]));
        }
        operator.finish(&mut out).unwrap();
        out
    }

    pub fn emitted(&self) -> impl Iterator<Item = &Message> {
        self.emitted_on(0)
    }

    pub fn emitted_on(&self, port: usize) -> impl Iterator<Item = &Message> {
        self.messages.iter().filter(move |(by, _)| *by == port).map(|(_, message)| message)
    }

    pub fn dropped(&self) -> u64 {
        self.dropped.values().sum()
    }
}
