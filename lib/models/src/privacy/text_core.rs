//! The shapes that the text detector marks. It marks only the core of a line of text.

/// The threshold for a row of repeated marks: the mean of its autocorrelation at one pitch and its negated
/// autocorrelation at half a pitch. Short or evenly spaced text can reach it too, so a row must have at least
/// `FEWEST_MARKS`.
const ALIKE: f32 = 0.65;
const FEWEST_MARKS: usize = 6;
/// The marks of such a row are at most this many times its thickness apart.
const WIDEST_PITCH: usize = 5;

/// A connected component of pixels, each as `[x, y]`.
pub struct Core {
    pub from: [usize; 2],
    pub to: [usize; 2],
    pub pixels: Vec<[usize; 2]>,
    /// The mean score of its pixels.
    pub score: f32,
}

impl Core {
    /// Finds the connected components whose `scores` are above `least`, and sets those scores to 0.
    pub fn all_in(scores: &mut [f32], width: usize, least: f32) -> Vec<Self> {
        let mut found = Vec::new();
        for first in 0..scores.len() {
            if scores[first] <= least {
                continue;
            }
            let mut core = Self { from: [usize::MAX; 2], to: [0; 2], pixels: Vec::new(), score: 0.0 };
            let mut next = vec![first];
            while let Some(at) = next.pop() {
                let Some(score) = scores.get_mut(at).filter(|score| **score > least) else { continue };
                let (x, y) = (at % width, at / width);
                core.pixels.push([x, y]);
                core.score += std::mem::take(score);
                core.from = [core.from[0].min(x), core.from[1].min(y)];
                core.to = [core.to[0].max(x + 1), core.to[1].max(y + 1)];
                let sides = [(x > 0).then(|| at - 1), (x + 1 < width).then_some(at + 1)];
                next.extend(sides.into_iter().chain([at.checked_sub(width), Some(at + width)]).flatten());
            }
            found.push(Self { score: core.score / core.pixels.len() as f32, ..core });
        }
        found
    }

    pub fn sides(&self) -> [f64; 2] {
        [0, 1].map(|axis| (self.to[axis] - self.from[axis]) as f64)
    }

    pub fn area(&self) -> f64 {
        self.pixels.len() as f64
    }

    /// The mean `brightness` at each step along its longest direction, less that of all steps.
    fn profile(&self, brightness: impl Fn([usize; 2]) -> f32) -> Vec<f32> {
        let mean = |term: &dyn Fn(f64, f64) -> f64| {
            self.pixels.iter().map(|&[x, y]| term(x as f64, y as f64)).sum::<f64>() / self.area()
        };
        let middle_x = mean(&|x, _| x);
        let middle_y = mean(&|_, y| y);
        let slant = mean(&|x, y| 2.0 * (x - middle_x) * (y - middle_y));
        let flatness = mean(&|x, y| (x - middle_x).powi(2) - (y - middle_y).powi(2));
        let (sine, cosine) = (slant.atan2(flatness) / 2.0).sin_cos();
        let mut steps = std::collections::BTreeMap::<i64, (f32, f32)>::new();
        for &[x, y] in &self.pixels {
            let (sum, count) = steps.entry((x as f64 * cosine + y as f64 * sine).round() as i64).or_default();
            *sum += brightness([x, y]);
            *count += 1.0;
        }
        let profile = Vec::from_iter(steps.into_values().map(|(sum, count)| sum / count));
        let level = profile.iter().sum::<f32>() / profile.len() as f32;
        profile.into_iter().map(|value| value - level).collect()
    }

    /// How many marks it has, if it is a row of like ones at even steps, as a spine's vertebrae are.
    pub fn like_marks(&self, brightness: impl Fn([usize; 2]) -> f32) -> Option<usize> {
        let profile = self.profile(brightness);
        let product = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let correlation = |lag: usize| {
            let early = &profile[..profile.len() - lag];
            let late = &profile[lag..];
            product(early, late) / (product(early, early) * product(late, late)).sqrt()
        };
        let thickness = self.pixels.len() / profile.len();
        let pitches = thickness.max(2)..=(profile.len() / FEWEST_MARKS).min(WIDEST_PITCH * thickness);
        let likeness = pitches.map(|pitch| ((correlation(pitch) - correlation(pitch / 2)) / 2.0, pitch));
        let best = likeness.filter(|(likeness, _)| *likeness >= ALIKE).max_by(|a, b| a.0.total_cmp(&b.0));
        best.map(|(_, pitch)| profile.len() / pitch)
    }
}

#[test]
fn a_core_does_not_wrap_around_the_edge() {
    let mut scores = [0.0, 0.9, 0.9, 0.5, 0.0, 0.0, 0.7, 0.0, 0.0];
    let cores = Core::all_in(&mut scores, 3, 0.2);
    let found = Vec::from_iter(cores.iter().map(|core| (core.from, core.to, core.area())));
    assert_eq!(found, [([1, 0], [3, 1], 2.0), ([0, 1], [1, 3], 2.0)]);
}

#[test]
fn only_like_marks_at_even_steps_are_a_row() {
    let core = Core::all_in(&mut [1.0; 200 * 4], 200, 0.2).remove(0);
    assert_eq!(core.like_marks(|[x, _]| f32::from(x % 10 < 5)), Some(20));
    assert_eq!(core.like_marks(|[x, _]| f32::from(x * x % 211 < 90)), None);
    assert_eq!(core.like_marks(|[x, _]| x as f32), None);
}
