//! What a node does in a run. None of these forms holds a channel, a thread or any shutdown logic.

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use tokio_stream::Stream;

use super::Output;
use super::thread::{Reader, read_on_thread};
use crate::data::{Message, Time};
use crate::error::{Error, Result};

/// A state machine that turns messages into messages.
pub trait Processor: Send + 'static {
    /// What it reads: [`Message`] for several kinds, or what one variant holds, such as `Arc<Frame>`.
    type Input: TryFrom<Message>;

    /// Takes one message. Those of all inputs arrive as one sequence, ordered by time, then by input.
    fn message(&mut self, input: usize, message: Self::Input, out: &mut Output) -> Result<()>;

    /// Learns that no input will bring anything earlier than `bound`, and says so of its own outputs.
    ///
    /// How often this is called depends on scheduling, so it may change when a message is emitted
    /// but never what is in it. A processor that holds messages back must override it.
    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        out.advance(bound);
        Ok(())
    }

    /// Called before it waits for input: the moment to write out a buffer.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called once, when every input has ended.
    fn finish(&mut self, _out: &mut Output) -> Result<()> {
        Ok(())
    }
}

type Handler<T> = Box<dyn FnMut(T, &mut Output) -> Result<()> + Send>;

struct Each<T>(Handler<T>);

impl<T: TryFrom<Message> + 'static> Processor for Each<T> {
    type Input = T;

    fn message(&mut self, _: usize, message: T, out: &mut Output) -> Result<()> {
        (self.0)(message, out)
    }
}

/// A [`Processor`] of any type of input.
pub(super) trait AnyProcessor: Send {
    fn take_message(&mut self, input: usize, message: Message, out: &mut Output) -> Result<()>;
    fn take_bound(&mut self, bound: Time, out: &mut Output) -> Result<()>;
    fn take_pause(&mut self) -> Result<()>;
    fn take_end(&mut self, out: &mut Output) -> Result<()>;
}

fn typed<T: TryFrom<Message>>(message: Message) -> Result<T> {
    let kind = message.kind();
    message.try_into().map_err(|_| Error::failed(format!("it accepts {kind}, but its code cannot read them")))
}

impl<P: Processor> AnyProcessor for P {
    fn take_message(&mut self, input: usize, message: Message, out: &mut Output) -> Result<()> {
        self.message(input, typed(message)?, out)
    }

    fn take_bound(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        self.advance(bound, out)
    }

    fn take_pause(&mut self) -> Result<()> {
        self.flush()
    }

    fn take_end(&mut self, out: &mut Output) -> Result<()> {
        self.finish(out).and_then(|()| self.flush())
    }
}

/// A source, as what it emits in one step after another.
pub type Steps = BoxStream<'static, Result<Output>>;

pub(super) type StartRequest = Box<dyn FnMut(Message) -> BoxFuture<'static, Result<Output>> + Send>;

pub(super) enum Work {
    Source(Steps),
    Processor { processor: Box<dyn AnyProcessor>, has_thread: bool },
    Requests { most: usize, start: StartRequest },
}

/// What a node does in one run.
pub struct Behaviour {
    pub(super) work: Work,
    /// Each stage is a task in front of one input, or of all inputs for `None`. It takes messages while the
    /// node is busy or is waiting for another input.
    #[doc(hidden)]
    pub stages: Vec<(Option<usize>, Behaviour)>,
}

impl Behaviour {
    fn of(work: Work) -> Self {
        Self { work, stages: Vec::new() }
    }

    /// A source that waits without blocking. Its messages come in time order, across all of its outputs.
    pub fn source(steps: impl Stream<Item = Result<Output>> + Send + 'static) -> Self {
        Self::of(Work::Source(Box::pin(steps)))
    }

    /// A source that blocks or computes, on a thread of its own.
    pub fn reader(reader: impl Reader) -> Self {
        Self::source(read_on_thread(reader))
    }

    /// A processor that is quick and never blocks, as an async task.
    pub fn task(processor: impl Processor) -> Self {
        Self::of(Work::Processor { processor: Box::new(processor), has_thread: false })
    }

    /// A processor that blocks or computes, on a thread of its own.
    pub fn thread(processor: impl Processor) -> Self {
        Self::of(Work::Processor { processor: Box::new(processor), has_thread: true })
    }

    /// Calls `handle` with each message, on a thread of its own. What it emits must not start before that
    /// message; an operator that holds messages back is a [`Processor`].
    pub fn each<T: TryFrom<Message> + 'static>(
        handle: impl FnMut(T, &mut Output) -> Result<()> + Send + 'static,
    ) -> Self {
        Self::thread(Each(Box::new(handle)))
    }

    /// Answers each message with a future, and has up to `most` of them in flight. The answers are emitted
    /// in the order of their messages, and must not start before them.
    pub fn requests<T, F>(most: usize, mut start: impl FnMut(T) -> F + Send + 'static) -> Self
    where
        T: TryFrom<Message>,
        F: Future<Output = Result<Output>> + Send + 'static,
    {
        let start = Box::new(move |message| -> BoxFuture<_> {
            let request = typed(message).map(&mut start);
            Box::pin(async move { request?.await })
        });
        Self::of(Work::Requests { most: most.max(1), start })
    }

    #[doc(hidden)]
    pub fn with_stage(mut self, input: usize, stage: Self) -> Self {
        self.stages.push((Some(input), stage));
        self
    }

    /// Adds a `stage` that reads all inputs, after any earlier stages. The node reads only what the stage
    /// emits, so a node that takes only the newest message drops the stage's output, not its input.
    #[doc(hidden)]
    pub fn with_joining_stage(mut self, stage: Self) -> Self {
        self.stages.push((None, stage));
        self
    }

    /// Lets `edit` change each step, if it is a source. `edit` is dropped when the source ends.
    #[doc(hidden)]
    pub fn edited(self, mut edit: impl FnMut(&mut Output) + Send + 'static) -> Self {
        let Work::Source(steps) = self.work else { return self };
        Self::source(futures_util::TryStreamExt::map_ok(steps, move |mut step| {
            edit(&mut step);
            step
        }))
    }
}
