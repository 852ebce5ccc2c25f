//! Prints p50 and p99, in microseconds, of one hop of a message of BYTES: between two operators, then through
//! a bare channel.
//!
//! In both, a thread wakes the first of two tasks now and then, which notes the time and sends a shared
//! payload to the second.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use scanpath::bench::{
    Audio, Behaviour, Capacity, Controls, Flow, Message, Outlet, Output, Processor, Reader, Result, Task,
    Time, run,
};
use tokio::sync::mpsc;

const COUNT: i64 = 5000;
const PAUSE: Duration = Duration::from_micros(100);

#[derive(Clone, Default)]
struct Clock(Arc<Mutex<(Option<Instant>, Vec<Duration>)>>);

impl Clock {
    fn sent(&self) {
        self.0.lock().unwrap().0 = Some(Instant::now());
    }

    fn arrived(&self) {
        let (sent, hops) = &mut *self.0.lock().unwrap();
        hops.extend(sent.take().map(|sent| sent.elapsed()));
    }

    fn print(&self) {
        let hops = &mut self.0.lock().unwrap().1;
        hops.sort();
        let micros = |percent: usize| hops[hops.len() * percent / 100].as_secs_f64() * 1e6;
        println!("{} {}", micros(50), micros(99));
    }
}

struct Ticks(i64, Arc<[f32]>);

impl Reader for Ticks {
    fn read(&mut self, out: &mut Output) -> Result<Flow> {
        std::thread::sleep(PAUSE);
        self.0 += 1;
        out.emit(Audio::new(Time::from_nanos(self.0), 1000, self.1.clone()));
        Ok(if self.0 < COUNT { Flow::More } else { Flow::Ended })
    }
}

struct End(Clock, fn(&Clock));

impl Processor for End {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        self.1(&self.0);
        out.emit(message);
        Ok(())
    }
}

async fn operators(payload: Arc<[f32]>, clock: Clock) {
    let end = |node, note| {
        Task::new(String::new(), Behaviour::task(End(clock.clone(), note)), [Outlet { node, port: 0 }])
    };
    let ticks = Task::new(String::new(), Behaviour::reader(Ticks(0, payload)), []);
    run(vec![ticks, end(0, Clock::sent), end(1, Clock::arrived)], Capacity::USUAL, Controls::default()).await;
}

async fn channel(payload: Arc<[f32]>, clock: Clock) {
    let (tick, mut ticks) = mpsc::channel(512);
    let (send, mut receive) = mpsc::channel(512);
    std::thread::spawn(move || {
        for _ in 0..COUNT {
            std::thread::sleep(PAUSE);
            tick.blocking_send(payload.clone()).unwrap();
        }
    });
    let sender = clock.clone();
    tokio::spawn(async move {
        while let Some(payload) = ticks.recv().await {
            sender.sent();
            send.send(payload).await.unwrap();
        }
    });
    let receiver = async move {
        while receive.recv().await.is_some() {
            clock.arrived();
        }
    };
    tokio::spawn(receiver).await.unwrap();
}

#[tokio::main]
async fn main() {
    let bytes: usize = std::env::args().nth(1).and_then(|bytes| bytes.parse().ok()).expect("BYTES");
    let payload: Arc<[f32]> = vec![1.0; bytes / 4].into();
    let ours = Clock::default();
    let theirs = Clock::default();
    operators(payload.clone(), ours.clone()).await;
    channel(payload, theirs.clone()).await;
    ours.print();
    theirs.print();
}
