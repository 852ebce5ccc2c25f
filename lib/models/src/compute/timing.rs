//! Times the kernels on the work of one window, for `scanpath doctor` to report.

use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use scanpath_engine::data::{Attention, Size};
use scanpath_engine::error::Result;

use super::{Compute, Preparation, agreement};

const FRAME: Size = Size::new(1920, 1080);
const SIZE: Size = Size::new(224, 224);
const ROUNDS: usize = 5;

type Timer = fn(&dyn Compute) -> Result<Duration>;

pub const WORK: [(&str, Timer); 2] =
    [("12 maps of 224 × 224", maps), ("a 1080p frame to a 224 × 224 tensor", tensor)];

pub(crate) fn median(mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let timed = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    };
    let mut times: Vec<Duration> = (0..ROUNDS).map(timed).collect::<Result<_>>()?;
    Ok(*times.select_nth_unstable(ROUNDS / 2).1)
}

fn maps(compute: &dyn Compute) -> Result<Duration> {
    let map = Attention::new(vec![[900, 500], [912, 507], [931, 489]], FRAME, 40.0, SIZE);
    let mut out = vec![0.0; 12 * SIZE.area()];
    median(|| compute.attention(&[&map; 12], &mut out))
}

fn tensor(compute: &dyn Compute) -> Result<Duration> {
    let picture = agreement::noise(FRAME, &mut ChaCha8Rng::seed_from_u64(0));
    let how = Preparation::plain(picture.size().into(), SIZE);
    let mut out = vec![0.0; 3 * SIZE.area()];
    median(|| compute.prepare(&picture, &how, &mut out))
}
