//! Values that hold for stretches of one recording.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use scanpath_engine::data::Time;

pub const ALWAYS: Range<Time> = Time::MIN..Time::MAX;

#[derive(Default, Clone)]
pub struct Spans {
    entries: Vec<(Range<Time>, String)>,
    /// The start and index of each entry, under a length that is at most twice its own. An entry that reaches
    /// a time starts within that length before it, so a search looks at few others.
    starts: BTreeMap<Duration, BTreeSet<(Time, usize)>>,
}

impl Spans {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn push(&mut self, span: Range<Time>, value: String) {
        let nanos = span.end.nanos().abs_diff(span.start.nanos());
        let reach = Duration::from_nanos(nanos.checked_next_power_of_two().unwrap_or(u64::MAX));
        let reach = if span == ALWAYS { Duration::MAX } else { reach };
        self.starts.entry(reach).or_default().insert((span.start, self.entries.len()));
        self.entries.push((span, value));
    }

    /// The entries that reach into the stretch from `first` to `last`, in the order in which they were added.
    fn near(&self, first: Time, last: Time) -> impl Iterator<Item = &(Range<Time>, String)> {
        let mut indices = Vec::new();
        for (&reach, starts) in &self.starts {
            let earliest = if reach == Duration::MAX { Time::MIN } else { first - reach };
            indices.extend(starts.range((earliest, 0)..=(last, usize::MAX)).map(|&(_, index)| index));
        }
        indices.sort_unstable();
        indices.into_iter().map(|index| &self.entries[index]).filter(move |(span, _)| span.end > first)
    }

    /// The value of the shortest stretch that `time` is in.
    pub fn at(&self, time: Time) -> Option<&str> {
        let shortest =
            self.near(time, time).min_by_key(|(span, _)| (*span == ALWAYS, span.end.since(span.start)));
        shortest.map(|(_, value)| &**value)
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|(_, value)| &**value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.entries.iter_mut().map(|(_, value)| value)
    }

    /// The stretches that none of `times` is in.
    pub fn unmatched(&self, times: &[Time]) -> impl Iterator<Item = &(Range<Time>, String)> {
        let times = BTreeSet::from_iter(times.iter().copied());
        self.entries
            .iter()
            .filter(move |(span, _)| *span != ALWAYS && times.range(span.clone()).next().is_none())
    }

    /// The value that holds throughout, if that is all there is.
    pub fn throughout(&self) -> Option<&str> {
        self.at(Time::MIN).filter(|_| self.entries.len() == 1)
    }

    /// Gives `span` the `value`, and removes each stretch that holds the middle of `span` and is no longer
    /// than it.
    pub fn overrule(&mut self, span: Range<Time>, value: String) {
        let middle = span.start.midpoint(span.end);
        for (other, kept) in std::mem::take(self).entries {
            let is_longer = other == ALWAYS || other.end.since(other.start) > span.end.since(span.start);
            if is_longer || !other.contains(&middle) {
                self.push(other, kept);
            }
        }
        self.push(span, value);
    }

    /// A stretch may lie inside another. Any other overlap would leave a clip with two values.
    pub(super) fn add(&mut self, span: &Range<Time>, value: String) -> Result<(), String> {
        let inside = |a: &Range<Time>, b: &Range<Time>| a != b && b.start <= a.start && a.end <= b.end;
        let mut is_known = false;
        for (other, said) in self.near(span.start, span.end).filter(|(other, _)| other.start < span.end) {
            if *said != value && !inside(span, other) && !inside(other, span) {
                return Err(format!("an earlier row says `{said}` where this one says `{value}`"));
            }
            is_known |= other == span;
        }
        if !is_known {
            self.push(span.clone(), value);
        }
        Ok(())
    }

    pub(super) fn merge(&mut self, other: Self) -> Result<(), String> {
        if self.is_empty() {
            *self = other;
            return Ok(());
        }
        other.entries.into_iter().try_for_each(|(span, value)| self.add(&span, value))
    }
}

#[test]
fn among_many_stretches_the_shortest_holds_and_a_partial_overlap_is_refused() {
    let span = |start, end| Time::from_millis(start)..Time::from_millis(end);
    let mut spans = Spans::default();
    spans.add(&ALWAYS, "whole".into()).unwrap();
    spans.add(&span(0, 500_000), "long".into()).unwrap();
    for number in 0..50_000 {
        spans.add(&span(10 * number, 10 * number + 5), number.to_string()).unwrap();
    }
    let at = |millis| spans.at(Time::from_millis(millis));
    assert_eq!([at(4_442), at(4_447), at(600_000)], [Some("444"), Some("long"), Some("whole")]);
    assert!(spans.add(&span(4_443, 4_447), "other".into()).unwrap_err().contains("`444`"));
}
