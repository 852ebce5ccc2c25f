//! Attention maps and pixel preparation, on the CPU or with CUDA behind one interface.

pub mod agreement;
mod cpu;
pub mod cuda;
mod device;
mod gaussian;
mod jpeg;
mod plan;
mod rgb;
pub mod timing;

pub use cpu::Cpu;
pub use device::{Device, DeviceChoice};
pub use jpeg::jpeg;

use scanpath_engine::data::{Attention, Frame, OwnedPixels, Picture, Pixels, Rect, Size};
use scanpath_engine::error::Result;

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

/// R, G and B planes for a model.
pub enum Prepared {
    OnHost(Vec<f32>),
    /// The planes are in GPU memory, ready for any later work on the device's stream.
    OnGpu {
        address: usize,
        _memory: Box<dyn Send>,
    },
}

pub trait Compute: Send + Sync {
    /// Draws `maps`, which have one size, one after another into `out`. A frame with no marks gives zeros.
    fn attention(&self, maps: &[&Attention], out: &mut [f32]) -> Result<()>;

    /// Fills `out` with R, G and B planes. Shrinking averages over areas; enlarging is bilinear.
    fn prepare(&self, picture: &Picture, how: &Preparation, out: &mut [f32]) -> Result<()>;

    /// Like [`Self::prepare`], but the planes stay on the device.
    fn prepare_and_keep(&self, picture: &Picture, how: &Preparation) -> Result<Prepared> {
        let mut values = vec![0.0; 3 * how.size.area()];
        self.prepare(picture, how, &mut values).map(|()| Prepared::OnHost(values))
    }

    /// The maps of `frames` at `size`, with zeros for a frame that has none.
    fn maps_of(&self, frames: &[Frame], size: Size) -> Result<Vec<f32>> {
        let none = Attention::new(Vec::new(), size, 1.0, size);
        let maps = frames
            .iter()
            .map(|frame| Attention { size, ..frame.attention.as_ref().unwrap_or(&none).clone() });
        let maps = Vec::from_iter(maps);
        let mut values = vec![0.0; frames.len() * size.area()];
        self.attention(&Vec::from_iter(&maps), &mut values).map(|()| values)
    }

    /// Fills `out` with all of `picture` at `size`, as packed RGB bytes.
    fn rgb_into(&self, picture: &Picture, size: Size, out: &mut [u8]) -> Result<()> {
        if !rgb::convert(picture, size, out)? {
            let mut planes = vec![0.0; 3 * size.area()];
            self.prepare(picture, &Preparation::plain(picture.size().into(), size), &mut planes)?;
            rgb::pack(&planes, out);
        }
        Ok(())
    }

    /// The same as pixels that stay on the device until somebody reads them.
    fn scaled(&self, picture: &Picture, size: Size) -> Result<Box<dyn Pixels>> {
        Ok(Box::new(OwnedPixels::rgb(size, self.rgb(picture, size)?)))
    }

    fn rgb(&self, picture: &Picture, size: Size) -> Result<Vec<u8>> {
        let mut bytes = vec![0; 3 * size.area()];
        self.rgb_into(picture, size, &mut bytes).map(|()| bytes)
    }
}
