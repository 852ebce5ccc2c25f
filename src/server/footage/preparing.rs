//! Makes the footage of a recording by running a part of its graph again, from wherever a page is looking.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::Footage;
use super::recorder::{Recorder, second_of, start_of};
use crate::data::{Message, Time};
use crate::engine::{Behaviour, Controls, Output, Processor, Stop};
use crate::error::{Error, Result};
use crate::run::{Extraction, Request};
use crate::server::provenance::TrackKind;
use crate::sync::lock;

/// A pass begins this many seconds early, so that fixations are found as in a whole run.
const WARM_UP: i64 = 1;
/// A pass that will reach the wanted second within this many is not worth starting anew.
const NEAR: i64 = 4;
/// Two days.
const MOST_SECONDS: i64 = 48 * 3600;

/// Knows how a run's tracks were made.
pub trait Planner: Send + Sync + 'static {
    fn span(&self) -> Range<Time>;
    fn kind(&self, track: usize) -> TrackKind;
    /// It blocks.
    fn extraction(&self, track: usize) -> Result<(Extraction, Request)>;
}

/// One run through some of the missing seconds.
struct Pass {
    stop: Stop,
    first: i64,
    next: i64,
}

#[derive(Default)]
pub struct Progress {
    made: BTreeSet<i64>,
    /// The first second after the track's end, once that is known.
    pub end: Option<i64>,
    wanted: Option<i64>,
    pass: Option<Pass>,
    is_busy: bool,
    /// Why the last pass failed. Nothing is tried again until another second is wanted.
    fault: Option<Error>,
}

impl Progress {
    pub fn new(made: BTreeSet<i64>, end: Option<i64>) -> Self {
        Self { made, end, ..Self::default() }
    }

    pub fn add(&mut self, second: i64) {
        self.made.insert(second);
        self.pass.iter_mut().for_each(|pass| pass.next = second + 1);
    }

    /// The next stretch of `all` that is missing: from the wanted second on, or else from the beginning.
    fn missing(&self, all: &Range<i64>) -> Option<Range<i64>> {
        let end = self.end.unwrap_or(all.end).min(all.end);
        let from = |start: i64| (start.max(all.start)..end).find(|second| !self.made.contains(second));
        let first = self.wanted.and_then(from).or_else(|| from(all.start))?;
        Some(first..self.made.range(first..).next().map_or(end, |&made| made.min(end)))
    }

    fn want(&mut self, second: i64) {
        if self.wanted.replace(second) != Some(second) {
            self.fault = None;
        }
        // A pass gets to make something, or two pages that want different places would both wait for ever.
        let is_elsewhere =
            |pass: &&Pass| pass.next > pass.first && !(pass.next..pass.next + NEAR).contains(&second);
        self.pass.iter().filter(is_elsewhere).for_each(|pass| pass.stop.request());
    }
}

struct Recording {
    recorder: Arc<Mutex<Recorder>>,
    footage: Arc<Footage>,
    stop: Stop,
}

impl Recording {
    /// After a stop, a second may lack its last messages.
    fn unless_stopped(&self, work: impl FnOnce(&mut Recorder) -> Result<()>) -> Result<()> {
        if !self.footage.is_watched() {
            self.stop.request();
        }
        if self.stop.is_requested() { Ok(()) } else { work(&mut lock(&self.recorder)) }
    }
}

impl Processor for Recording {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        self.unless_stopped(|recorder| recorder.add(message))
    }
}

async fn pass(
    footage: Arc<Footage>,
    planner: Arc<dyn Planner>,
    track: usize,
    seconds: Range<i64>,
    stop: Stop,
) -> Result<()> {
    let recorder =
        Arc::new(Mutex::new(Recorder::new(footage.clone(), track, planner.kind(track), seconds.clone())));
    let sink = Behaviour::thread(Recording {
        recorder: recorder.clone(),
        footage: footage.clone(),
        stop: stop.clone(),
    });
    let (whole, controls) = (planner.span(), Controls { stop: stop.clone(), ..Controls::default() });
    let start = if seconds.start > WARM_UP { start_of(seconds.start - WARM_UP) } else { Time::MIN };
    // Only a stretch that ends where another begins has an end that is worth looking up in the file's index.
    let is_open = lock(&footage.tracks[track]).made.range(seconds.end..).next().is_none();
    let end = if is_open { whole.end } else { start_of(seconds.end + WARM_UP).min(whole.end) };
    let open = move || {
        let (extraction, request) = planner.extraction(track)?;
        let request =
            Request { span: start.max(whole.start)..end, with_shown_frame: start > whole.start, ..request };
        extraction.open_to_show(&request, controls, sink)
    };
    let run = tokio::task::spawn_blocking(open).await.map_err(Error::failed)??;
    run.execute().await.summary.errors.into_iter().next().map_or(Ok(()), Err)?;
    if stop.is_requested() {
        return Ok(());
    }
    tokio::task::block_in_place(|| {
        let mut recorder = lock(&recorder);
        recorder.finish()?;
        if is_open { footage.end(track, recorder.seconds.start) } else { recorder.advance(Time::MAX) }
    })
}

async fn prepare(footage: Arc<Footage>, planner: Arc<dyn Planner>, track: usize, all: Range<i64>) {
    loop {
        let (seconds, stop) = {
            let mut progress = lock(&footage.tracks[track]);
            let missing = progress.missing(&all).filter(|_| progress.fault.is_none() && footage.is_watched());
            let Some(seconds) = missing else {
                (progress.pass, progress.is_busy) = (None, false);
                return;
            };
            let pass = progress.pass.insert(Pass {
                stop: Stop::default(),
                first: seconds.start,
                next: seconds.start,
            });
            (seconds, pass.stop.clone())
        };
        let fault = pass(footage.clone(), planner.clone(), track, seconds, stop).await.err();
        lock(&footage.tracks[track]).fault = fault;
    }
}

/// Has the missing seconds of `track` made, the `wanted` one first. It gives the reason if they cannot be.
pub fn keep_preparing(
    footage: &Arc<Footage>,
    planner: Arc<dyn Planner>,
    track: usize,
    wanted: Option<i64>,
) -> Result<()> {
    let span = planner.span();
    let first = second_of(span.start).max(0);
    let all = first..(second_of(span.end) + 1).min(first + MOST_SECONDS);
    let mut progress = lock(&footage.tracks[track]);
    match wanted {
        Some(second) if all.contains(&second) => progress.want(second),
        Some(_) => {
            return Err(Error::input("this time is outside the run, or past the first 48 hours of it"));
        }
        None => {}
    }
    if !progress.is_busy && progress.fault.is_none() && progress.missing(&all).is_some() {
        progress.is_busy = true;
        tokio::spawn(prepare(footage.clone(), planner, track, all));
    }
    progress.fault.clone().map_or(Ok(()), Err)
}

#[test]
fn what_is_wanted_comes_first_and_nothing_is_made_twice() {
    let mut progress = Progress::new([0, 1, 5, 6].into(), Some(9));
    assert_eq!(progress.missing(&(0..100)), Some(2..5));
    progress.want(6);
    assert_eq!(progress.missing(&(0..100)), Some(7..9));
    [7, 8].into_iter().for_each(|second| progress.add(second));
    assert_eq!(progress.missing(&(0..100)), Some(2..5));
    assert_eq!(progress.missing(&(5..100)), None);
}
