//! Finds what a window's attention rests on, for models that look at one picture.

use scanpath_engine::data::{Attention, Frame, Picture, Point, Rect, Size, Window};
use scanpath_engine::error::Result;

use crate::compute::{Compute, Cpu};

/// The least side of a close-up, as a share of the picture's shorter side.
const NARROWEST: f64 = 0.19;
/// A close-up is plain if its colours have a standard deviation under this, on a scale of 255.
const PLAIN: f64 = 5.0;

/// What a model is shown of a window.
pub struct View {
    pub picture: Picture,
    /// Whether it is a close-up of what was looked at, and not all of a frame.
    pub is_close_up: bool,
}

/// A close-up of the place where gaze dwelt longest, or all of the middle frame if there is no gaze.
pub fn view(window: &Window) -> Result<View> {
    Ok(match focus(window) {
        (frame, Some((at, sigma))) => {
            View { picture: close_up(&frame.picture, at, 2.8 * sigma)?, is_close_up: true }
        }
        (frame, None) => View { picture: frame.picture.clone(), is_close_up: false },
    })
}

/// A square around `at` with a side of at least `least` pixels: narrow enough to leave a thing's neighbours
/// out. It grows while it shows only one colour, about which a model would make something up.
pub fn close_up(picture: &Picture, at: [u32; 2], least: f64) -> Result<Picture> {
    let Size { width, height } = picture.size();
    let short = width.min(height);
    let mut side = (least.max(NARROWEST * f64::from(short)).ceil() as u32).min(short);
    loop {
        let corner = |centre: u32, length: u32| centre.saturating_sub(side / 2).min(length - side);
        let square = Rect { x: corner(at[0], width), y: corner(at[1], height), size: Size::new(side, side) };
        let part = picture.cropped(square);
        if side == short || !is_plain(&part)? {
            return Ok(part);
        }
        side = (2 * side).min(short);
    }
}

fn is_plain(picture: &Picture) -> Result<bool> {
    let size = Size::new(64, 64);
    let rgb = Cpu.rgb(picture, size)?;
    let variance = |channel: usize| {
        let values = rgb[channel..].iter().step_by(3).map(|&value| f64::from(value));
        let mean = values.clone().sum::<f64>() / size.area() as f64;
        values.map(|value| (value - mean).powi(2)).sum::<f64>() / size.area() as f64
    };
    Ok((0..3).all(|channel| variance(channel) < PLAIN * PLAIN))
}

/// A frame, and in it the place where gaze dwelt longest with the sigma of its map.
fn focus(window: &Window) -> (&Frame, Option<([u32; 2], f64)>) {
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
        Some((_, (frame, map, mark))) => (frame, Some((mark, map.sigma))),
        None => (frames[frames.len() / 2].0, None),
    }
}

/// The peak of each frame's predicted map. There are none if the window has no such maps.
pub fn predicted_peaks(window: &Window) -> Vec<Point> {
    let in_pixels = |(frame, [x, y]): (&Frame, [f64; 2])| {
        let size = frame.picture.size();
        Point { x: x * f64::from(size.width), y: y * f64::from(size.height) }
    };
    window.frames.iter().zip(window.predicted.iter().flat_map(|maps| maps.peaks())).map(in_pixels).collect()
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

#[cfg(test)]
mod tests {
    use super::*;
    use scanpath_engine::data::{Predicted, Time};

    fn window(gaze: &[(u64, Option<[u32; 2]>)]) -> Window {
        let frame = |&(number, mark): &(u64, Option<[u32; 2]>)| Frame {
            attention: Some(Attention::new(Vec::from_iter(mark), Size::new(100, 50), 3.0, Size::new(8, 8))),
            ..Frame::sample(number, 0, 1)
        };
        Window::new(Time::ZERO..Time::ZERO, gaze.iter().map(frame).collect(), Size::new(8, 8)).unwrap()
    }

    #[test]
    fn the_longer_dwell_wins_over_the_mean_and_over_a_repeated_last_frame() {
        let (left, right) = (Some([2, 25]), Some([90, 25]));
        let window = window(&[(0, left), (1, left), (2, None), (3, right), (3, right), (3, right)]);
        let (frame, place) = focus(&window);
        assert!(frame.number < 2);
        assert_eq!(place, Some(([2, 25], 3.0)));
    }

    #[test]
    fn a_predicted_map_steers_as_gaze_does() {
        let predicted = Some(Predicted { size: Size::new(4, 1), values: [0.0, 0.1, 0.2, 0.9].into() });
        let (_, place) = focus(&Window { predicted, ..window(&[(0, None)]) });
        assert_eq!(place.unwrap().0, [87, 25]);
    }

    #[test]
    fn a_close_up_stays_inside_the_picture_and_grows_until_it_shows_an_edge() {
        let halves = (0..3 * 200 * 100).map(|at| if at / 3 % 200 < 100 { 0 } else { 255 });
        let picture = Picture::rgb(Size::new(200, 100), halves.collect()).unwrap();
        let square = |at| close_up(&picture, at, 20.0).unwrap().region;
        assert_eq!(square([100, 2]), Rect { x: 90, y: 0, size: Size::new(20, 20) });
        assert_eq!(square([85, 50]), Rect { x: 65, y: 30, size: Size::new(40, 40) });
        assert_eq!(square([0, 50]), Size::new(100, 100).into());
    }

    #[test]
    fn with_no_gaze_the_whole_middle_frame_is_shown() {
        let window = window(&[(0, None), (1, None), (2, None)]);
        assert_eq!(focus(&window).0.number, 1);
        assert_eq!(view(&window).unwrap().picture.size(), Size::new(100, 50));
    }
}
