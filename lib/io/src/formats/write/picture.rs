//! RGB pictures as files.

use std::io::{self, Write};

use scanpath_engine::data::Size;

pub fn write_png(file: impl Write, rgb: &[u8], size: Size) -> io::Result<()> {
    let mut encoder = png::Encoder::new(file, size.width, size.height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(rgb)?;
    Ok(writer.finish()?)
}

/// Each pixel is an index into `palette`, whose colours are R, G, B and opacity.
pub fn write_indexed_png(
    file: impl Write,
    pixels: &[u8],
    palette: &[[u8; 4]; 256],
    size: Size,
) -> io::Result<()> {
    let mut encoder = png::Encoder::new(file, size.width, size.height);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(Vec::from_iter(palette.iter().flat_map(|&[r, g, b, _]| [r, g, b])));
    encoder.set_trns(Vec::from_iter(palette.iter().map(|&[.., opacity]| opacity)));
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    Ok(writer.finish()?)
}
