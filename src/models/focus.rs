//! Finds what a window's attention rests on, for models that look at one picture.

use crate::data::{Attention, Frame, Rect, Size, Window};

/// A frame, and the part of it to show: a square around the place where gaze dwelt longest, or
/// all of the middle frame if there is no gaze.
pub fn focus(window: &Window) -> (&Frame, Rect) {
    let peaks = window.predicted.iter().flat_map(|maps| maps.peaks().map(|peak| (peak, maps.size)));
    let predicted: Vec<Attention> =
        window.frames.iter().zip(peaks).map(|(frame, (peak, grid))| at_peak(frame, peak, grid)).collect();
    let map_of = |index: usize| predicted.get(index).or(window.frames[index].attention.as_ref());
    let mut frames = Vec::from_iter(window.frames.iter().zip((0..window.frames.len()).map(map_of)));
    // A short window repeats its last frame, which is no sign that it mattered.
    frames.dedup_by_key(|(frame, _)| frame.number);
    let maps = Vec::from_iter(frames.iter().filter_map(|&(frame, map)| Some((frame, map?))));
    // Each frame has one vote, shared among its marks.
    let support = |at: [u32; 2]| -> f64 {
        let vote = |map: &Attention| -> f64 {
            map.marks.iter().map(|&mark| nearness(mark, at, 2.0 * map.sigma) / map.marks.len() as f64).sum()
        };
        maps.iter().map(|(_, map)| vote(map)).sum()
    };
    let candidates = maps.iter().flat_map(|&(frame, map)| {
        map.marks.iter().step_by(map.marks.len() / 8 + 1).map(move |&mark| (frame, map, mark))
    });
    match candidates.map(|candidate| (support(candidate.2), candidate)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, (frame, map, mark))) => (frame, square_around(mark, map)),
        None => (frames[frames.len() / 2].0, frames[frames.len() / 2].0.picture.size().into()),
    }
}

/// A predicted map as one mark, spread over about a cell.
fn at_peak(frame: &Frame, [x, y]: [f64; 2], grid: Size) -> Attention {
    let size = frame.picture.size();
    let mark = [x * f64::from(size.width), y * f64::from(size.height)].map(|along| along as u32);
    Attention::new(vec![mark], size, f64::from(size.height) / f64::from(2 * grid.height), grid)
}

fn nearness(a: [u32; 2], b: [u32; 2], sigma: f64) -> f64 {
    let distance = f64::from(a[0].abs_diff(b[0])).hypot(f64::from(a[1].abs_diff(b[1])));
    (-0.5 * (distance / sigma).powi(2)).exp()
}

/// Wide enough to hold a thing and not just its texture, and narrow enough to leave its neighbour out.
fn square_around(centre: [u32; 2], map: &Attention) -> Rect {
    let Size { width, height } = map.frame;
    let (short, long) = (f64::from(width.min(height)), f64::from(width.max(height)));
    let side = (10.0 * map.sigma).min(0.45 * long).clamp(0.4 * short, short).ceil() as u32;
    let corner = |centre: u32, length: u32| centre.saturating_sub(side / 2).min(length - side);
    Rect { x: corner(centre[0], width), y: corner(centre[1], height), size: Size::new(side, side) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Predicted, Time};

    fn window(gaze: &[(u64, Option<[u32; 2]>)]) -> Window {
        let frame = |&(number, mark): &(u64, Option<[u32; 2]>)| Frame {
            attention: Some(Attention::new(Vec::from_iter(mark), Size::new(100, 50), 3.0, Size::new(8, 8))),
            ..Frame::sample(number, 0, 1)
        };
        Window {
            start: Time::ZERO,
            end: Time::ZERO,
            frames: gaze.iter().map(frame).collect(),
            size: Size::new(8, 8),
            gaze_coverage: 1.0,
            predicted: None,
        }
    }

    #[test]
    fn the_longer_dwell_wins_over_the_mean_and_over_a_repeated_last_frame() {
        let (left, right) = (Some([2, 25]), Some([90, 25]));
        let window = window(&[(0, left), (1, left), (2, None), (3, right), (3, right), (3, right)]);
        let (frame, crop) = focus(&window);
        assert!(frame.number < 2);
        assert_eq!(crop, Rect { x: 0, y: 10, size: Size::new(30, 30) });
    }

    #[test]
    fn a_predicted_map_steers_as_gaze_does() {
        let predicted = Some(Predicted { size: Size::new(4, 1), values: [0.0, 0.1, 0.2, 0.9].into() });
        let (_, crop) = focus(&Window { predicted, ..window(&[(0, None)]) });
        assert_eq!(crop.x + crop.size.width, 100);
        assert!(crop.size.width < 50);
    }

    #[test]
    fn with_no_gaze_the_whole_middle_frame_is_shown() {
        let window = window(&[(0, None), (1, None), (2, None)]);
        let (frame, crop) = focus(&window);
        assert_eq!((frame.number, crop), (1, Size::new(100, 50).into()));
    }
}
