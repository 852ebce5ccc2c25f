use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use scanpath_engine::data::{Layout, Pixels};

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

/// Pixels that say whether they are put off.
struct Maybe(Picture, bool);

impl Pixels for Maybe {
    fn size(&self) -> Size {
        self.0.size()
    }

    fn bytes(&self) -> usize {
        0
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        self.0.read(reader)
    }

    fn is_put_off(&self) -> bool {
        self.1
    }
}

#[test]
fn it_finds_the_same_freezes_whichever_frames_are_put_off() {
    let mut found = 0;
    for seed in 0..12 {
        let (random, mut greys) = (&mut ChaCha8Rng::seed_from_u64(seed), vec![100_u8]);
        // Stretches that move, stand still, or show each picture up to four times.
        while greys.len() < 300 {
            let repeats = [1, 1, 2, 4, usize::MAX][random.random_range(0..5)];
            for step in 1..random.random_range(2..50) {
                let grey = greys[greys.len() - 1];
                greys.push(if step % repeats == 0 { 100 + (grey - 100 + 9) % 45 } else { grey });
            }
        }
        let at_hand = Vec::from_iter((0..greys.len()).map(|at| at % 15 < 3 || random.random_bool(0.3)));
        let [all, some] = [false, true].map(|puts_off| {
            let frames = greys.iter().enumerate().map(|(at, &grey)| {
                let pixels = Picture::rgb(Size::new(1, 1), vec![grey; 3]).unwrap();
                let picture = Picture::new(Maybe(pixels, puts_off && !at_hand[at]), Default::default());
                (0, Frame { picture, ..Frame::sample(0, 33 * at as i64, 33 * (at as i64 + 1)) }.into())
            });
            let freezes = run::<Freeze>("{}", frames).emitted(0);
            Vec::from_iter(freezes.into_iter().map(|freeze: Event| (freeze.start, freeze.end)))
        });
        assert_eq!(all, some, "seed {seed}");
        found += all.len();
    }
    assert!(found > 5);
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
