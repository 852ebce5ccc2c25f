//! Frames that arrive as JPEG.

use std::io::Cursor;

use image::codecs::jpeg::JpegDecoder;
use image::{DynamicImage, ImageDecoder};
use scanpath_engine::data::{Picture, Size};

/// The limit for one frame: a little over 8K.
const MAX_PIXELS: usize = 36_000_000;

/// `None` if it is no whole JPEG picture, or is too large.
pub fn decode(bytes: &[u8]) -> Option<Picture> {
    // The decoder would fill the missing part of a picture that is cut short with grey.
    let scan = bytes.windows(2).rposition(|pair| pair == [0xff, 0xda])?;
    bytes[scan..].windows(2).rposition(|pair| pair == [0xff, 0xd9])?;
    let decoder = JpegDecoder::new(Cursor::new(bytes)).ok()?;
    let (width, height) = decoder.dimensions();
    let size = Some(Size::new(width, height)).filter(|size| size.area() <= MAX_PIXELS)?;
    Picture::rgb(size, DynamicImage::from_decoder(decoder).ok()?.into_rgb8().into_raw()).ok()
}
