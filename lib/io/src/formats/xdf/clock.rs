//! Moves a stream's stamps to the recorder's clock, as pyxdf does without its smoothing.

use scanpath_engine::clock::mapping::{Line, median};

/// Offsets further than this from the line, in seconds, weigh less.
const OUTLYING: f64 = 1e-4;

/// The offsets between two resets of the stream's clock.
struct Segment {
    first: f64,
    last: f64,
    offset: Line,
}

pub struct Corrections {
    segments: Vec<Segment>,
    current: usize,
    previous: f64,
}

/// Which steps lie more than `spreads` median deviations, and more than `seconds`, from the usual one.
fn glitches(steps: &[f64], spreads: f64, seconds: f64) -> Vec<bool> {
    let usual = median(steps.to_vec());
    let deviations: Vec<f64> = steps.iter().map(|step| (step - usual).abs()).collect();
    let limit = (spreads * median(deviations.clone())).max(seconds);
    deviations.iter().map(|&deviation| deviation > limit).collect()
}

impl Corrections {
    pub fn fit(offsets: &[[f64; 2]]) -> Self {
        let steps =
            |axis: usize| offsets.windows(2).map(|pair| pair[1][axis] - pair[0][axis]).collect::<Vec<f64>>();
        let in_time = glitches(&steps(0), 5.0, 5.0);
        let in_value = glitches(&steps(1), 10.0, 1.0);
        let mut glitched = in_time.into_iter().zip(in_value).map(|(time, value)| time && value);
        let between_resets = offsets.chunk_by(|a, b| glitched.next() != Some(true) && b[0] >= a[0]);
        let segment = |points: &[[f64; 2]]| Segment {
            first: points[0][0],
            last: points[points.len() - 1][0],
            offset: Line::huber(points, OUTLYING),
        };
        Self { segments: between_resets.map(segment).collect(), current: 0, previous: f64::MIN }
    }

    /// Takes the stamps in the order of the file. A segment lasts until a stamp is nearer to the next one.
    pub fn apply(&mut self, stamp: f64) -> f64 {
        while let Some([this, next, ..]) = self.segments.get(self.current..)
            && (stamp - this.last).abs() >= (stamp - next.first).abs()
            // Where the clock went back, early stamps are near the next segment too: wait for that step.
            && !(next.first < this.last && stamp >= self.previous - 1.0)
        {
            self.current += 1;
            self.previous = stamp;
        }
        self.previous = stamp;
        stamp + self.segments.get(self.current).map_or(0.0, |segment| segment.offset.at(stamp))
    }
}
