use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::data::{Kind, Message, Time, Word};
use crate::error::{Error, Result};

type Lines = Vec<(i64, String)>;
type Log = Arc<Mutex<Lines>>;

fn line(nanos: i64, text: &str) -> Message {
    Word::new(Time::from_nanos(nanos)..Time::from_nanos(nanos), text).into()
}

fn parts(message: &Message) -> (i64, String) {
    let Message::Word(word) = message else { panic!("the tests send only words") };
    (word.start.nanos(), word.text.clone())
}

struct Script<I>(I);

impl<I: Iterator<Item = Message> + Send + 'static> Reader for Script<I> {
    fn read(&mut self, out: &mut Output) -> Result<Flow> {
        let Some(message) = self.0.next() else { return Ok(Flow::Ended) };
        out.emit(message);
        Ok(Flow::More)
    }
}

/// Merges its inputs, keeps every `every`th message, and holds each back as a window would.
struct Relay {
    every: usize,
    hold: Duration,
    held: VecDeque<Message>,
    log: Log,
}

impl Processor for Relay {
    type Input = Message;

    fn message(&mut self, input: usize, message: Message, _: &mut Output) -> Result<()> {
        let (nanos, text) = parts(&message);
        let mut log = self.log.lock().unwrap();
        if log.len().is_multiple_of(self.every) {
            self.held.push_back(line(nanos, &format!("{text}>{input}")));
        }
        log.push((nanos, format!("{text}>{input}")));
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        while self.held.front().is_some_and(|held| held.time() + self.hold < bound) {
            out.emit(self.held.pop_front().unwrap());
        }
        out.advance(self.held.front().map_or(bound, Message::time));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.held.drain(..).for_each(|held| out.emit(held));
        Ok(())
    }
}

fn task(name: &str, behaviour: Behaviour, inputs: &[usize]) -> Task {
    Task {
        is_listed: true,
        ..Task::new(name.into(), behaviour, inputs.iter().map(|&node| Outlet { node, port: 0 }))
    }
}

fn source(name: &str, times: impl Iterator<Item = i64> + Send + 'static) -> Task {
    let text = name.to_owned();
    task(name, Behaviour::reader(Script(times.map(move |nanos| line(nanos, &text)))), &[])
}

fn relay(name: &str, inputs: &[usize], every: usize, hold: u64, blocks: bool) -> (Task, Log) {
    let log = Log::default();
    let hold = Duration::from_nanos(hold);
    let relay = Relay { every, hold, held: VecDeque::new(), log: log.clone() };
    (task(name, if blocks { Behaviour::thread(relay) } else { Behaviour::task(relay) }, inputs), log)
}

fn run_on(threads: usize, tasks: Vec<Task>, capacity: Capacity, controls: Controls) -> Summary {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_time().build().unwrap();
    let ended = runtime.block_on(async {
        tokio::time::timeout(Duration::from_secs(60), run(tasks, capacity, controls)).await
    });
    runtime.shutdown_background();
    ended.expect("the run hung")
}

/// A random graph, with the log of each relay and what plain sorting says it should hold.
fn random_graph(seed: u64) -> (Vec<Task>, Vec<(Log, Lines)>) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut tasks = Vec::new();
    let mut streams = Vec::new();
    let mut checks = Vec::new();
    for index in 0..random.random_range(1..4) {
        let count = random.random_range(0..60);
        let mut times: Vec<i64> = (0..count).map(|_| random.random_range(-20..100)).collect();
        times.sort_unstable();
        let name = format!("s{index}");
        streams.push(times.iter().map(|&nanos| (nanos, name.clone())).collect::<Vec<_>>());
        tasks.push(source(&name, times.into_iter()));
    }
    for _ in 0..random.random_range(1..8) {
        let inputs: Vec<usize> =
            (0..random.random_range(1..4)).map(|_| random.random_range(0..tasks.len())).collect();
        let mut expected = Vec::new();
        for (input, &node) in inputs.iter().enumerate() {
            expected.extend(streams[node].iter().map(|(nanos, text)| (*nanos, format!("{text}>{input}"))));
        }
        expected.sort_by_key(|(nanos, _)| *nanos);
        let every = random.random_range(1..4);
        let hold = [0, 5, 40, 1000][random.random_range(0..4)];
        let (task, log) = relay("relay", &inputs, every, hold, random.random());
        streams.push(expected.iter().step_by(every).cloned().collect());
        checks.push((log, expected));
        tasks.push(task);
    }
    (tasks, checks)
}

