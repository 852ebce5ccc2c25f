//! Runs blocking work on threads, as streams and futures.

use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_stream::{Stream, StreamExt};

use super::Output;
use crate::error::{Error, Result};
use crate::notices::Reporter;

/// `AHEAD` is how many bytes a reader may get ahead of its node. Each step counts as at least
/// `LIGHTEST_STEP`.
const AHEAD: usize = 1 << 20;
const LIGHTEST_STEP: usize = 4 << 10;
/// When its node has ended: how long a reader gets to notice, and then how long to react to its interrupt.
const GRACE: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];

/// A source that blocks. One that is stuck when the run stops is left behind.
pub trait Reader: Send + 'static {
    /// Emits what comes next, in time order.
    fn read(&mut self, out: &mut Output) -> Result<Flow>;

    /// What to call, from another thread, if the run ends while [`Self::read`] is stuck.
    fn interrupt(&self) -> Box<dyn FnOnce() + Send> {
        Box::new(|| ())
    }
}

/// Whether a [`Reader`] goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// The reader has more to read.
    More,
    /// The reader has reached its end.
    Ended,
}

/// Runs `work` on a thread that may block. A panic in it becomes an error.
pub async fn on_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let reporter = Reporter::current();
    tokio::task::spawn_blocking(move || reporter.during(work)).await.map_err(bug)?
}

pub(super) fn bug(panic: impl std::fmt::Display) -> Error {
    Error::failed(format!("this is a bug in scanpath: {panic}"))
}

/// The steps of `reader`, which begins when they are first asked for.
pub fn read_on_thread(reader: impl Reader) -> impl Stream<Item = Result<Output>> + Send {
    async_stream::stream! {
        match ReaderThread::start(reader) {
            Ok(mut steps) => while let Some(step) = steps.next().await { yield step },
            Err(error) => yield Err(error),
        }
    }
}

struct ReaderThread {
    /// Each step with the number of bytes that it takes from `room`.
    steps: UnboundedReceiverStream<(Result<Output>, usize)>,
    room: Arc<Semaphore>,
    /// Nothing is sent on it; it closes when the reader has been dropped.
    gone: mpsc::Receiver<()>,
    interrupt: Option<Box<dyn FnOnce() + Send>>,
}

impl ReaderThread {
    fn start(mut reader: impl Reader) -> Result<Self> {
        let (sender, steps) = tokio::sync::mpsc::unbounded_channel();
        let (alive, gone) = mpsc::channel();
        let room = Arc::new(Semaphore::new(AHEAD));
        let interrupt = Some(reader.interrupt());
        let runtime = tokio::runtime::Handle::current();
        let shared_room = room.clone();
        let endings = sender.clone();
        let read_all = move || loop {
            let mut out = Output::default();
            let began = Instant::now();
            let flow = reader.read(&mut out);
            out.busy = began.elapsed();
            let bytes = out.messages.iter().map(|(_, message)| message.bytes()).sum::<usize>();
            let bytes = bytes.clamp(LIGHTEST_STEP, 2 * AHEAD);
            let _ = sender.send((Ok(out), bytes));
            if flow? == Flow::Ended {
                return Ok(());
            }
            let Ok(taken) = runtime.block_on(shared_room.acquire_many(bytes as u32)) else { return Ok(()) };
            taken.forget();
        };
        let reporter = Reporter::current();
        let work = move || {
            let ending = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| reporter.during(read_all)));
            drop(alive);
            if let Err(error) = ending.unwrap_or_else(|_| Err(bug("its reader panicked"))) {
                let _ = endings.send((Err(error), 0));
            }
        };
        std::thread::Builder::new().spawn(work).map_err(Error::failed)?;
        Ok(Self { steps: steps.into(), room, gone, interrupt })
    }
}

impl Stream for ReaderThread {
    type Item = Result<Output>;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context) -> Poll<Option<Self::Item>> {
        let step = std::task::ready!(Pin::new(&mut self.steps).poll_next(task));
        Poll::Ready(step.map(|(step, bytes)| {
            self.room.add_permits(bytes);
            step
        }))
    }
}

/// Waits a moment for the thread, since a process that exits in the middle of a decoder's work can crash.
impl Drop for ReaderThread {
    fn drop(&mut self) {
        self.room.close();
        tokio::task::block_in_place(|| {
            if self.gone.recv_timeout(GRACE[0]) == Err(mpsc::RecvTimeoutError::Timeout) {
                if let Some(interrupt) = self.interrupt.take() {
                    interrupt();
                }
                let _ = self.gone.recv_timeout(GRACE[1]);
            }
        });
    }
}
