//! Maps a stream's own clock to the recording's.

use crate::config::{FromValue, Keys, Shape, Value, quantity};
use crate::data::Time;
use crate::notices;

const MAX_SYNC_POINTS: usize = 2000;
/// Real clocks differ by a few hundred parts in a million. Beyond this, something else is wrong.
const MAX_DRIFT: f64 = 0.05;

/// What a user says about a stream's clock.
#[derive(Debug, Clone, Default)]
pub struct Timing {
    pub offset: Option<Time>,
    drift: Option<f64>,
    /// The line through the `sync` points, and how well it fits them.
    sync: Option<(Mapping, String)>,
}

struct Drift(f64);

impl FromValue for Drift {
    fn shape() -> Shape {
        Shape::Quantity(vec!["ppm"])
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        let (number, each) = quantity(value, &[("ppm", 1e-6)], "200ppm")?;
        (number.abs() * each <= MAX_DRIFT)
            .then_some(Self(number * each))
            .ok_or_else(|| "the limit is 50000ppm".to_owned())
    }
}

impl Timing {
    pub fn read(keys: &mut Keys) -> Self {
        let offset =
            keys.optional("offset", "Added to the stream's times: `90s` if it starts 90 s after the video.");
        let about = "How much its clock gains on the recording's, such as `200ppm`; negative if it loses.";
        let drift = keys.optional("drift", about).map(|Drift(drift)| drift);
        let points: Option<Vec<[Time; 2]>> = keys.optional(
            "sync",
            "Instead of those two: pairs `[its time, the recording's time]` of the same moments, such as \
             `[[12.5s, 2s], [1912.9s, 1902s]]`.",
        );
        if keys.has("sync") && (keys.has("offset") || keys.has("drift")) {
            keys.reject("sync", "it replaces `offset` and `drift`; keep one or the other");
        }
        let sync = points.and_then(|points| fit(&points).map_err(|fault| keys.reject("sync", &fault)).ok());
        Self { offset, drift, sync }
    }

    pub fn or(self, fallback: &Self) -> Self {
        if self.sync.is_some() {
            return self;
        }
        let is_silent = self.offset.is_none() && self.drift.is_none();
        Self {
            offset: self.offset.or(fallback.offset),
            drift: self.drift.or(fallback.drift),
            sync: fallback.sync.clone().filter(|_| is_silent),
        }
    }

    /// Only the offset applies to a live stream, whose drift is tracked as it runs.
    pub fn check_for_live(&self) -> crate::error::Result<()> {
        if self.drift.is_none() && self.sync.is_none() {
            return Ok(());
        }
        notices::doubt(
            "unused-setting",
            "`drift` and `sync` have no effect on a live stream; keep only `offset`",
        )
    }

    /// Whether the user has said where the stream lies.
    pub fn is_placed(&self) -> bool {
        self.offset.is_some() || self.has_sync()
    }

    pub fn has_sync(&self) -> bool {
        self.sync.is_some()
    }

    /// The mapping for a stream whose time `zero` would be the first frame if the user had said nothing.
    pub fn mapping(&self, zero: Time) -> Mapping {
        if let Some((mapping, quality)) = &self.sync {
            notices::note("sync-fit", quality);
            return *mapping;
        }
        let gain = (1.0 + self.drift.unwrap_or_default()).recip() - 1.0;
        Mapping { own: zero, recording: self.offset.unwrap_or_default(), gain }
    }
}

/// A straight line through one moment on both clocks.
#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Mapping {
    #[serde(with = "nanoseconds")]
    own: Time,
    #[serde(with = "nanoseconds")]
    recording: Time,
    /// The slope minus 1. Only this small part goes through floats, so timestamps keep their nanoseconds.
    gain: f64,
}

/// Stores a time exactly, which seconds since 1970 would not.
mod nanoseconds {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::data::Time;

    pub fn serialize<S: Serializer>(time: &Time, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i64(time.nanos())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
        i64::deserialize(deserializer).map(Time::from_nanos)
    }
}

impl Mapping {
    /// It takes the time `own` to `recording`, and keeps lengths as they are.
    pub fn shift(own: Time, recording: Time) -> Self {
        Self { own, recording, gain: 0.0 }
    }

