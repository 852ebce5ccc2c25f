//! Which seconds of a track have been made, and which to make next.

use std::collections::BTreeSet;
use std::ops::Range;

use scanpath_engine::engine::Stop;
use scanpath_engine::error::Error;

/// A pass that is within this many seconds of the wanted one is not worth restarting.
pub const NEAR: i64 = 4;

/// While a run needs the processor, only this many seconds are made around the one that was asked for last.
const AHEAD: u64 = 8;

/// The most seconds of a track that are made: two days.
pub const MOST_SECONDS: i64 = 48 * 3600;

/// One run through some of the missing seconds.
pub struct Pass {
    pub stop: Stop,
    pub first: i64,
    pub next: i64,
}

#[derive(Default)]
pub struct Progress {
    pub made: BTreeSet<i64>,
    /// The first second after the track's end, once that is known.
    pub end: Option<i64>,
    wanted: Option<i64>,
    /// The latest missing second that a page has asked for, even if only to read ahead.
    pub asked: i64,
    pub pass: Option<Pass>,
    pub is_busy: bool,
    /// Why the last pass failed. Nothing is tried again until another second is wanted.
    pub fault: Option<Error>,
}

impl Progress {
    pub fn new(made: BTreeSet<i64>, end: Option<i64>) -> Self {
        Self { made, end, ..Self::default() }
    }

    pub fn add(&mut self, second: i64) {
        self.made.insert(second);
        if let Some(pass) = &mut self.pass {
            pass.next = second + 1;
        }
    }

    /// The next stretch of `all` that is missing: from the wanted second on, or else from the beginning.
    pub fn missing(&self, all: &Range<i64>) -> Option<Range<i64>> {
        let end = self.end.unwrap_or(all.end).min(all.end);
        let from = |start: i64| (start.max(all.start)..end).find(|second| !self.made.contains(second));
        let first = self.wanted.and_then(from).or_else(|| from(all.start))?;
        Some(first..self.made.range(first..).next().map_or(end, |&made| made.min(end)))
    }

    pub fn can_wait(&self, second: i64) -> bool {
        second.abs_diff(self.asked) > AHEAD
    }

    /// Whether the pass has made a second, and has come to those that can wait.
    pub fn has_done_enough(&self) -> bool {
        self.pass.as_ref().is_some_and(|pass| pass.next > pass.first && self.can_wait(pass.next))
    }

    pub fn want(&mut self, second: i64) {
        if self.wanted.replace(second) != Some(second) {
            self.fault = None;
        }
        // A pass may finish one second first, or two pages that want different places would both wait for
        // ever.
        let is_elsewhere =
            |pass: &&Pass| pass.next > pass.first && !(pass.next..pass.next + NEAR).contains(&second);
        if let Some(pass) = self.pass.as_ref().filter(is_elsewhere) {
            pass.stop.request();
        }
    }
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
    progress.asked = 30;
    progress.pass = Some(Pass { stop: Stop::default(), first: 30, next: 35 });
    assert!(progress.can_wait(2) && !progress.has_done_enough());
    progress.add(38);
    assert!(progress.has_done_enough());
}
