//! Makes a clip captioner's input of a window. That needs no model, so it is done while the model is busy.

use scanpath_engine::data::{Size, Window};
use scanpath_engine::error::Result;
use scanpath_engine::notices;

use super::features::{Pictures, Sampling};
use super::manifest::{ClipManifest, TrainingMaps};
use super::maps;
use crate::compute::Device;
use crate::kinds::CLIP_CAPTIONER;
use crate::package::Package;

pub struct Clip {
    pub(super) pictures: Pictures,
    /// One for each picture, at the size of its features. They are zeros for a model that takes no real ones.
    pub(super) maps: Vec<f32>,
}

pub struct ClipReader {
    /// The model's name.
    pub name: String,
    sampling: Sampling,
    has_gaze: bool,
    map_size: Size,
    grid: Size,
}

impl ClipReader {
    pub fn open(package: &Package, device: &Device) -> Result<Self> {
        let (name, manifest) = package.manifest(CLIP_CAPTIONER, ClipManifest::read)?;
        let ClipManifest { gaze, map_size, grid, .. } = manifest;
        let sampling = Sampling::of(&manifest, device);
        Ok(Self { name, sampling, has_gaze: gaze == TrainingMaps::Real, map_size, grid })
    }

    fn note_misfits(&self, window: &Window) {
        let name = &self.name;
        if self.has_gaze && window.frames[0].attention.is_none() && window.predicted.is_none() {
            notices::note(
                "model-misfit",
                format!("`{name}` can use gaze, but its windows have no attention maps"),
            );
        }
        let Sampling { frames, size: size @ Size { width, height }, .. } = self.sampling;
        if window.size != size || window.frames.len() < frames {
            let keys = format!("`frames: {frames}` and `size: [{width}, {height}]`");
            notices::note("model-misfit", format!("`{name}` was trained on windows with {keys}"));
        }
    }

    pub fn read(&self, window: &Window) -> Result<Clip> {
        self.note_misfits(window);
        let Sampling { frames, ref compute, .. } = self.sampling;
        let maps = match self.has_gaze {
            true => maps::for_model(window, frames, self.map_size, self.grid, &**compute)?,
            false => vec![0.0; frames * self.grid.area()],
        };
        Ok(Clip { pictures: self.sampling.pictures(window)?, maps })
    }
}
