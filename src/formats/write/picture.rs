//! A heat map over a picture, as a PNG.

use std::io::{self, Write};

use crate::data::Size;

/// From cold to hot.
const RAMP: [[f32; 3]; 5] =
    [[30., 60., 220.], [0., 200., 220.], [90., 220., 60.], [255., 220., 0.], [230., 20., 20.]];

/// `rgb` is a picture of `size`. `heat` is a map of `heat_size` at any scale, and is stretched over it.
pub fn write_heat_map(
    file: impl Write,
    mut rgb: Vec<u8>,
    size: Size,
    heat: &[f32],
    heat_size: Size,
) -> io::Result<()> {
    let hottest = heat.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    for (index, pixel) in rgb.as_chunks_mut::<3>().0.iter_mut().enumerate() {
        let (x, y) = (index % size.width as usize, index / size.width as usize);
        let mut level = 0.0;
        for (row, down) in neighbours(y, size.height, heat_size.height) {
            for (column, across) in neighbours(x, size.width, heat_size.width) {
                level += down * across * heat[row * heat_size.width as usize + column] / hottest;
            }
        }
        let along = level.min(1.0) * (RAMP.len() - 1) as f32;
        let stop = (along as usize).min(RAMP.len() - 2);
        let opacity = (level * 4.0).min(0.5 + 0.2 * level);
        for (channel, value) in pixel.iter_mut().enumerate() {
            let colour = mix(RAMP[stop][channel], RAMP[stop + 1][channel], along - stop as f32);
            *value = mix(f32::from(*value), colour, opacity).round() as u8;
        }
    }
    let mut encoder = png::Encoder::new(file, size.width, size.height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&rgb)?;
    Ok(writer.finish()?)
}

fn mix(from: f32, to: f32, share: f32) -> f32 {
    from + (to - from) * share
}

/// The two cells on either side of a pixel's centre, with their weights.
fn neighbours(pixel: usize, pixels: u32, cells: u32) -> [(usize, f32); 2] {
    let last = cells as usize - 1;
    let at = ((pixel as f32 + 0.5) * cells as f32 / pixels as f32 - 0.5).clamp(0.0, last as f32);
    [(at as usize, 1.0 - at.fract()), ((at as usize + 1).min(last), at.fract())]
}
