//! Follows the gaze through a window's sampled frames.

use std::ops::Range;
use std::time::Duration;

use scanpath_engine::data::{Frame, Point, Time, Window};

use super::focus;

/// Gaze that spreads over more than this share of the picture's side within `BRIEF` is in mid-flight.
const IN_FLIGHT: f64 = 0.04;
const BRIEF: Duration = Duration::from_millis(70);

/// Where the gaze was at one of a window's samples.
pub struct Stop<'a> {
    pub frame: &'a Frame,
    pub at: Point,
    /// The part of the window that it stands for.
    pub span: Range<Time>,
}

pub fn distance(a: Point, b: Point) -> f64 {
    (a.x - b.x).hypot(a.y - b.y)
}

/// The one of `points` that is nearest to their median.
fn middle_of(points: &[Point]) -> Option<Point> {
    let median = |along: fn(&Point) -> f64| {
        let mut values = Vec::from_iter(points.iter().map(along));
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied()
    };
    let median = Point { x: median(|point| point.x)?, y: median(|point| point.y)? };
    points.iter().copied().min_by(|&a, &b| distance(a, median).total_cmp(&distance(b, median)))
}

/// Where the gaze rested in `frame` `during` a part of its time.
fn resting_place(frame: &Frame, during: &Range<Time>) -> Option<Point> {
    let size = frame.picture.size();
    let samples = frame.gaze().filter(|sample| during.contains(&sample.time));
    let points = samples.filter_map(|sample| sample.position.filter(|&at| size.pixel_at(at).is_some()));
    let points = Vec::from_iter(points);
    let flown = distance(*points.first()?, *points.last()?) / (size.area() as f64).sqrt();
    middle_of(&points).filter(|_| flown <= IN_FLIGHT || during.end.since(during.start) > BRIEF)
}

/// The samples at which the gaze rested on the picture, in order. A predicted map stands in for the gaze.
pub fn stops(window: &Window) -> Vec<Stop<'_>> {
    // A frame that is shown for long is sampled several times, and each sample has a share of its gaze.
    let mut samples = Vec::new();
    for repeats in window.frames.chunk_by(|a, b| a.number == b.number) {
        let frame = &repeats[0];
        let start = frame.time.clamp(window.start, window.end);
        let length = frame.end.min(window.end).since(start);
        let count = (repeats.len() as u32).min(length.div_duration_f64(BRIEF) as u32).max(1);
        let edge = |index: u32| start + length * index / count;
        samples.extend((0..count).map(|index| (frame, edge(index)..edge(index + 1))));
    }
    let predicted = focus::predicted_peaks(window);
    let border = |after: usize| match samples.get(after.wrapping_sub(1)).zip(samples.get(after)) {
        Some(((_, earlier), (_, later))) => earlier.end.midpoint(later.start),
        None if after == 0 => window.start,
        None => window.end,
    };
    let stop = |(index, (frame, during)): (usize, &(&'_ Frame, Range<Time>))| {
        let place = window.frames.iter().position(|other| other.number == frame.number)?;
        let at = predicted.get(place).copied().or_else(|| resting_place(frame, during))?;
        Some(Stop { frame: &window.frames[place], at, span: border(index)..border(index + 1) })
    };
    samples.iter().enumerate().filter_map(stop).collect()
}

#[test]
fn each_sample_stands_for_its_share_of_the_window_and_one_in_flight_for_nothing() {
    use scanpath_engine::data::Size;

    let frame = |number: u64, gaze: &[[f64; 2]]| {
        let start = 1000 * number as i64 + 480;
        Frame::sample(number, start, start + 40).with_gaze(gaze)
    };
    let frames =
        vec![frame(0, &[[10.0, 10.0]]), frame(1, &[[10.0, 10.0], [60.0, 10.0]]), frame(2, &[[90.0, 20.0]])];
    let window = Window::new(Time::ZERO..Time::from_millis(3000), frames, Size::new(8, 8)).unwrap();
    let found =
        stops(&window).into_iter().map(|stop| (stop.span.start.millis(), stop.span.end.millis(), stop.at.x));
    assert_eq!(Vec::from_iter(found), [(0, 1000, 10.0), (2000, 3000, 90.0)]);
}
