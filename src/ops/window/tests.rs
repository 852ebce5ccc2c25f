use std::sync::Arc;

use super::*;
use crate::operator::testing::run;

/// Each window's start and end in milliseconds, and its frames.
type Made = Vec<(i64, i64, Vec<u64>)>;

fn described(out: &Output) -> Made {
    let describe = |window: Arc<Window>| {
        (window.start.millis(), window.end.millis(), window.frames.iter().map(|frame| frame.number).collect())
    };
    out.emitted(0).into_iter().map(describe).collect()
}

/// Frames of 100 ms with these numbers.
fn frames(numbers: impl Iterator<Item = i64>) -> impl Iterator<Item = (usize, Message)> {
    numbers.map(|number| (0, Frame::sample(number as u64, number * 100, number * 100 + 100).into()))
}

/// Sliding windows over frames that begin at `times`.
fn windows(length: u64, step: u64, frames: u32, times: &[i64]) -> Made {
    let shown =
        (0..).zip(times.windows(2)).map(|(number, span)| (0, Frame::sample(number, span[0], span[1]).into()));
    described(&run::<Windows>(&format!("{{ length: {length}ms, step: {step}ms, frames: {frames} }}"), shown))
}

fn steady(end: i64) -> Vec<i64> {
    (0..=end).step_by(100).collect()
}

#[test]
fn a_short_last_window_keeps_the_grid_and_repeats_its_last_frame() {
    assert_eq!(
        windows(1000, 1000, 4, &steady(1500)),
        [(0, 1000, vec![1, 3, 6, 8]), (1000, 1500, vec![11, 13, 14, 14])]
    );
}

#[test]
fn overlapping_windows_end_with_the_first_that_reaches_the_end() {
    assert_eq!(
        windows(1000, 400, 1, &steady(1500)),
        [(0, 1000, vec![5]), (400, 1400, vec![9]), (800, 1500, vec![13])]
    );
    assert_eq!(windows(1000, 500, 1, &steady(1500)).len(), 2);
}

#[test]
fn a_step_longer_than_the_length_leaves_frames_out() {
    assert_eq!(windows(200, 1000, 1, &steady(1900)), [(0, 200, vec![1]), (1000, 1200, vec![11])]);
}

#[test]
fn a_video_that_begins_late_keeps_the_grid() {
    assert_eq!(
        windows(1000, 1000, 2, &steady(3000)[14..]),
        [(1400, 2000, vec![0, 3]), (2000, 3000, vec![8, 13])]
    );
}

#[test]
fn the_tail_of_the_last_frame_makes_no_window() {
    assert_eq!(windows(1000, 1000, 1, &[0, 501, 1001]), [(0, 1000, vec![0])]);
}

#[test]
fn a_long_frame_is_sampled_as_often_as_it_is_shown_but_not_for_days() {
    assert_eq!(windows(1000, 1000, 2, &[0, 1600, 2000]), [(0, 1000, vec![0, 0]), (1000, 2000, vec![0, 1])]);
    let day = 86_400_000;
    let made = windows(1000, 1000, 1, &[0, day, day + 100]);
    assert_eq!((made.len(), made.last()), (602, Some(&(day, day + 100, vec![1]))));
}

#[test]
fn a_missing_frame_costs_no_window() {
    let out =
        run::<Windows>("{ length: 2s, step: 1s, frames: 2 }", frames((0..40).filter(|&number| number != 15)));
    assert_eq!(
        described(&out),
        [(0, 2000, vec![5, 16]), (1000, 3000, vec![16, 25]), (2000, 4000, vec![25, 35])]
    );
}

#[test]
fn windows_in_which_no_frame_is_shown_are_counted() {
    for (missing, made) in [(10..16, 17), (10..30, 10)] {
        let out = run::<Windows>(
            "{ length: 200ms, frames: 1 }",
            frames((0..40).filter(|number| !missing.contains(number))),
        );
        assert_eq!((described(&out).len() as u64, out.dropped()), (made, 20 - made));
    }
}

/// Windows of up to 1 s and 4 frames, over 5 s of frames.
fn around(keys: &str, inputs: impl IntoIterator<Item = (usize, Message)>) -> Made {
    described(&run::<Windows>(
        &format!("{{ length: 1s, frames: 4, pause: 500ms, {keys} }}"),
        frames(0..50).chain(inputs),
    ))
}

fn event(start: i64, end: i64) -> (usize, Message) {
    (1, Event::new(Time::from_millis(start)..Time::from_millis(end), "trial").into())
}

fn word(start: i64, end: i64, speaker: &str) -> (usize, Message) {
    (
        2,
        Word {
            speaker: Some(speaker.into()),
            ..Word::new(Time::from_millis(start)..Time::from_millis(end), "")
        }
        .into(),
    )
}

#[test]
fn a_window_is_centred_on_an_onset_and_keeps_its_length_at_the_edges() {
    let expected = [
        (-400, 600, vec![0, 0, 2, 4]),
        (2000, 3000, vec![21, 23, 26, 28]),
        (4400, 5400, vec![45, 47, 49, 49]),
    ];
    assert_eq!(around("", [100, 2500, 4900, 8000].map(|start| event(start, 9000))), expected);
}

#[test]
fn with_span_each_trial_gets_one_window_even_if_they_overlap() {
    let made =
        around("span: true, in: { events: trials }", [event(0, 4000), event(1000, 1400), event(2050, 2050)]);
    assert_eq!(
        made,
        [(0, 4000, vec![5, 15, 25, 35]), (1000, 1400, vec![10, 11, 12, 13]), (2050, 2050, vec![20; 4])]
    );
}

#[test]
fn a_short_utterance_is_spanned_and_a_long_one_gives_its_middle() {
    let words = [word(200, 400, "a"), word(500, 600, "a"), word(1500, 3000, "a"), word(3200, 4500, "a")];
    assert_eq!(around("", words), [(200, 600, vec![2, 3, 4, 5]), (2500, 3500, vec![26, 28, 31, 33])]);
}

#[test]
fn speakers_who_overlap_get_a_window_each_in_order() {
    let made = around("", [word(0, 2000, "a"), word(300, 500, "b"), word(2000, 4000, "a")]);
    assert_eq!(Vec::from_iter(made.iter().map(|window| window.0)), [300, 1500]);
}
