use super::*;
use crate::operator::testing::run;

/// The freezes in milliseconds, of 6 s at 10 frames a second that stand still from 1 s to 5 s.
fn freezes(missing: std::ops::Range<i64>) -> Vec<(i64, i64)> {
    let frame = |number: i64| {
        let grey = if (10..50).contains(&number) { 128 } else { [60, 200][number as usize % 2] };
        let picture = Picture::rgb(Size::new(8, 8), vec![grey; 192]).unwrap();
        (0, Frame { picture, ..Frame::sample(number as u64, number * 100, number * 100 + 100) }.into())
    };
    let out = run::<Freeze>("{}", (0..60).filter(|number| !missing.contains(number)).map(frame));
    out.emitted(0).into_iter().map(|freeze: Event| (freeze.start.millis(), freeze.end.millis())).collect()
}

#[test]
fn a_missing_frame_does_not_cut_a_freeze() {
    assert_eq!(freezes(0..0), [(1000, 5000)]);
    assert_eq!(freezes(25..26), [(1000, 5000)]);
}

#[test]
fn a_camera_that_is_away_is_not_frozen() {
    assert_eq!(freezes(22..38), [(1000, 2200), (3800, 5000)]);
}
