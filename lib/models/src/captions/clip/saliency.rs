//! Predicts where a viewer would look.

use ort::session::Session;
use scanpath_engine::data::{Predicted, Size, Window};
use scanpath_engine::error::{Error, Result};

use super::features::{Backbone, Features, sampled};
use super::manifest::{ClipManifest, Files};
use crate::compute::Device;
use crate::kinds::CLIP_CAPTIONER;
use crate::package::{ModelName, Package};
use crate::runtime::{Runtime, failed, values};

const FILE: &str = "saliency.onnx";

pub(super) fn load(files: &Files, manifest: &ClipManifest) -> Result<Session> {
    files.session(FILE, &[("features", None), ("maps", Some(manifest.frames * manifest.grid.area()))])
}

pub(super) fn predict(session: &mut Session, features: &Features) -> Result<Vec<f32>> {
    values(&session.run(ort::inputs!["features" => features.tensor()?]).map_err(failed)?, "maps")
}

pub struct Saliency {
    backbone: Backbone,
    session: Session,
    grid: Size,
}

impl Saliency {
    /// Refuses what is known to fail from the model's name alone. It opens and fetches nothing.
    pub fn check(model: &ModelName) -> Result<(), String> {
        model.check_kind(CLIP_CAPTIONER)
    }

    pub fn load(package: &Package, device: &Device) -> Result<Self> {
        let (name, manifest) = package.manifest(CLIP_CAPTIONER, ClipManifest::read)?;
        let runtime = Runtime::on(device)?;
        let files = manifest.files(package, &runtime)?;
        if !files.has(FILE) {
            return Err(Error::input(format!(
                "`{name}` has no saliency model; train it with `saliency: {{ export: true }}`"
            )));
        }
        Ok(Self {
            backbone: Backbone::load(&files, &manifest, device)?,
            session: load(&files, &manifest)?,
            grid: manifest.grid,
        })
    }

    /// One map for each of the window's frames.
    pub fn predict(&mut self, window: &Window) -> Result<Predicted> {
        let pictures = self.backbone.sampling.pictures(window)?;
        self.backbone.extract(&pictures)?;
        let maps = predict(&mut self.session, &self.backbone.features(&pictures))?;
        let maps: Vec<&[f32]> = maps.chunks_exact(self.grid.area()).collect();
        let count = window.frames.len();
        let values = (0..count).flat_map(|index| maps[sampled(index, count, maps.len())]).copied().collect();
        Ok(Predicted { size: self.grid, values })
    }
}
