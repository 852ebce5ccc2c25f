//! Makes the footage of a recording by running a part of its graph again, from wherever a page is looking.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use scanpath_engine::data::{Message, Time};
use scanpath_engine::engine::{Behaviour, Controls, Output, Processor, Stop};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;

use super::progress::{MOST_SECONDS, Pass};
use super::recorder::{Recorder, second_of, start_of};
use super::segments::Footage;
use crate::run::{Extraction, Request};
use crate::server::provenance::TrackKind;

/// A pass begins this many seconds early, so that fixations are found as in a whole run.
const WARM_UP: i64 = 1;
/// Knows how a run's tracks were made.
pub trait Planner: Send + Sync + 'static {
    fn span(&self) -> Range<Time>;
    fn kind(&self, track: usize) -> TrackKind;
    /// Whether making `track` would slow a run that goes as fast as it can.
    fn slows_the_run(&self, track: usize) -> bool;
    /// Makes the extraction and the request that produce `track`. It blocks.
    fn extraction(&self, track: usize) -> Result<(Extraction, Request)>;
}

struct Recording {
    recorder: Arc<Mutex<Recorder>>,
    footage: Arc<Footage>,
    planner: Arc<dyn Planner>,
    track: usize,
    stop: Stop,
}

impl Recording {
    /// After a stop, a second may lack its last messages.
    fn unless_stopped(&self, work: impl FnOnce(&mut Recorder) -> Result<()>) -> Result<()> {
        drop(lock(&self.footage.urgent));
        let gives_way = self.planner.slows_the_run(self.track)
            && lock(&self.footage.tracks[self.track]).has_done_enough();
        if gives_way || !self.footage.is_watched() {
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
        planner: planner.clone(),
        track,
        stop: stop.clone(),
    });
    let whole = planner.span();
    let controls = Controls { stop: stop.clone(), ..Controls::default() };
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
            let gives_way =
                |seconds: &Range<i64>| planner.slows_the_run(track) && progress.can_wait(seconds.start);
            let Some(seconds) = missing.filter(|seconds| !gives_way(seconds)) else {
                progress.pass = None;
                progress.is_busy = false;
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

/// Starts making the missing seconds of `track`, the `wanted` one first. It fails if they cannot be made.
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
