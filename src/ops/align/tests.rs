use super::*;
use crate::operator::testing::run;

/// A sample whose x is its time in milliseconds, unless it is lost.
fn gaze(at: i64, good: bool) -> (usize, Message) {
    let position = good.then_some(Point { x: at as f64, y: 10.0 });
    (1, Gaze::new(Time::from_millis(at), position, Size::new(100, 50)).into())
}

/// Aligns with frames at 0, 40 and 60 ms, the last of which ends at 80.
fn align(assign: &str, inputs: Vec<(usize, Message)>) -> (Vec<Arc<Frame>>, u64) {
    let frames = [(0, 0, 40), (1, 40, 60), (2, 60, 80)]
        .map(|(number, from, to)| (0, Frame::sample(number, from, to).into()));
    let out =
        run::<Align>(&format!("{{ assign: {assign}, max_gap: 30ms }}"), inputs.into_iter().chain(frames));
    (out.emitted(0), out.dropped())
}

fn xs(frames: &[Arc<Frame>]) -> Vec<Vec<f64>> {
    frames.iter().map(|frame| frame.gaze().map(|sample| sample.position.unwrap().x).collect()).collect()
}

/// For each frame, the starts in milliseconds of what came by `input`.
fn starts(frames: &[Arc<Frame>], input: &str) -> Vec<Vec<i64>> {
    frames
        .iter()
        .map(|frame| frame.attached(input).map(|(_, message)| message.time().millis()).collect())
        .collect()
}

fn samples() -> Vec<(usize, Message)> {
    [-30, -5, 0, 19, 20, 39, 40, 55, 79, 80].map(|at| gaze(at, true)).into()
}

#[test]
fn during_gives_a_frame_its_own_time_up_to_the_next() {
    let (frames, dropped) = align("during", samples());
    assert_eq!((xs(&frames), dropped), (vec![vec![0., 19., 20., 39.], vec![40., 55.], vec![79.]], 3));
}

#[test]
fn nearest_splits_half_way_and_gives_a_tie_to_the_later_frame() {
    let (frames, dropped) = align("nearest", samples());
    assert_eq!((xs(&frames), dropped), (vec![vec![-5., 0., 19.], vec![20., 39., 40.], vec![55., 79.]], 2));
}

#[test]
fn interpolation_bridges_a_short_loss_and_no_long_one() {
    let inputs = vec![gaze(-10, true), gaze(1, false), gaze(10, true), gaze(41, true), gaze(60, true)];
    assert_eq!(xs(&align("interpolate", inputs).0), [vec![0.], vec![], vec![60.]]);
}

#[test]
fn nothing_is_extrapolated() {
    assert_eq!(
        xs(&align("interpolate", vec![gaze(30, true), gaze(50, true)]).0),
        [vec![], vec![40.], vec![]]
    );
}

#[test]
fn sound_is_cut_at_the_sample_where_the_frame_changes() {
    let chunk = |from: i64| {
        (
            2,
            Audio::new(Time::from_millis(from), 1000, Vec::from_iter((from..from + 50).map(|at| at as f32)))
                .into(),
        )
    };
    let (frames, dropped) = align("during", vec![chunk(-15), chunk(35)]);
    for (frame, span) in frames.iter().zip([0..40, 40..60, 60..80]) {
        let chunks = frame.attached("audio").flat_map(|(_, chunk)| Audio::try_from(chunk.clone()));
        assert_eq!(
            Vec::from_iter(chunks.flat_map(|chunk| chunk.samples.to_vec())),
            Vec::from_iter(span.map(|at| at as f32))
        );
    }
    assert_eq!(dropped, 15 + 5);
}

#[test]
fn a_signal_goes_by_its_time_however_gaze_is_assigned() {
    let sample = |at| (4, Signal::new(Time::from_millis(at), ["a".to_owned()].into(), [1.0]).into());
    let (frames, dropped) = align("nearest", [-1, 0, 39, 40, 79, 80].map(sample).into());
    assert_eq!((starts(&frames, "signals"), dropped), (vec![vec![0, 39], vec![40], vec![79]], 2));
}

#[test]
fn an_event_is_given_to_every_frame_that_it_touches() {
    let event =
        |(start, end)| (5, Event::new(Time::from_millis(start)..Time::from_millis(end), "trial").into());
    let (frames, dropped) =
        align("during", [(-90, -50), (-10, 45), (40, 40), (50, 60), (90, 95)].map(event).into());
    assert_eq!((starts(&frames, "events"), dropped), (vec![vec![-10], vec![-10, 40, 50], vec![]], 2));
}

#[test]
fn a_view_is_what_the_other_camera_showed_at_the_start() {
    let view = |(from, to)| (6, Frame::sample(0, from, to).into());
    let (frames, dropped) = align("during", [(10, 20), (20, 40), (40, 50), (50, 70)].map(view).into());
    assert_eq!((starts(&frames, "views"), dropped), (vec![vec![], vec![40], vec![50]], 0));
}

#[test]
fn gaze_is_moved_into_a_frame_that_was_cropped_first() {
    let frame = Frame::sample(0, 0, 40);
    let picture = frame.picture.cropped(scanpath_engine::data::Rect { x: 20, y: 0, size: Size::new(40, 50) });
    let out = run::<Align>("{}", [(0, Frame { picture, ..frame }.into()), gaze(30, true)]);
    assert_eq!(xs(&out.emitted(0)), [[10.0]]);
}

#[test]
fn a_blink_does_not_stall_the_join() {
    let gaze = InputStream {
        input: "gaze",
        name: String::new(),
        kind: Kind::Gaze,
        carries: Vec::new(),
        is_absent: false,
        source: String::new(),
    };
    let config = Align { assign: Assign::During, max_gap: Duration::ZERO };
    let mut aligner = Aligner::new(config, [(1, &gaze)].into_iter());
    let mut out = Output::default();
    aligner.message(0, Frame::sample(0, 0, 40).into(), &mut out).unwrap();
    aligner.advance(Time::from_millis(41), &mut out).unwrap();
    assert_eq!(out.messages.len(), 1);
}
