//! The CNN's features of each frame of a window.

use std::sync::Arc;

use ort::session::Session;
use ort::value::TensorRef;

use super::manifest::{Files, Manifest};
use crate::compute::{Compute, Device};
use crate::data::{Size, Window};
use crate::error::Result;
use crate::models::runtime::failed;

/// Which of `given` frames is the `index`th of `wanted`, by the rule that samples a window.
pub fn sampled(index: usize, wanted: usize, given: usize) -> usize {
    (2 * index + 1) * given / (2 * wanted)
}

pub struct Features {
    /// Frames, channels, rows and columns.
    shape: [usize; 4],
    values: Vec<f32>,
}

impl Features {
    pub fn tensor(&self) -> Result<TensorRef<'_, f32>> {
        TensorRef::from_array_view((self.shape, &self.values[..])).map_err(failed)
    }
}

struct Seen {
    pixels: Vec<u8>,
    features: Vec<f32>,
}

pub struct Backbone {
    session: Session,
    compute: Arc<dyn Compute>,
    frames: usize,
    size: Size,
    grid: Size,
    /// The pictures of the last window. One that comes again, in a freeze or an overlap, is not worked out again.
    seen: Vec<Arc<Seen>>,
}

impl Backbone {
    pub fn load(files: &Files, manifest: &Manifest, device: &Device) -> Result<Self> {
        let Manifest { frames, size, grid, .. } = *manifest;
        let session =
            files.session("features.onnx", &[("frame", Some(3 * size.area())), ("features", None)], true)?;
        Ok(Self { session, compute: device.compute.clone(), frames, size, grid, seen: Vec::new() })
    }

    pub fn features(&mut self, window: &Window) -> Result<Features> {
        let mut seen: Vec<Arc<Seen>> = Vec::with_capacity(self.frames);
        for index in 0..self.frames {
            let frame = &window.frames[sampled(index, self.frames, window.frames.len())];
            let pixels = self.compute.rgb(&frame.picture, self.size)?;
            seen.push(match seen.iter().chain(&self.seen).find(|other| other.pixels == pixels) {
                Some(same) => same.clone(),
                None => Arc::new(Seen { features: self.run(&pixels)?, pixels }),
            });
        }
        let values: Vec<f32> = seen.iter().map(|frame| &frame.features[..]).collect::<Vec<_>>().concat();
        self.seen = seen;
        let channels = values.len() / (self.frames * self.grid.area());
        Ok(Features {
            shape: [self.frames, channels, self.grid.height as usize, self.grid.width as usize],
            values,
        })
    }

    fn run(&mut self, pixels: &[u8]) -> Result<Vec<f32>> {
        let shape = [1, self.size.height as usize, self.size.width as usize, 3];
        let frame = TensorRef::from_array_view((shape, pixels)).map_err(failed)?;
        super::values(&self.session.run(ort::inputs!["frame" => frame]).map_err(failed)?, "features")
    }
}
