use scanpath_engine::data::Rect;

use super::*;

/// The overview of `frames` and of `looks`, each with its start in milliseconds and its label.
fn overview_of(frames: impl Iterator<Item = Frame>, looks: impl Iterator<Item = (i64, String)>) -> Overview {
    let overview = Arc::<Mutex<Overview>>::default();
    let frames = frames.map(|frame| (0, frame.into())).collect();
    let patches = Output::of(Behaviour::thread(FrameSurvey::new(overview.clone()).unwrap()), frames)
        .emitted::<Message>(0);
    let look = |(start, text): (i64, String)| {
        let event = Event::new(Time::from_millis(start)..Time::from_millis(start + 100), "fixation");
        (1, Event { label: Some(Label::new(Some(text.into()), None)), ..event }.into())
    };
    let messages = patches.into_iter().map(|patch| (0, patch)).chain(looks.map(look)).collect();
    Output::of(Behaviour::thread(LookSurvey::new(overview.clone())), messages);
    std::mem::take(&mut *lock(&overview))
}

/// Frames of 100 ms, each with one gaze sample.
fn frames(count: i64) -> impl Iterator<Item = Frame> {
    let frame = |number: i64| Frame::sample(number as u64, 100 * number, 100 * number + 100);
    (0..count).map(move |number| frame(number).with_gaze(&[[10.0 + 3.0 * (number % 2) as f64, 1.0]]))
}

#[test]
fn a_rare_label_keeps_its_thumbnail_when_a_common_one_is_thinned() {
    let looks = (0..700).map(|number| (100 * number, if number == 3 { "rare" } else { "usual" }.to_owned()));
    let times = Vec::from_iter(overview_of(frames(700), looks).thumbnails.iter().map(|kept| kept.time));
    assert_eq!(times.len(), MOST_THUMBNAILS);
    assert!(times.contains(&0.35));
    assert!(times[MOST_THUMBNAILS - 1] > 69.0);
}

#[test]
fn a_fixation_long_after_the_last_frame_has_no_thumbnail() {
    assert!(overview_of(frames(2), [(5000, "late".to_owned())].into_iter()).thumbnails.is_empty());
}

#[test]
fn a_missing_frame_is_a_gap() {
    let frames = frames(20).filter(|frame| !(8..12).contains(&frame.number));
    let quality = overview_of(frames, [].into_iter()).quality;
    assert_eq!((quality.samples, quality.rate), (16, Some(10.0)));
    assert_eq!((quality.gaps, quality.longest_gap), (1, Some(0.5)));
}

#[test]
fn gaze_that_ends_before_the_video_leaves_a_gap() {
    let frames = frames(10).chain([Frame::sample(10, 1000, 3000)]);
    assert_eq!(overview_of(frames, [].into_iter()).quality.longest_gap, Some(2.1));
}

#[test]
fn only_steps_within_fixations_count_for_the_precision() {
    let jumping =
        frames(10).map(|frame| if frame.number < 2 { frame } else { frame.with_gaze(&[[90.0, 40.0]]) });
    let quality = overview_of(jumping, [(0, "a".to_owned())].into_iter()).quality;
    assert_eq!(quality.precision_pixels, Some(3.0));
}

#[test]
fn fixations_are_placed_on_what_a_crop_has_left() {
    let part = Rect { x: 50, y: 10, size: Size::new(20, 20) };
    let cropped = frames(1).map(|frame| frame.showing(frame.picture.cropped(part), |gaze| gaze, 1.0));
    assert_eq!(overview_of(cropped, [].into_iter()).view.unwrap().place([0.5, 0.5]), [0.0, 0.75]);
}
