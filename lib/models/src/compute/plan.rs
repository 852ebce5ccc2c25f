//! The geometry of preparing a picture, worked out once for both back ends.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use scanpath_engine::data::{Layout, Picture};

use super::Preparation;

/// Laid out as in kernels/prepare.cu. Pairs are across, then down.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Plan {
    pub channels: [ChannelPlan; 3],
    pub colour: [[f32; 4]; 3],
    pub scale: [f32; 3],
    pub offset: [f32; 3],
    /// The size of the output, before it is mirrored or transposed.
    pub size: [u32; 2],
    pub mirror: [u32; 2],
    pub transpose: u32,
}

/// Each output pixel is the mean of a box of the channel's values.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct ChannelPlan {
    pub offset: u32,
    pub step: u32,
    pub stride: u32,
    pub size: [u32; 2],
    pub start: [f32; 2],
    pub pitch: [f32; 2],
    /// The size of the box. It is at least one value, which makes enlarging bilinear.
    pub span: [f32; 2],
}

impl ChannelPlan {
    /// The part of its plane that `rows` of output are made from. A row is added at each end for rounding.
    pub fn bytes_read(&self, rows: u32) -> Range<usize> {
        let [width, height] = self.size.map(|side| side as usize);
        let bottom = self.start[1] + (rows as f32 - 1.0) * self.pitch[1] + self.span[1];
        let [first, last] = [self.start[1] - 1.0, bottom + 1.0].map(|row| (row as usize).min(height - 1));
        let start = |row: usize| self.offset as usize + row * self.stride as usize;
        start(first)..start(last) + (width - 1) * self.step as usize + 1
    }
}

impl Plan {
    pub fn new(layout: &Layout, picture: &Picture, how: &Preparation) -> Self {
        let crop = picture.stored_rect(how.crop);
        let orientation = picture.orientation;
        let size = orientation.turn(how.size);
        let corner = [crop.x, crop.y];
        let extent = [crop.size.width, crop.size.height];
        let stored = [layout.size.width, layout.size.height];
        let size = [size.width, size.height];
        let channels = layout.channels.map(|channel| {
            let values = [0, 1].map(|axis| stored[axis].div_ceil(1 << channel.shift[axis]));
            let whole = [picture.whole.width, picture.whole.height];
            let covers = [0, 1].map(|axis| (whole[axis] << channel.shift[axis]) as f32 / stored[axis] as f32);
            let pitch = [0, 1].map(|axis| extent[axis] as f32 / (size[axis] as f32 * covers[axis]));
            let span = pitch.map(|pitch| pitch.max(1.0));
            ChannelPlan {
                offset: channel.offset as u32,
                step: channel.step as u32,
                stride: channel.stride as u32,
                size: values,
                start: [0, 1]
                    .map(|axis| corner[axis] as f32 / covers[axis] + (pitch[axis] - span[axis]) / 2.0),
                pitch,
                span,
            }
        });
        Self {
            channels,
            colour: layout.colour.0,
            scale: how.scale,
            offset: how.offset,
            size,
            mirror: [orientation.mirror_x.into(), orientation.mirror_y.into()],
            transpose: orientation.transpose.into(),
        }
    }
}