    /// This mapping, followed by `next`.
    pub fn then(&self, next: &Self) -> Self {
        let gain = self.gain + next.gain + self.gain * next.gain;
        Self { own: self.own, recording: next.apply(self.recording), gain }
    }

    pub fn apply(&self, time: Time) -> Time {
        let elapsed = time.counted_from(self.own);
        Time::from_nanos((elapsed.nanos() as f64 * self.gain).round() as i64)
            .after(elapsed)
            .after(self.recording)
    }

    pub fn reverse(&self) -> Self {
        Self { own: self.recording, recording: self.own, gain: (1.0 + self.gain).recip() - 1.0 }
    }
}

/// Fits the sync points, leaving out those that the others contradict.
fn fit(pairs: &[[Time; 2]]) -> Result<(Mapping, String), String> {
    if !(1..=MAX_SYNC_POINTS).contains(&pairs.len()) {
        return Err(format!("it takes from 1 to {MAX_SYNC_POINTS} pairs"));
    }
    let [own, recording] = pairs[0];
    let point = |pair: &[Time; 2]| {
        [
            pair[0].counted_from(own).seconds(),
            pair[1].counted_from(recording).counted_from(pair[0].counted_from(own)).seconds(),
        ]
    };
    let mut points: Vec<[f64; 2]> = pairs.iter().map(point).collect();
    let rough = Line::by_medians(&points);
    let limit = (6.0 * median(points.iter().map(|&point| rough.miss(point)).collect())).max(0.002);
    points.retain(|&point| rough.miss(point) <= limit);
    let line = Line::huber(&points, f64::INFINITY);
    if line.slope.abs() > MAX_DRIFT {
        return Err(format!(
            "the points make one clock run {:.4} times as fast as the other; check their order and units",
            1.0 + line.slope
        ));
    }
    let worst = points.iter().map(|&point| line.miss(point)).fold(0.0, f64::max);
    let quality = format!(
        "sync: a drift of {:.1} ppm fits {} of {} points within {:.1} ms",
        ((1.0 + line.slope).recip() - 1.0) * 1e6,
        points.len(),
        pairs.len(),
        worst * 1e3
    );
    let recording = Time::from_seconds(line.at(0.0)).unwrap_or_default().after(recording);
    Ok((Mapping { own, recording, gain: line.slope }, quality))
}

/// The median, or 0 if there are no values.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).map_or(0.0, |upper| upper.midpoint(values[(values.len() - 1) / 2]))
}

#[derive(Debug, Clone, Copy)]
pub struct Line {
    through: [f64; 2],
    slope: f64,
}

impl Line {
    pub fn at(&self, x: f64) -> f64 {
        self.through[1] + self.slope * (x - self.through[0])
    }

    fn miss(&self, [x, y]: [f64; 2]) -> f64 {
        (self.at(x) - y).abs()
    }

    /// Siegel's repeated medians, which stand up to half the points being wrong.
    fn by_medians(points: &[[f64; 2]]) -> Self {
        let slopes_from = |a: &[f64; 2]| {
            median(points.iter().filter(|b| b[0] != a[0]).map(|b| (b[1] - a[1]) / (b[0] - a[0])).collect())
        };
        let slope = median(points.iter().map(slopes_from).collect());
        Self { through: [0.0, median(points.iter().map(|[x, y]| y - slope * x).collect())], slope }
    }

    /// Least squares in which a point further off than `outlying` counts by its distance, not its square.
    pub fn huber(points: &[[f64; 2]], outlying: f64) -> Self {
        let mut line: Option<Self> = None;
        for _ in 0..200 {
            let weights: Vec<f64> = points
                .iter()
                .map(|&point| line.map_or(1.0, |line| (outlying / line.miss(point)).min(1.0)))
                .collect();
            let sum = |term: &dyn Fn(&[f64; 2]) -> f64| {
                points.iter().zip(&weights).map(|(point, weight)| weight * term(point)).sum::<f64>()
            };
            let through = [0, 1].map(|axis| sum(&|point| point[axis]) / sum(&|_| 1.0));
            let spread = sum(&|[x, _]| (x - through[0]).powi(2));
            let slope = if spread > 1e-12 {
                sum(&|[x, y]| (x - through[0]) * (y - through[1])) / spread
            } else {
                0.0
            };
            line = Some(Self { through, slope });
        }
        line.expect("there has been a round")
    }
}