#[test]
fn random_graphs_end_lose_nothing_and_agree_at_any_queue_size_and_thread_count() {
    for seed in 0..150 {
        for (threads, queue_messages) in [(1, 1), (4, 1), (2, 3), (3, 512)] {
            let (tasks, checks) = random_graph(seed);
            let summary = run_on(
                threads,
                tasks,
                Capacity { messages: queue_messages, ..Capacity::USUAL },
                Controls::default(),
            );
            assert!(summary.errors.is_empty(), "seed {seed}: {:?}", summary.errors);
            for (log, expected) in checks {
                assert_eq!(
                    *log.lock().unwrap(),
                    expected,
                    "seed {seed}, {threads} threads, queues of {queue_messages}"
                );
            }
        }
    }
}

#[test]
fn a_diamond_that_outgrows_the_limit_names_the_stalled_edge() {
    let tasks = vec![
        source("fast", 0..10_000),
        relay("slow", &[0], 1, u64::MAX, false).0,
        relay("join", &[0, 1], 1, 0, false).0,
    ];
    let capacity = Capacity { messages: 2, growth_bytes: 4096, ..Capacity::USUAL };
    let summary = run_on(2, tasks, capacity, Controls::default());
    assert!(summary.errors[0].to_string().contains("`fast` → `join` is stalled"), "{:?}", summary.errors);
}

/// Calls a function on each message, with how many came before it.
struct Probe<F>(usize, F);

impl<F: FnMut(usize) -> Result<()> + Send + 'static> Processor for Probe<F> {
    type Input = Message;

    fn message(&mut self, _: usize, _: Message, _: &mut Output) -> Result<()> {
        self.0 += 1;
        (self.1)(self.0 - 1)
    }
}

fn probe(name: &str, inputs: &[usize], call: impl FnMut(usize) -> Result<()> + Send + 'static) -> Task {
    task(name, Behaviour::task(Probe(0, call)), inputs)
}

#[test]
fn a_failing_or_panicking_node_stops_an_endless_run_and_is_named() {
    for panics in [false, true] {
        let faulty = probe("faulty", &[0], move |seen| match seen {
            0..5 => Ok(()),
            _ if panics => panic!("out of luck"),
            _ => Err(Error::failed("out of luck")),
        });
        let (other, log) = relay("other", &[0], 1, 0, false);
        let summary =
            run_on(2, vec![source("endless", 0..), faulty, other], Capacity::USUAL, Controls::default());
        let error = summary.errors[0].to_string();
        assert!(error.starts_with("node `faulty`: "), "{error}");
        assert!(error.contains("out of luck"), "{error}");
        assert_eq!(log.lock().unwrap().len() as u64, summary.rows[0].counts.sent);
    }
}

#[test]
fn a_stop_drains_what_was_sent_and_what_was_held() {
    let stop = Stop::default();
    let button = stop.clone();
    let presser = probe("presser", &[0], move |seen| {
        if seen == 100 {
            button.request();
        }
        Ok(())
    });
    let (sink, log) = relay("sink", &[2], 1, 0, false);
    let tasks = vec![source("endless", 0..), presser, relay("holder", &[0], 1, u64::MAX, true).0, sink];
    let summary = run_on(2, tasks, Capacity::USUAL, Controls { stop, ..Controls::default() });
    assert!(summary.errors.is_empty());
    assert_eq!(log.lock().unwrap().len() as u64, summary.rows[0].counts.sent);
}

#[test]
fn a_pause_in_one_paced_stream_does_not_stall_a_join() {
    let stop = Stop::default();
    let button = stop.clone();
    let join = probe("join", &[0, 1], move |seen| {
        if seen == 10 {
            button.request();
        }
        Ok(())
    });
    let an_hour = 3_600_000_000_000;
    let tasks =
        vec![source("steady", (0..).step_by(1_000_000)), source("pausing", [0, an_hour].into_iter()), join];
    let summary = run_on(
        2,
        tasks,
        Capacity::USUAL,
        Controls { pace: Pace::new(Some(1.0), Time::ZERO), stop, ..Controls::default() },
    );
    assert_eq!(summary.rows[1].counts.sent, 1);
    assert!(summary.rows[2].counts.received > 10);
}

#[test]
fn pacing_follows_the_speed_from_the_start_of_the_span() {
    let hours = |hours: u64| Time::ZERO + Duration::from_secs(hours * 3600);
    let pace = Pace::new(Some(4.0), hours(1));
    assert_eq!(pace.due(hours(9)).map(|due| (due.as_secs_f64() / 3600.0).round()), Some(2.0));
    assert_eq!(Pace::new(None, hours(1)).due(hours(9)), None);
}

