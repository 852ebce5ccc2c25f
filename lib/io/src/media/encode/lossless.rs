//! Encodes exactly the pixels that a picture shows, and none that it has cropped away.

use gstreamer_video::{VideoFormat, VideoInfo};
use scanpath_engine::data::{Coded, Colour, Layout, Picture, Rect};
use scanpath_engine::error::{Error, Result};

use super::x264::X264;

pub struct LosslessEncoder(X264);

impl Default for LosslessEncoder {
    fn default() -> Self {
        Self(X264::new("high-4:4:4", &[("pass", "quant"), ("quantizer", "0"), ("qp-min", "0")]))
    }
}

/// Copies the three channels of `part` into planes, whatever their colour space. 4:2:0 chroma stays
/// subsampled if the position and size of `part` are even.
fn planes(layout: &Layout, from: &[&[u8]], part: Rect) -> Result<(VideoInfo, Vec<u8>)> {
    let is_even =
        [part.x, part.y, part.size.width, part.size.height].iter().all(|length| length.is_multiple_of(2));
    let is_halved = is_even && layout.channels.map(|channel| channel.shift) == [[0, 0], [1, 1], [1, 1]];
    let format = if is_halved { VideoFormat::I420 } else { VideoFormat::Y444 };
    let info = VideoInfo::builder(format, part.size.width, part.size.height)
        .fps((25, 1))
        .build()
        .map_err(Error::failed)?;
    let mut bytes = vec![0; info.size()];
    for (index, channel) in layout.channels.iter().enumerate() {
        let step = if is_halved && index > 0 { 2 } else { 1 };
        let rows = bytes[info.offset()[index]..].chunks_mut(info.stride()[index] as usize);
        for (row, y) in rows.zip((part.y..part.y + part.size.height).step_by(step)) {
            let line =
                &from[channel.plane][channel.offset + (y >> channel.shift[1]) as usize * channel.stride..];
            if channel.step == 1 && 1 << channel.shift[0] == step {
                let width = part.size.width as usize / step;
                row[..width].copy_from_slice(&line[part.x as usize / step..][..width]);
            } else {
                let columns = (part.x..part.x + part.size.width).step_by(step);
                for (value, x) in row.iter_mut().zip(columns) {
                    *value = line[(x >> channel.shift[0]) as usize * channel.step];
                }
            }
        }
    }
    Ok((info, bytes))
}

impl LosslessEncoder {
    /// Encodes the picture as it is stored, without applying its orientation. Also returns its colour space.
    pub fn encode(&mut self, picture: &Picture) -> Result<(Coded, Colour)> {
        crate::media::init()?;
        let part = picture.stored_rect(picture.size().into());
        let (made, colour) = picture.read(|layout, from| (planes(layout, from, part), layout.colour))?;
        let (info, bytes) = made?;
        let packet = self.0.encode(info, bytes)?;
        Ok((Coded { pts: packet.pts, ordinal: None, packets: vec![packet] }, colour))
    }
}
