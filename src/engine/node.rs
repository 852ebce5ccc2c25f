//! The loop that drives one source or operator.

use std::sync::Arc;
use std::time::Instant;

use super::edges::{Edges, Next};
use super::summary::Counts;
use super::{Behaviour, Flow, Operator, Output, Pace, Source, Stop, Stream};
use crate::data::{Message, Time};
use crate::error::Result;

pub struct Node {
    index: usize,
    edges: Arc<Edges>,
    stop: Stop,
    out: Output,
    counts: Counts,
    succeeded: bool,
}

impl Node {
    pub fn new(index: usize, edges: Arc<Edges>, stop: Stop) -> Self {
        Self { index, edges, stop, out: Output::default(), counts: Counts::default(), succeeded: false }
    }

    pub async fn run(mut self, behaviour: Behaviour, pace: Pace) -> (Counts, Result<()>) {
        let result = match behaviour {
            Behaviour::Source(source) => self.run_source(source, pace).await,
            Behaviour::Operator(operator) => self.run_operator(operator).await,
        };
        self.succeeded = result.is_ok();
        self.counts.dropped = std::mem::take(&mut self.out.dropped);
        (std::mem::take(&mut self.counts), result)
    }

    async fn run_source(&mut self, mut source: Box<dyn Source>, pace: Pace) -> Result<()> {
        loop {
            let flow = self.timed(|out| source.next(out));
            let idle = self.out.messages.is_empty();
            for (port, message) in std::mem::take(&mut self.out.messages) {
                if let Some(due) = pace.due(message.time()) {
                    // Said before sleeping, so that a pause in this stream holds up no join.
                    self.edges.advance(self.index, message.time());
                    tokio::select! {
                        () = tokio::time::sleep(due) => {}
                        () = self.stop.requested() => {}
                    }
                }
                if !self.stop.admits(&message) {
                    return Ok(());
                }
                self.send(port, &message).await?;
            }
            if flow? == Flow::Ended || (idle && self.stop.is_requested()) {
                return Ok(());
            }
            self.edges.advance(self.index, self.out.bound);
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
            if bound > known {
                known = bound;
                self.step(|out| operator.advance(bound, out)).await?;
            }
            if let Some((input, message)) = message {
                self.counts.received += 1;
                self.step(|out| operator.message(input, message, out)).await?;
            }
            // An operator that always finds work must still let the others on its thread run.
            tokio::task::consume_budget().await;
        }
    }

    /// Calls the operator once and passes on what it made, even if it then failed.
    async fn step(&mut self, call: impl FnOnce(&mut Output) -> Result<()>) -> Result<()> {
        let promised = self.out.bound;
        let result = self.timed(call);
        let mut messages = std::mem::take(&mut self.out.messages);
        for (port, message) in messages.drain(..) {
            self.send(port, &message).await?;
        }
        self.out.messages = messages;
        if self.out.bound > promised {
            self.edges.advance(self.index, self.out.bound);
        }
        result
    }

    fn timed<T>(&mut self, call: impl FnOnce(&mut Output) -> T) -> T {
        let start = Instant::now();
        let result = call(&mut self.out);
        self.counts.busy += start.elapsed();
        result
    }

    async fn send(&mut self, port: usize, message: &Message) -> Result<()> {
        self.edges.send(Stream { node: self.index, port }, message).await?;
        self.counts.sent += 1;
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
