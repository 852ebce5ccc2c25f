//! Tells from a head-worn camera's frames whether the wearer turned or moved.

use scanpath_engine::data::{Size, Window};
use scanpath_engine::error::Result;

use crate::compute::{Compute, Cpu};

const SMALL: Size = Size::new(48, 36);
/// How far, in those pixels, the view may have moved between two samples, and how much it may have grown.
const REACH: [i32; 2] = [20, 12];
const ZOOMS: [f32; 5] = [1.0, 0.93, 1.075, 0.85, 1.18];
/// Frames that correlate less than this, however they are laid over one another, tell nothing.
const LEAST_CORRELATION: f32 = 0.75;
/// A turn moves the view by this share of its width or height, and a walk makes it grow by e to this.
const LEAST_TURN: f32 = 0.2;
const LEAST_WALK: f32 = 0.3;

/// The correlation of `now` with `before`, had the view moved by `shift` and grown by `zoom`.
fn correlation(before: &[f32], now: &[f32], shift: [i32; 2], zoom: f32) -> f32 {
    let [width, height] = [SMALL.width as usize, SMALL.height as usize];
    let earlier = |length: usize, shift: i32| {
        let middle = (length - 1) as f32 / 2.0;
        let places =
            (0..length).map(move |at| (at, ((at as f32 - middle) / zoom + middle).round() as i32 + shift));
        Vec::from_iter(
            places.filter(|(_, was)| (0..length as i32).contains(was)).map(|(at, was)| (at, was as usize)),
        )
    };
    let columns = earlier(width, shift[0]);
    let rows = earlier(height, shift[1]);
    let [mut sum_a, mut sum_b, mut squares_a, mut squares_b, mut products] = [0.0; 5];
    for &(y, was_y) in &rows {
        for &(x, was_x) in &columns {
            let (a, b) = (before[was_y * width + was_x], now[y * width + x]);
            sum_a += a;
            sum_b += b;
            squares_a += a * a;
            squares_b += b * b;
            products += a * b;
        }
    }
    let count = (rows.len() * columns.len()) as f32;
    let spread = (squares_a - sum_a * sum_a / count) * (squares_b - sum_b * sum_b / count);
    (products - sum_a * sum_b / count) / spread.max(1e-3).sqrt()
}

/// How far the view has gone right and down, in shares of its size, and the logarithm of its growth.
fn step(before: &[f32], now: &[f32]) -> [f32; 3] {
    let shifts = (-REACH[1]..=REACH[1]).flat_map(|y| (-REACH[0]..=REACH[0]).map(move |x| [x, y]));
    let tried = shifts.flat_map(|shift| ZOOMS.map(|zoom| (shift, zoom)));
    // A small overlap fits well by chance, and a plain wall fits anywhere, so staying put is preferred a little.
    let fit = |([x, y], zoom): ([i32; 2], f32)| {
        let penalty = 0.002 * (x.abs() + y.abs()) as f32 + 0.05 * zoom.ln().abs();
        (correlation(before, now, [x, y], zoom) - penalty, [x, y], zoom)
    };
    match tried.map(fit).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((fit, [x, y], zoom)) if fit >= LEAST_CORRELATION => {
            [x as f32 / SMALL.width as f32, y as f32 / SMALL.height as f32, zoom.ln()]
        }
        _ => [0.0; 3],
    }
}

/// What the wearer did, in order. It is empty unless the gaze is a wearer's.
pub fn of(window: &Window) -> Result<Vec<&'static str>> {
    let is_worn = window.frames.iter().flat_map(|frame| frame.gaze()).any(|sample| sample.moves_with_head());
    let grey = |rgb: Vec<u8>| {
        Vec::from_iter(
            rgb.as_chunks::<3>().0.iter().map(|pixel| pixel.map(f32::from).iter().sum::<f32>() / 765.0 - 0.5),
        )
    };
    let frames = window.frames.chunk_by(|a, b| a.number == b.number).filter(|_| is_worn);
    let frames = frames.map(|same| Cpu.rgb(&same[0].picture, SMALL).map(grey)).collect::<Result<Vec<_>>>()?;
    Ok(in_words(frames.array_windows().map(|[before, now]| step(before, now))))
}

fn in_words(steps: impl Iterator<Item = [f32; 3]>) -> Vec<&'static str> {
    const AXES: [(f32, [&str; 2]); 3] = [
        (LEAST_TURN, ["turns left", "turns right"]),
        (LEAST_TURN, ["looks up", "looks down"]),
        (LEAST_WALK, ["moves back", "moves forward"]),
    ];
    // For each axis, how far the view has gone each way since it was furthest the other way.
    let mut gone = [[0.0_f32; 2]; 3];
    let mut latest = [None; 3];
    let mut movements = Vec::new();
    for step in steps {
        for (axis, (least, names)) in AXES.into_iter().enumerate() {
            for (way, sign) in [-1.0, 1.0].into_iter().enumerate() {
                gone[axis][way] = (gone[axis][way] + sign * step[axis]).max(0.0);
                if gone[axis][way] >= least && latest[axis] != Some(way) {
                    latest[axis] = Some(way);
                    gone[axis][1 - way] = 0.0;
                    movements.push(names[way]);
                }
            }
        }
    }
    movements
}

#[test]
fn a_long_turn_is_told_once_and_a_sway_not_at_all() {
    let told = |across: &[f32]| in_words(across.iter().map(|&right| [right, 0.0, 0.0]));
    assert_eq!(told(&[0.15, 0.15, 0.15, -0.05, 0.1, -0.3]), ["turns right", "turns left"]);
    assert!(told(&[0.1, -0.1, 0.1, -0.15, 0.1]).is_empty());
}
