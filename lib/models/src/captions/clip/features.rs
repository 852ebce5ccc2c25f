//! The CNN's features of each frame of a window.

use std::sync::Arc;
use std::time::Duration;

use ort::session::Session;
use ort::value::TensorRef;
use scanpath_engine::data::{Size, Window};
use scanpath_engine::error::Result;

use super::manifest::{ClipManifest, Files};
use crate::compute::{Compute, Device, timing};
use crate::kinds::CLIP_CAPTIONER;
use crate::package::Package;
use crate::runtime::{Runtime, failed};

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

/// How many pictures the CNN is given at once.
const BATCH: usize = 12;

/// The RGB bytes of each frame that the model takes of a window.
pub type Pictures = Vec<Picture>;
type Picture = Arc<Vec<u8>>;

/// Which frames of a window a model takes, and at what size.
pub struct Sampling {
    pub compute: Arc<dyn Compute>,
    pub frames: usize,
    pub size: Size,
}

impl Sampling {
    pub fn of(manifest: &ClipManifest, device: &Device) -> Self {
        Self { compute: device.compute.clone(), frames: manifest.frames, size: manifest.size }
    }

    pub fn pictures(&self, window: &Window) -> Result<Pictures> {
        let frames =
            (0..self.frames).map(|index| &window.frames[sampled(index, self.frames, window.frames.len())]);
        frames.map(|frame| Ok(self.compute.rgb(&frame.picture, self.size)?.into())).collect()
    }
}

pub struct Backbone {
    session: Session,
    pub sampling: Sampling,
    grid: Size,
    batch: usize,
    /// Whether a smaller batch is filled up. Planning the CNN for another size takes a GPU 70 times as long
    /// as running it.
    fills_batches: bool,
    /// The last windows' pictures with their features, to reuse in a freeze or an overlap.
    seen: Vec<(Picture, Vec<f32>)>,
}

impl Backbone {
    pub fn load(files: &Files, manifest: &ClipManifest, device: &Device) -> Result<Self> {
        let ClipManifest { size, grid, .. } = *manifest;
        let session =
            files.session("features.onnx", &[("frame", Some(3 * size.area())), ("features", None)])?;
        let takes_any = session.inputs()[0].dtype().tensor_shape().is_some_and(|shape| shape[0] < 0);
        Ok(Self {
            session,
            sampling: Sampling::of(manifest, device),
            grid,
            batch: if takes_any { BATCH } else { 1 },
            fills_batches: files.runtime.is_on_gpu(),
            seen: Vec::new(),
        })
    }

    /// Computes the features of `pictures`, which may be of several windows, and forgets all others.
    pub fn extract<'a>(&mut self, pictures: impl IntoIterator<Item = &'a Picture>) -> Result<()> {
        let mut before = std::mem::take(&mut self.seen);
        let mut new = Vec::<Picture>::new();
        for picture in pictures {
            if let Some(index) = before.iter().position(|(other, _)| other == picture) {
                self.seen.push(before.swap_remove(index));
            } else if !new.contains(picture) && self.seen.iter().all(|(other, _)| other != picture) {
                new.push(picture.clone());
            }
        }
        for batch in new.chunks(self.batch) {
            let Size { width, height } = self.sampling.size;
            let count = if self.fills_batches { self.batch } else { batch.len() };
            let mut bytes = Vec::from_iter(batch.iter().map(|picture| &picture[..])).concat();
            bytes.resize(count * batch[0].len(), 0);
            let shape = [count, height as usize, width as usize, 3];
            let frames = TensorRef::from_array_view((shape, &bytes[..])).map_err(failed)?;
            let outputs = self.session.run(ort::inputs!["frame" => frames]).map_err(failed)?;
            let (_, all) = outputs["features"].try_extract_tensor::<f32>().map_err(failed)?;
            self.seen.extend(batch.iter().cloned().zip(all.chunks(all.len() / count).map(Vec::from)));
        }
        Ok(())
    }

    /// The features of a window whose `pictures` were in the last call of [`Self::extract`].
    pub fn features(&self, pictures: &Pictures) -> Features {
        let of = |picture| {
            &self.seen.iter().find(|(other, _)| other == picture).expect("it has been extracted").1[..]
        };
        let values = Vec::from_iter(pictures.iter().map(of)).concat();
        let channels = values.len() / (pictures.len() * self.grid.area());
        let shape = [pictures.len(), channels, self.grid.height as usize, self.grid.width as usize];
        Features { shape, values }
    }
}

fn bundled(device: &Device) -> Result<Backbone> {
    let (_, manifest) = Package::Bundled.manifest(CLIP_CAPTIONER, ClipManifest::read)?;
    Backbone::load(&manifest.files(&Package::Bundled, &Runtime::on(device)?)?, &manifest, device)
}

fn stripes(seed: usize) -> Picture {
    Arc::new((0..224 * 224 * 3).map(|at| (at / 3 % 224 * seed + at / 700) as u8).collect())
}

/// How long the bundled CNN takes for a clip of 12 different frames.
pub fn time_the_bundled_cnn(device: &Device) -> Result<Duration> {
    let mut backbone = bundled(device)?;
    let pictures: Pictures = (0..12).map(stripes).collect();
    timing::median(|| {
        backbone.seen.clear();
        backbone.extract(&pictures)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::DeviceChoice;

    #[test]
    fn a_batch_gives_each_picture_the_features_that_it_gets_alone() {
        let device = Device::open(DeviceChoice::Cpu).unwrap();
        let pictures: Pictures = (0..12).map(|index| stripes(index % 7)).collect();
        let [alone, batched, filled] = [(1, false), (5, false), (5, true)].map(|(batch, fills_batches)| {
            let mut backbone = Backbone { batch, fills_batches, ..bundled(&device).unwrap() };
            backbone.extract(&pictures).unwrap();
            backbone.features(&pictures).values
        });
        assert!(alone[..1000] != alone[alone.len() / 12..][..1000]);
        assert!(alone == batched && alone == filled);
    }
}
