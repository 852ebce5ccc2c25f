use super::*;

/// Gives a stream one sample at each arrival, as `(arrival, stamp)` in milliseconds. It returns the stamps
/// that went on, each with when it did, and how many were dropped.
fn passed(arrivals: impl IntoIterator<Item = (i64, i64)>) -> (Vec<(i64, i64)>, u64) {
    let clock = Clock::new(0, None);
    let zero = Instant::now();
    clock.start(zero);
    let mut stream = LiveStream::new(&clock, Duration::from_millis(500));
    let mut all = Vec::new();
    let mut dropped = 0;
    for (arrival, stamp) in arrivals {
        let batch = Batch::new(SenderClock::Recording, vec![(Some(Time::from_millis(stamp)), ())]);
        let at = zero + Duration::from_millis(arrival as u64);
        let placed = stream.step(Some(Batch { at, ..batch }), false);
        all.extend(placed.samples.iter().map(|(time, ())| (time.millis(), arrival)));
        dropped += placed.out.dropped();
    }
    assert!(all.is_sorted());
    (all, dropped)
}

fn steady(stamp: impl Fn(i64) -> i64) -> impl Iterator<Item = (i64, i64)> {
    (0..400).map(move |number| (10 * number + 25, 10 * stamp(number)))
}

#[test]
fn a_steady_stream_goes_on_as_it_comes() {
    let (all, dropped) = passed(steady(|number| number));
    assert_eq!((all.len(), dropped), (400, 0));
    assert!(all[10..].iter().all(|(stamp, left)| left - stamp == 25));
}

#[test]
fn samples_that_change_places_are_put_back() {
    let (all, dropped) = passed(steady(|number| if number % 50 / 2 == 10 { number ^ 1 } else { number }));
    assert_eq!(dropped, 0);
    assert!(all.len() > 395);
}

#[test]
fn disorder_with_no_hole_costs_only_the_samples_that_were_overtaken_before_it_showed() {
    let second_eye = |(arrival, stamp)| {
        [(arrival, stamp)].into_iter().chain((stamp >= 500).then_some((arrival + 1, stamp - 35)))
    };
    assert_eq!(passed(steady(|number| number).flat_map(second_eye)).1, 4);
}

#[test]
fn a_stamp_that_is_ahead_waits_for_its_time_and_costs_no_other() {
    let (all, dropped) = passed(steady(|number| if number == 100 { 300 } else { number }));
    assert_eq!((all.iter().filter(|(stamp, _)| *stamp == 3000).count(), dropped), (2, 0));
    assert!(all.iter().all(|(stamp, left)| left > stamp));
}
