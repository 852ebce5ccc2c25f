//! Fits a line to the moments that two files share, and says how far it can be trusted. Times are in seconds.

use std::ops::Range;

use scanpath_engine::clock::mapping::Line;

/// How far a match by loudness, and one by waveform, may be from a line that it agrees with.
pub const ROUGHLY: f64 = 0.03;
const EXACTLY: f64 = 0.002;
/// Clocks that differ by more are not sought.
const MOST_DRIFT: f64 = 0.003;
/// What the line may be wrong by, anywhere in the shared sound, and still count as sure.
const SURE_WITHIN: f64 = 0.005;

/// What is heard at `time` in one file is heard `offset` later in the other.
#[derive(Clone, Copy)]
pub struct Match {
    pub time: f64,
    pub offset: f64,
}

/// The line that most of `matches` are `within` of, and the matches that are not.
pub fn consensus(matches: &[Match], within: f64) -> Option<(Line, Vec<Match>)> {
    let split = |(a, b): (&Match, &Match)| -> Option<(Vec<Match>, Vec<Match>)> {
        let slope = if a.time == b.time { 0.0 } else { (b.offset - a.offset) / (b.time - a.time) };
        let agrees =
            |other: &&Match| (a.offset + slope * (other.time - a.time) - other.offset).abs() <= within;
        (slope.abs() <= MOST_DRIFT).then(|| matches.iter().partition(agrees))
    };
    let pairs = matches.iter().flat_map(|a| matches.iter().map(move |b| (a, b)));
    let (agreeing, others) = pairs.filter_map(split).max_by_key(|(agreeing, _)| agreeing.len())?;
    let points = Vec::from_iter(agreeing.iter().map(|found| [found.time, found.offset]));
    Some((Line::huber(&points, within / 4.0), others))
}

pub struct Fit {
    /// A time t in the one file is `offset` + t × `pace` in the other.
    pub offset: f64,
    pub pace: f64,
    /// How many stretches were tried, how many agree, and how far the worst of those is from the line.
    pub tried: usize,
    pub agreeing: usize,
    pub worst: f64,
    /// Why it may be wrong by more than 5 ms, if it may.
    pub doubt: Option<String>,
}

impl Fit {
    /// `shared` is the time that both files heard, and `elsewhere` are rough matches far from this line.
    pub fn of(matches: &[Match], tried: usize, shared: Range<f64>, elsewhere: &[Match]) -> Option<Self> {
        let (line, others) = consensus(matches, EXACTLY)?;
        let miss = |found: &Match| (line.at(found.time) - found.offset).abs();
        let agreeing = Vec::from_iter(matches.iter().filter(|found| miss(found) <= EXACTLY));
        let worst = agreeing.iter().map(|found| miss(found)).fold(0.0, f64::max);
        let covered = agreeing.first()?.time..agreeing.last()?.time;
        let beyond = (covered.start - shared.start).max(shared.end - covered.end);
        let at_the_ends = worst.max(0.0001) * (1.0 + 2.0 * beyond / (covered.end - covered.start).max(1e-9));
        let far_off = Vec::from_iter(others.into_iter().filter(|found| miss(found) > SURE_WITHIN));
        let has_own_line = |matches: &[Match], within| {
            consensus(matches, within).is_some_and(|(_, rest)| matches.len() - rest.len() >= 3)
        };
        let doubt = if has_own_line(&far_off, EXACTLY) || has_own_line(elsewhere, ROUGHLY) {
            Some("other stretches agree on another offset, so one file has lost time midway".into())
        } else if agreeing.len() < 3 {
            Some(format!(
                "only {} of {tried} stretches of sound match, which cannot show the drift",
                agreeing.len()
            ))
        } else if at_the_ends > SURE_WITHIN {
            let seconds = covered.end - covered.start;
            Some(format!(
                "the sounds that match lie within {seconds:.0} s, which says little about the drift"
            ))
        } else {
            None
        };
        let pace = 1.0 + line.at(1.0) - line.at(0.0);
        // A drift that the matches cannot show would only do harm beyond them.
        let is_negligible = (pace - 1.0).abs() * (covered.end - covered.start) < worst.max(0.0001);
        let (offset, pace) = if is_negligible {
            (line.at(covered.start.midpoint(covered.end)), 1.0)
        } else {
            (line.at(0.0), pace)
        };
        Some(Self { offset, pace, tried, agreeing: agreeing.len(), worst, doubt })
    }

    pub fn reversed(self) -> Self {
        Self { offset: -self.offset / self.pace, pace: self.pace.recip(), ..self }
    }
}
