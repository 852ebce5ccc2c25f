//! Names the colour of a thing, where its pixels leave no doubt.

use scanpath_engine::data::{Picture, Point, Rect, Size};
use scanpath_engine::error::Result;

use crate::compute::{Compute, Cpu};

/// The side of the square that is looked at, as a share of the picture's shorter side.
const SIDE: f64 = 0.15;
const SAMPLES: Size = Size::new(12, 12);
/// This share of the square must have the colour.
const LEAST_SHARE: f64 = 0.85;

/// Only colours that are strong, and far from the border to another name.
fn name_of(pixel: [u8; 3]) -> Option<&'static str> {
    let [red, green, blue] = pixel.map(f32::from);
    match red.max(green).max(blue) {
        brightest if brightest < 90.0 => None,
        _ if red > 2.5 * green.max(blue) => Some("red"),
        _ if green > 1.6 * red.max(blue) => Some("green"),
        _ if blue > 2.5 * red && blue > 1.4 * green => Some("blue"),
        _ if green > 160.0 && green > 2.5 * blue && (0.9..1.25).contains(&(red / green)) => Some("yellow"),
        _ => None,
    }
}

pub fn around(picture: &Picture, at: Point) -> Result<Option<&'static str>> {
    let Size { width, height } = picture.size();
    let side = (SIDE * f64::from(width.min(height))).ceil() as u32;
    let corner = |centre: f64, length: u32| (centre as u32).saturating_sub(side / 2).min(length - side);
    let square = Rect { x: corner(at.x, width), y: corner(at.y, height), size: Size::new(side, side) };
    let pixels = Cpu.rgb(&picture.cropped(square), SAMPLES)?;
    let names = Vec::from_iter(pixels.as_chunks().0.iter().copied().map(name_of));
    let middle = names[(SAMPLES.area() + SAMPLES.width as usize) / 2];
    let alike = names.iter().filter(|&&name| name == middle).count();
    Ok(middle.filter(|_| alike as f64 >= LEAST_SHARE * names.len() as f64))
}

#[test]
fn skin_wood_and_the_sky_have_no_colour_to_name() {
    let pixels =
        [[200, 30, 30], [20, 60, 220], [240, 210, 40], [224, 172, 105], [150, 90, 40], [135, 190, 235]];
    assert_eq!(pixels.map(name_of), [Some("red"), Some("blue"), Some("yellow"), None, None, None]);
}
