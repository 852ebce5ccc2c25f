//! Compresses RGB pixels, for a viewer or a model on a server.

use std::io;

use scanpath_engine::data::Size;

pub fn jpeg(rgb: &[u8], size: Size) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let encoder = jpeg_encoder::Encoder::new(&mut bytes, 82);
    encoder
        .encode(rgb, size.width as u16, size.height as u16, jpeg_encoder::ColorType::Rgb)
        .map_err(io::Error::other)?;
    Ok(bytes)
}