#[test]
fn the_clock_stands_in_a_pause() {
    let pace = Pace::new(Some(2.0), Time::ZERO);
    let later = std::time::Instant::now() + Duration::from_secs(3600);
    pace.set_paused(true);
    pace.begin();
    assert_eq!((pace.position(later), pace.due(Time::ZERO)), (Some(Time::ZERO), Some(Duration::MAX)));
    pace.set_paused(false);
    assert_eq!(pace.position(later).map(|time| (time.seconds() / 3600.0).round()), Some(2.0));
}

#[test]
fn a_node_that_sheds_gets_the_newest_and_every_other_is_counted_and_observed() {
    let (sender, observed) = std::sync::mpsc::channel();
    let controls = Controls::default();
    controls
        .notices
        .observe_drops(move |drop| sender.send((drop.node.to_string(), drop.time.nanos())).unwrap());
    let (slow, log) = relay("slow", &[0], 1, 0, true);
    let tasks = vec![source("fast", 0..5000), Task { sheds: true, ..slow }];
    let summary = run_on(2, tasks, Capacity::USUAL, controls);
    let shed: Vec<i64> = observed.try_iter().map(|(node, nanos)| nanos + i64::from(node != "slow")).collect();
    assert_eq!(summary.rows[1].counts.dropped.values().sum::<u64>(), shed.len() as u64);
    let mut all: Vec<i64> = log.lock().unwrap().iter().map(|(nanos, _)| *nanos).collect();
    assert_eq!(all.last(), Some(&4999));
    all.extend(shed);
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(0..5000));
}

#[test]
fn a_source_that_goes_back_in_time_is_named() {
    let tasks = vec![source("backwards", [5, 4].into_iter()), relay("sink", &[0], 1, 0, false).0];
    let summary = run_on(1, tasks, Capacity::USUAL, Controls::default());
    assert!(summary.errors[0].to_string().starts_with("node `backwards`: it went back in time"));
}

#[test]
fn requests_are_in_flight_together_and_are_emitted_in_order() {
    // None can end until four have begun, and then the later ones end first.
    let four = Arc::new(tokio::sync::Barrier::new(4));
    let requests = Behaviour::requests(4, move |message: Message| {
        let four = four.clone();
        async move {
            four.wait().await;
            tokio::time::sleep(Duration::from_millis(3 - message.time().nanos() as u64 % 4)).await;
            Ok(Output::from_iter([message]))
        }
    });
    let (sink, log) = relay("sink", &[1], 1, 0, false);
    let tasks = vec![source("asking", 0..40), task("requests", requests, &[0]), sink];
    let summary = run_on(2, tasks, Capacity { messages: 1, ..Capacity::USUAL }, Controls::default());
    assert!(summary.errors.is_empty(), "{:?}", summary.errors);
    assert_eq!(Vec::from_iter(log.lock().unwrap().iter().map(|(nanos, _)| *nanos)), Vec::from_iter(0..40));
}

#[test]
fn a_node_can_have_any_number_of_outputs_but_only_those_that_it_declared() {
    struct Deal;
    impl Processor for Deal {
        type Input = Message;

        fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
            out.emit_on(message.time().nanos() as usize, message);
            Ok(())
        }
    }
    let deal = Task { outputs: Some(vec![Kind::Words; 4]), ..task("deal", Behaviour::task(Deal), &[0]) };
    let (sink, log) = relay("sink", &[], 1, 0, false);
    let sink = Task { inputs: vec![Some(Outlet { node: 1, port: 3 })], ..sink };
    let summary = run_on(2, vec![source("cards", 0..5), deal, sink], Capacity::USUAL, Controls::default());
    assert_eq!(*log.lock().unwrap(), [(3, "cards>0".to_owned())]);
    assert!(summary.errors[0].to_string().contains("on output 4, which it did not declare"));
}

#[test]
fn sources_that_are_stuck_do_not_hold_up_a_stop() {
    let controls = Controls::default();
    let button = controls.stop.clone();
    let presser = probe("presser", &[2], move |_| {
        button.request();
        Ok(())
    });
    let parked = std::iter::repeat_with(|| {
        std::thread::sleep(Duration::from_secs(3600));
        0
    });
    let pending = task("pending", Behaviour::source(tokio_stream::pending()), &[]);
    let tasks = vec![
        source("blocked", parked),
        pending,
        source("endless", 0..),
        presser,
        relay("join", &[0, 1, 2], 1, 0, true).0,
    ];
    let summary = run_on(2, tasks, Capacity::USUAL, controls);
    assert!(summary.errors.is_empty(), "{:?}", summary.errors);
    assert!(summary.was_stopped);
}
