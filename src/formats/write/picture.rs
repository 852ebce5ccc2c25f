//! RGB pictures as files.

use std::io::{self, Write};

use crate::data::Size;

pub fn write_png(file: impl Write, rgb: &[u8], size: Size) -> io::Result<()> {
    let mut encoder = png::Encoder::new(file, size.width, size.height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(rgb)?;
    Ok(writer.finish()?)
}

pub fn jpeg(rgb: &[u8], size: Size) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let encoder = jpeg_encoder::Encoder::new(&mut bytes, 82);
    encoder
        .encode(rgb, size.width as u16, size.height as u16, jpeg_encoder::ColorType::Rgb)
        .map_err(io::Error::other)?;
    Ok(bytes)
}
