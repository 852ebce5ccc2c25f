//! The loop that drives one source or operator.

use std::sync::Arc;
use std::time::Instant;

use super::edges::{Edges, Next};
use super::monitor::Tally;
use super::operator::PORTS;
use super::{Behaviour, Flow, Operator, Options, Output, Source, Stop, Stream};
use crate::data::{Message, Time};
use crate::error::Result;
use crate::sync::lock;

pub struct Node {
    index: usize,
    name: String,
    options: Options,
    /// The latest time that it has read or sent.
    reached: Time,
    edges: Arc<Edges>,
    stop: Stop,
    out: Output,
    /// The bounds that its edges have been told, or can see from its messages.
    told: [Time; PORTS],
    tally: Arc<Tally>,
    succeeded: bool,
}

impl Node {
    pub fn new(
        index: usize,
        name: String,
        tally: Arc<Tally>,
        edges: Arc<Edges>,
        stop: Stop,
        options: Options,
    ) -> Self {
        Self {
            index,
            name,
            options,
            reached: Time::ZERO,
            edges,
            stop,
            out: Output::default(),
            told: [Time::MIN; PORTS],
            tally,
            succeeded: false,
        }
    }

    pub async fn run(mut self, behaviour: Behaviour) -> Result<()> {
        let result = match behaviour {
            Behaviour::Source(source) => self.run_source(source).await,
            Behaviour::Operator(operator) => self.run_operator(operator).await,
        };
        self.succeeded = result.is_ok();
        result
    }

    async fn run_source(&mut self, mut source: Box<dyn Source>) -> Result<()> {
        loop {
            let flow = self.timed(|out| source.next(out));
            // A source that follows the run's clock could not catch up with the video in a pause.
            if self.stop.is_requested() && self.options.pace.is_paused() {
                self.options.pace.set_paused(false);
            }
            let idle = self.out.messages.is_empty();
            for (port, message) in std::mem::take(&mut self.out.messages) {
                if message.time() >= self.options.span.end {
                    return Ok(());
                }
                let Some(message) = message.within(&self.options.span) else { continue };
                if self.options.pace.due(message.time()).is_some() {
                    // Said before sleeping, so that a pause in this stream holds up no join.
                    self.edges.advance(self.index, [message.time(); PORTS]);
                    tokio::select! {
                        () = self.options.pace.reach(message.time()) => {}
                        () = self.stop.requested() => {}
                    }
                }
                if !self.stop.admits(&message) {
                    return Ok(());
                }
                self.send(port, message).await?;
            }
            if flow? == Flow::Ended
                || self.out.bounds[0] >= self.options.span.end
                || (idle && self.stop.has_passed(self.out.bounds[0]))
            {
                return Ok(());
            }
            self.edges.advance(self.index, self.out.bounds);
        }
    }

    async fn run_operator(&mut self, mut operator: Box<dyn Operator>) -> Result<()> {
        let mut known = Time::MIN;
        loop {
            let next = self.edges.receive(self.index, known).await?;
            let (bound, message) = match next {
                Next::Message(input, message) => (message.time(), Some((input, message))),
                Next::Bound(bound) => (bound, None),
                Next::End => return self.step(|out| operator.finish(out)).await,
            };
            let mut news = (bound > known).then_some(bound);
            (known, self.reached) = news.map_or((known, self.reached), |bound| (bound, bound));
            // Readers must not wait for a bound while a slow operator works. For a quick one, one step costs less than two.
            if let Some(bound) = news.take_if(|_| operator.blocks()) {
                self.step(|out| operator.advance(bound, out)).await?;
            }
            if news.is_some() || message.is_some() {
                self.tally.received.add(message.is_some().into());
                self.step(|out| {
                    news.map_or(Ok(()), |bound| operator.advance(bound, out))?;
                    message.map_or(Ok(()), |(input, message)| operator.message(input, message, out))
                })
                .await?;
            }
            // An operator that always finds work must still let the others on its thread run.
            tokio::task::consume_budget().await;
        }
    }

    /// Calls the operator once and passes on what it made, even if it then failed.
    async fn step(&mut self, call: impl FnOnce(&mut Output) -> Result<()>) -> Result<()> {
        let result = self.timed(call);
        let mut messages = std::mem::take(&mut self.out.messages);
        for (port, message) in messages.drain(..) {
            self.send(port, message).await?;
        }
        self.out.messages = messages;
        if self.out.bounds.iter().zip(&self.told).any(|(bound, told)| bound > told) {
            self.told = self.out.bounds;
            self.edges.advance(self.index, self.out.bounds);
        }
        result
    }

    fn timed<T>(&mut self, call: impl FnOnce(&mut Output) -> T) -> T {
        let start = Instant::now();
        let result = call(&mut self.out);
        self.tally.busy_nanos.add(start.elapsed().as_nanos() as u64);
        while let Some((what, count)) = self.out.dropped.pop_first() {
            *lock(&self.tally.dropped).entry(what).or_default() += count;
            self.options.witness.as_ref().inspect(|witness| witness(&self.name, self.reached, count, what));
        }
        result
    }

    async fn send(&mut self, port: usize, message: Message) -> Result<()> {
        let time = message.time();
        self.edges.send(Stream { node: self.index, port }, message).await?;
        self.tally.sent.add(1);
        self.told[port] = self.told[port].max(time);
        self.reached = self.reached.max(time);
        Ok(())
    }
}

/// In `drop`, so that a panic too stops the run instead of hanging it.
impl Drop for Node {
    fn drop(&mut self) {
        if !self.succeeded {
            self.stop.request();
        }
        self.edges.leave(self.index);
    }
}
