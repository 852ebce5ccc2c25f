//! Attention maps and pixel preparation, on the CPU or with CUDA behind one interface.

pub mod agreement;
mod cpu;
pub mod cuda;
mod device;
mod gaussian;
mod plan;

pub use cpu::Cpu;
pub use device::{Device, DeviceChoice};

use crate::data::{Attention, Picture, Rect, Size};
use crate::error::Result;

/// What to make of a picture.
#[derive(Debug, Clone, Copy)]
pub struct Preparation {
    /// In displayed pixels, and inside the picture.
    pub crop: Rect,
    pub size: Size,
    /// R, G and B, from 0 to 255, are each multiplied by `scale` and then have `offset` added.
    pub scale: [f32; 3],
    pub offset: [f32; 3],
}

impl Preparation {
    /// Values stay from 0 to 255.
    pub fn plain(crop: Rect, size: Size) -> Self {
        Self { crop, size, scale: [1.0; 3], offset: [0.0; 3] }
    }
}

pub trait Compute: Send + Sync {
    /// Draws `maps`, which have one size, one after another into `out`. A frame with no marks gives zeros.
    fn attention(&self, maps: &[&Attention], out: &mut [f32]) -> Result<()>;

    /// Fills `out` with R, G and B planes. Shrinking averages over areas; enlarging is bilinear.
    fn prepare(&self, picture: &Picture, how: &Preparation, out: &mut [f32]) -> Result<()>;

    /// All of `picture` at `size`, as packed RGB bytes.
    fn rgb(&self, picture: &Picture, size: Size) -> Result<Vec<u8>> {
        if let Some(bytes) = picture.as_rgb(size)? {
            return Ok(bytes);
        }
        let mut planes = vec![0.0; 3 * size.area()];
        self.prepare(picture, &Preparation::plain(picture.size().into(), size), &mut planes)?;
        Ok(cpu::packed(&planes))
    }
}
