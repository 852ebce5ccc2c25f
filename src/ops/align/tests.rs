use super::*;
use crate::data::Size;

fn millis(millis: i64) -> Time {
    Time::from_nanos(millis * 1_000_000)
}

/// A sample whose x is its time in milliseconds, unless it is lost.
fn gaze(at: i64, good: bool) -> (usize, Message) {
    let position = good.then_some(Point { x: at as f64, y: 10.0 });
    (1, Message::Gaze(Gaze::new(millis(at), position, Size::new(100, 50))))
}

/// Aligns with frames at 0, 40 and 60 ms, the last of which ends at 80.
fn align(assign: Assign, mut inputs: Vec<(usize, Message)>) -> (Vec<Arc<Frame>>, u64) {
    inputs.extend(
        [Frame::sample(0, 0, 40), Frame::sample(1, 40, 60), Frame::sample(2, 60, 80)]
            .map(|frame| (0, frame.into())),
    );
    let out =
        Output::of(Align::new(Config { assign, max_gap: Duration::from_millis(30) }, true, true), inputs);
    let frames = out
        .emitted()
        .map(|message| if let Message::Frame(frame) = message { frame.clone() } else { panic!() });
    (frames.collect(), out.dropped())
}

fn xs(frames: &[Arc<Frame>]) -> Vec<Vec<f64>> {
    let of = |frame: &Arc<Frame>| {
        frame.gaze.as_ref().unwrap().iter().map(|sample| sample.position.unwrap().x).collect()
    };
    frames.iter().map(of).collect()
}

fn samples() -> Vec<(usize, Message)> {
    [-30, -5, 0, 19, 20, 39, 40, 55, 79, 80].map(|at| gaze(at, true)).into()
}

#[test]
fn during_gives_a_frame_its_own_time_up_to_the_next() {
    let (frames, dropped) = align(Assign::During, samples());
    assert_eq!((xs(&frames), dropped), (vec![vec![0., 19., 20., 39.], vec![40., 55.], vec![79.]], 3));
}

#[test]
fn nearest_splits_half_way_and_gives_a_tie_to_the_later_frame() {
    let (frames, dropped) = align(Assign::Nearest, samples());
    assert_eq!((xs(&frames), dropped), (vec![vec![-5., 0., 19.], vec![20., 39., 40.], vec![55., 79.]], 2));
}

#[test]
fn interpolation_bridges_a_short_loss_and_no_long_one() {
    let inputs = vec![gaze(-10, true), gaze(1, false), gaze(10, true), gaze(41, true), gaze(60, true)];
    assert_eq!(xs(&align(Assign::Interpolate, inputs).0), [vec![0.], vec![], vec![60.]]);
}

#[test]
fn nothing_is_extrapolated() {
    assert_eq!(
        xs(&align(Assign::Interpolate, vec![gaze(30, true), gaze(50, true)]).0),
        [vec![], vec![40.], vec![]]
    );
}

#[test]
fn sound_is_cut_at_the_sample_where_the_frame_changes() {
    let chunk = |from: i64| {
        (
            2,
            Message::Audio(Audio {
                time: millis(from),
                rate: 1000,
                samples: (from..from + 50).map(|at| at as f32).collect(),
            }),
        )
    };
    let (frames, dropped) = align(Assign::During, vec![chunk(-15), chunk(35)]);
    for (frame, span) in frames.iter().zip([0..40, 40..60, 60..80]) {
        let heard: Vec<f32> =
            frame.audio.as_ref().unwrap().iter().flat_map(|chunk| chunk.samples.to_vec()).collect();
        assert_eq!(heard, span.map(|at| at as f32).collect::<Vec<_>>());
    }
    assert_eq!(dropped, 15 + 5);
}

#[test]
fn a_blink_does_not_stall_the_join() {
    let (mut align, mut out) = (
        Align::new(Config { assign: Assign::During, max_gap: Duration::ZERO }, true, false),
        Output::default(),
    );
    align.message(0, Frame::sample(0, 0, 40).into(), &mut out).unwrap();
    align.advance(millis(41), &mut out).unwrap();
    assert_eq!(out.emitted().count(), 1);
}
