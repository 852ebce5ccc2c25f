use std::sync::Arc;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use scanpath_engine::data::Rect;

use super::Surface;
use crate::operator::testing::run;
use crate::operator::typed::*;

const SIZE: Size = Size::new(480, 360);

/// Grey rectangles on top of each other.
fn collage(seed: u64) -> Vec<u8> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut rgb = vec![128; 3 * SIZE.area()];
    for _ in 0..900 {
        let [x, y, width, height] = [450, 330, 25, 25].map(|most| random.random_range(0..most));
        let grey = random.random();
        (y..y + height + 5).for_each(|row| rgb[3 * (480 * row + x)..][..3 * (width + 5)].fill(grey));
    }
    rgb
}

#[test]
fn gaze_follows_the_picture_between_frames_and_is_lost_without_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("poster.png");
    image::RgbImage::from_raw(SIZE.width, SIZE.height, collage(1)).unwrap().save(&path).unwrap();
    let frame = |number: i64, seed, x| {
        let part = Rect { x, y: 30, size: Size::new(400, 300) };
        let picture = Picture::rgb(SIZE, collage(seed)).unwrap().cropped(part);
        let mut frame = Frame { picture, ..Frame::sample(number as u64, number * 40, number * 40 + 40) };
        let sample =
            |millis| Gaze::new(Time::from_millis(millis), Some(Point { x: 100.0, y: 50.0 }), part.size);
        let messages = [number * 40, number * 40 + 20].map(|millis| sample(millis).into()).into();
        frame.attach(scanpath_engine::data::Attachment::new("gaze", messages));
        (0, frame.into())
    };
    let out = run::<Surface>(
        &format!("picture: {}", path.display()),
        [frame(0, 1, 20), frame(1, 1, 28), frame(2, 2, 0)],
    );
    let rounded = |sample: Gaze| sample.position.map(|at| [at.x.round(), at.y.round()]);
    let places = Vec::from_iter(out.emitted::<Gaze>(0).into_iter().map(rounded));
    let on_it = [120.0, 124.0, 128.0, 128.0].map(|x| Some([x, 80.0]));
    assert_eq!(places, [&on_it[..], &[None; 2]].concat());
    assert!(out.emitted::<Arc<Frame>>(1).iter().all(|frame| frame.picture.size() == SIZE));
}
