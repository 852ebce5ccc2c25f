//! The rules that put gaze on a camera's picture and on its clock.

use std::sync::Arc;

use scanpath_engine::clock::mapping::Mapping;
use scanpath_engine::data::{Kind, Point, Size, Time};

use super::clocks::{Tie, gaze_mapping};
use super::video::camera::TrackerClock;
use super::{Camera, Placement, Sources, StreamRequest};
use crate::formats::gaze::settings::{Screen, Settings};
use crate::formats::gaze::{Sample, Space, TimeBase};
use crate::formats::testing::folder_with;

#[test]
fn a_position_reaches_the_frame_from_each_space() {
    let screen = Some(Screen { size: Size::new(400, 100), metres: None });
    let on_screen = Settings { screen, ..Settings::default() };
    let in_a_corner = Settings {
        video_on_screen: Some((Point { x: 300.0, y: 0.0 }, Size::new(100, 50))),
        ..on_screen.clone()
    };
    let shifted = Settings { shift: Some([5.0, -5.0]), ..Settings::default() };
    for (about, settings, space, position, expected) in [
        ("frame pixels", &Settings::default(), Space::FRAME_PIXELS, [50.0, 20.0], [50.0, 20.0]),
        ("frame fractions", &Settings::default(), Space::FRAME_FRACTIONS, [0.25, 0.2], [50.0, 20.0]),
        ("y from the bottom", &Settings::default(), Space::PUPIL_CORE, [0.25, 0.8], [50.0, 20.0]),
        ("a video in the screen's middle", &on_screen, Space::SCREEN_PIXELS, [150.0, 20.0], [50.0, 20.0]),
        ("the same in fractions", &on_screen, Space::SCREEN_FRACTIONS, [0.375, 0.2], [50.0, 20.0]),
        ("a small video in a corner", &in_a_corner, Space::SCREEN_PIXELS, [325.0, 10.0], [50.0, 20.0]),
        (
            "from the centre",
            &on_screen,
            Space { from_centre: true, y_up: true, ..Space::SCREEN_PIXELS },
            [-50.0, 30.0],
            [50.0, 20.0],
        ),
        ("a corrected offset", &shifted, Space::FRAME_PIXELS, [50.0, 20.0], [55.0, 15.0]),
    ] {
        let camera = Camera::default();
        camera.show_size(Size::new(200, 100));
        let placement = Placement::new(settings, space, &Default::default(), Some(&camera)).unwrap();
        let placed = placement.place(Sample { time: Time::ZERO, position: Some(position), pupil: None });
        let Point { x, y } = placed.position.unwrap();
        assert_eq!([x.round(), y.round()], expected, "{about}");
    }
}

#[test]
fn pixels_with_no_video_and_no_screen_are_refused() {
    let fault =
        Placement::new(&Settings::default(), Space::FRAME_PIXELS, &Default::default(), None).err().unwrap();
    assert!(fault.to_string().contains("gaze.screen.size"));
}

#[test]
fn the_first_sample_is_placed_by_what_is_known_of_its_clock() {
    let at = |seconds: i64| Time::from_millis(1000 * seconds);
    let stamps = Some(TrackerClock { origin: at(500), mapping: Mapping::shift(at(500), Time::ZERO) });
    let folder = folder_with(&[("gaze.csv", b"time,x,y\n0,1,1\n")]);
    let sources = Sources::of(folder.path()).unwrap();
    // The camera's first frame is at 0 s. Each row ends with where the sample goes, and whether that is
    // assumed.
    for (about, base, tracker, offset, first, expected) in [
        ("the recording's own clock", TimeBase::Recording, None, None, 700, (700, false)),
        ("the camera's", TimeBase::Camera, None, None, 3, (3, false)),
        ("a tracker that stamped the frames", TimeBase::Tracker, stamps, None, 502, (2, false)),
        ("one that did not", TimeBase::Tracker, None, None, 502, (0, true)),
        ("the same with an offset", TimeBase::Tracker, None, Some(4), 502, (4, false)),
        ("a table that begins near 0", TimeBase::Unknown, stamps, None, 3, (3, true)),
        ("one that begins near the frames' stamps", TimeBase::Unknown, stamps, None, 502, (2, false)),
        ("one that begins anywhere", TimeBase::Unknown, None, None, 502, (0, true)),
    ] {
        let mut stream =
            sources.locate(&[StreamRequest::named("gaze", "gaze", Kind::Gaze)], false).unwrap().remove(0);
        stream.camera = Some(Arc::new(Camera { tracker, ..Camera::default() }));
        stream.keys.timing.offset = offset.map(at);
        let (mapping, tie) = gaze_mapping(&stream, stream.input().unwrap(), base, &[], at(first)).unwrap();
        let is_assumed = matches!(tie, Tie::NearZero | Tie::Assumed);
        assert_eq!((mapping.apply(at(first)), is_assumed), (at(expected.0), expected.1), "{about}");
    }
}
