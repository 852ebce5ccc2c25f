use scanpath_engine::data::{Lens, Viewing};
use scanpath_io::formats::gaze::scene_camera::Optics;

use super::*;
use crate::operator::testing::run;

/// Runs 500 Hz gaze whose x in degrees is `path` of the time in milliseconds.
fn filter_with(keys: &str, until: i64, path: impl Fn(i64) -> Option<f64>) -> Output {
    let viewing =
        Some(Viewing { middle: Point { x: 0.0, y: 0.0 }, pixel: [1_f64.to_radians(); 2], lens: None });
    let sample = |at: i64| {
        let position = path(at).map(|x| Point { x, y: 0.0 });
        (0, Gaze { viewing, ..Gaze::new(Time::from_millis(at), position, Size::new(10, 10)) }.into())
    };
    run::<Fixations>(keys, (0..until).step_by(2).map(sample))
}

/// The fixations' spans in milliseconds, and the labels.
fn filter(until: i64, path: impl Fn(i64) -> Option<f64>) -> (Vec<(i64, i64)>, Vec<Movement>) {
    let out = filter_with("{ window: 20ms, settle: 0s }", until, path);
    let spans = out.emitted(TABLE).into_iter().map(|event: Event| (event.start.millis(), event.end.millis()));
    (spans.collect(), out.emitted(0).into_iter().map(|sample: Gaze| sample.movement.unwrap()).collect())
}

#[test]
fn samples_that_keep_removes_are_no_losses() {
    let out = filter_with("{ keep: fixations, window: 20ms, settle: 0s }", 600, |at| {
        Some((at - 300).clamp(0, 30) as f64 / 5.0)
    });
    assert_eq!((out.emitted::<Gaze>(0).len(), out.filtered(), out.dropped()), (268, 32, 0));
}

#[test]
fn a_saccade_parts_two_fixations() {
    let (spans, labels) = filter(600, |at| Some((at - 300).clamp(0, 30) as f64 / 5.0));
    assert_eq!(spans, [(10, 292), (338, 588)]);
    assert_eq!((labels.len(), labels[100], labels[158]), (300, Movement::Fixation, Movement::Saccade));
}

#[test]
fn a_saccade_has_its_measures_and_a_blink_its_times() {
    let path = |at: i64| (!(500..600).contains(&at)).then(|| -((at - 300).clamp(0, 30) as f64) / 5.0);
    let out = filter_with("{}", 900, path);
    let [saccade]: [Event; 1] = out.emitted(SACCADES).try_into().unwrap();
    let measures = saccade.measures.unwrap();
    let rounded = [measures.amplitude, measures.peak_speed, measures.direction].map(|it| it.unwrap().round());
    assert_eq!((saccade.start.millis(), saccade.end.millis(), rounded), (298, 332, [6.0, 200.0, 180.0]));
    let [blink]: [Event; 1] = out.emitted(BLINKS).try_into().unwrap();
    assert_eq!((blink.start.millis(), blink.end.millis()), (500, 598));
}

#[test]
fn a_short_loss_is_bridged_and_a_blink_is_not() {
    let (spans, labels) = filter(600, |at| (!(200..260).contains(&at)).then_some(1.0));
    assert_eq!((spans.len(), labels[110]), (1, Movement::Lost));
    assert_eq!(filter(600, |at| (!(200..300).contains(&at)).then_some(1.0)).0.len(), 2);
}

#[test]
fn a_flick_that_comes_back_is_merged_and_a_brief_stop_is_discarded() {
    assert_eq!(filter(600, |at| Some(if (300..320).contains(&at) { 3.0 } else { 0.0 })).0, [(10, 588)]);
    assert_eq!(filter(600, |at| Some(f64::from(u8::from(at >= 300) + u8::from(at >= 360)) * 3.0)).0.len(), 2);
}

/// The fixations of a wearer who turns at 150 degrees a second from 300 to 600 ms, in a scene of blobs. The
/// camera has two pixels to a degree, and `gaze` gives x from how far the scene has moved.
fn while_turning(has_frames: bool, gaze: impl Fn(i64, f64) -> f64) -> usize {
    let size = Size::new(200, 100);
    let viewing = Some(Optics { degrees: 100.0, lens: Lens::Fisheye }.viewing(size, size));
    let moved = |at: i64| (at - 300).clamp(0, 300) as f64 * 0.3;
    let sample = |at: i64| {
        let position = Some(Point { x: gaze(at, moved(at)), y: 50.0 });
        (0, Gaze { viewing, ..Gaze::new(Time::from_millis(at), position, size) }.into())
    };
    let frame = |at: i64| {
        let grey = |pixel: usize| {
            let (x, y) = ((pixel % 200) as f64 - moved(at), (pixel / 200) as f64);
            [(128.0 + 60.0 * (x / 9.0 + (y / 7.0).sin()).sin() + 60.0 * (x / 23.0 + y / 11.0).cos()) as u8; 3]
        };
        let picture = Picture::rgb(size, (0..size.area()).flat_map(grey).collect()).unwrap();
        (FRAMES, Frame::new(0, Time::from_millis(at), Time::from_millis(at + 30), picture).into())
    };
    let frames = (0..900).step_by(30).filter(|_| has_frames).map(frame);
    run::<Fixations>("{}", (0..900).step_by(5).map(sample).chain(frames)).emitted::<Event>(TABLE).len()
}

#[test]
fn watching_a_thing_while_turning_is_one_fixation() {
    assert_eq!(while_turning(true, |_, moved| 50.0 + moved), 1);
    assert_eq!(while_turning(false, |_, moved| 50.0 + moved), 2);
}

#[test]
fn a_thing_that_is_carried_along_is_one_fixation_and_a_saccade_in_a_turn_still_counts() {
    assert_eq!(while_turning(true, |_, _| 100.0), 1);
    assert_eq!(while_turning(true, |at, moved| 50.0 + moved + (at - 440).clamp(0, 20) as f64), 2);
}
