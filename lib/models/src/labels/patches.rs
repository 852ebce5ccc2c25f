//! Describes what is at a place in a picture, by the features of the patches around it.

use std::sync::{Arc, Mutex};

use ort::session::Session;
use scanpath_engine::config::Keys;
use scanpath_engine::data::{Picture, Point, Size};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;

use super::vectors::{add_to, similarity, softmax, unit};
use crate::compute::{Compute, Device, Preparation};
use crate::kinds::PATCH_FEATURES;
use crate::package::shared::Shared;
use crate::package::{ModelName, Package};
use crate::runtime::{Runtime, failed, values};

/// Two pictures are the same if no value of such small copies differs by more than a codec's noise.
const THUMBNAIL: Size = Size::new(64, 48);
const NOISE: u8 = 6;
/// The width of the Gaussian that weighs the patches around a place, as a share of the picture's side.
const SPREAD: f64 = 0.018;
/// Neighbouring patches with at least this similarity to a place belong to the same thing.
const SAME_OUTLINE: f32 = 0.55;

struct FeatureManifest {
    patch: u32,
    patches: u32,
    mean: [f64; 3],
    std: [f64; 3],
}

impl FeatureManifest {
    fn read(keys: &mut Keys) -> Option<Self> {
        Some(Self {
            patch: keys.required("patch", "the side of a patch, in pixels")?,
            patches: keys.required("patches", "about how many patches a picture is scaled to")?,
            mean: keys.required("mean", "taken from R, G and B, which run from 0 to 1")?,
            std: keys.required("std", "what R, G and B are then divided by")?,
        })
    }
}

struct Model {
    manifest: FeatureManifest,
    runtime: Runtime,
    session: Session,
}

/// The features of each patch of one picture, row by row.
pub struct Grid {
    /// The size of the grid, in patches.
    pub size: Size,
    picture: Size,
    pub(super) features: Vec<f32>,
}

impl Model {
    fn load(package: &Package, device: &Device) -> Result<Self> {
        let (_, manifest) = package.manifest(PATCH_FEATURES, FeatureManifest::read)?;
        let runtime = Runtime::on(device)?;
        Ok(Self { session: runtime.load_encoder(package, "patches.onnx")?, manifest, runtime })
    }

    /// The grid with the picture's own shape and the manifest's number of patches.
    fn usual_size(&self, picture: Size) -> Size {
        let patches = self.manifest.patches;
        let zoom = (f64::from(patches) / picture.area() as f64).sqrt();
        let side = |pixels: u32| ((f64::from(pixels) * zoom).round() as u32).min(patches).max(1);
        Size::new(side(picture.width), side(picture.height))
    }

    fn grid(&mut self, picture: &Picture, size: Size) -> Result<Grid> {
        let FeatureManifest { patch, mean, std, .. } = &self.manifest;
        let how = Preparation {
            crop: picture.size().into(),
            size: Size::new(size.width.saturating_mul(*patch), size.height.saturating_mul(*patch))
                .checked()?,
            scale: std.map(|std| (1.0 / 255.0 / std) as f32),
            offset: [0, 1, 2].map(|channel| (-mean[channel] / std[channel]) as f32),
        };
        let features = self.runtime.with_pixels(picture, &how, |pixels| {
            values(&self.session.run(ort::inputs!["pixels" => pixels]).map_err(failed)?, "features")
        })?;
        Grid::new(size, picture.size(), features)
    }
}

impl Grid {
    pub fn new(size: Size, picture: Size, features: Vec<f32>) -> Result<Self> {
        if features.is_empty() || !features.len().is_multiple_of(size.area()) {
            return Err(Error::input("the model does not give one row of `features` for each patch"));
        }
        Ok(Self { size, picture, features })
    }

    pub fn patches(&self) -> impl Iterator<Item = &[f32]> {
        self.features.chunks(self.features.len() / self.size.area())
    }

    /// For each patch, the logarithm of a Gaussian around `at`, whose width is `spread` of the picture's side.
    pub fn nearness(&self, at: Point, spread: f64) -> Vec<f32> {
        let sigma = spread * (self.picture.area() as f64).sqrt();
        let width = f64::from(self.picture.width) / f64::from(self.size.width);
        let height = f64::from(self.picture.height) / f64::from(self.size.height);
        let of_patch = |index: u32| {
            let across = (f64::from(index % self.size.width) + 0.5) * width - at.x;
            let down = (f64::from(index / self.size.width) + 0.5) * height - at.y;
            (-0.5 * (across * across + down * down) / (sigma * sigma)) as f32
        };
        (0..self.size.area() as u32).map(of_patch).collect()
    }

    pub fn weighted_sum(&self, weights: &[f32]) -> Vec<f32> {
        let mut sum = vec![0.0; self.features.len() / self.size.area()];
        // Tiny weights add nothing, and subnormal ones are slow to multiply.
        for (patch, &weight) in self.patches().zip(weights).filter(|(_, weight)| **weight > 1e-6) {
            add_to(&mut sum, weight, patch);
        }
        sum
    }

    /// A vector of length 1 for what is `at` a place in the picture.
    pub fn around(&self, at: Point) -> Vec<f32> {
        let mut weights = self.nearness(at, SPREAD);
        softmax(&mut weights);
        unit(self.weighted_sum(&weights))
    }

    /// The centre and the longer side of the thing `at` a place, which is the connected region of similar
    /// patches. `None` for a background, which reaches several of the picture's edges or surrounds other
    /// things.
    pub fn extent(&self, at: Point) -> Option<(Point, f64)> {
        let seen = self.around(at);
        let columns = self.size.width as usize;
        let rows = self.size.height as usize;
        let is_alike = |patch: &[f32]| similarity(&unit(patch.to_vec()), &seen) >= SAME_OUTLINE;
        let mut unreached = Vec::from_iter(self.patches().map(is_alike));
        let width = f64::from(self.picture.width) / columns as f64;
        let height = f64::from(self.picture.height) / rows as f64;
        let mut next = vec![[(at.x / width) as usize, (at.y / height) as usize]];
        let mut inside = Vec::new();
        while let Some([x, y]) = next.pop() {
            if x < columns && y < rows && std::mem::take(&mut unreached[y * columns + x]) {
                inside.push([x, y]);
                next.extend([[x + 1, y], [x.wrapping_sub(1), y], [x, y + 1], [x, y.wrapping_sub(1)]]);
            }
        }
        let span = |axis: usize| {
            let along = inside.iter().map(|patch| patch[axis]);
            Some(along.clone().min()?..along.max()? + 1)
        };
        let (across, down) = (span(0)?, span(1)?);
        let edges = [across.start == 0, across.end == columns, down.start == 0, down.end == rows];
        let is_a_thing = edges.iter().filter(|&&is_reached| is_reached).count() < 2
            && 2 * inside.len() >= across.len() * down.len();
        let middle = Point {
            x: (across.start + across.end) as f64 / 2.0 * width,
            y: (down.start + down.end) as f64 / 2.0 * height,
        };
        is_a_thing.then_some((middle, (across.len() as f64 * width).max(down.len() as f64 * height)))
    }
}

/// A small copy of a picture, which tells whether it has changed.
pub struct Thumbnail(Vec<u8>);

impl Thumbnail {
    pub fn of(picture: &Picture, compute: &dyn Compute) -> Result<Self> {
        compute.rgb(picture, THUMBNAIL).map(Self)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own.abs_diff(*other) <= NOISE)
    }
}

pub struct PatchFeatures {
    model: Shared<Model>,
    compute: Arc<dyn Compute>,
    /// The thumbnail and the features of the picture that the model saw last.
    last: Mutex<Option<(Thumbnail, Arc<Grid>)>>,
}

impl PatchFeatures {
    /// Refuses what is known to fail from the model's name alone.
    pub fn check(name: &ModelName) -> Result<(), String> {
        name.check_kind(PATCH_FEATURES)
    }

    pub fn open(name: &ModelName, device: &Device) -> Result<Self> {
        let package = name.package()?;
        let model = Shared::get(&package, (), device, || Model::load(&package, device))?;
        Ok(Self { model, compute: device.compute.clone(), last: Mutex::default() })
    }

    /// `picture` as a grid of `size` patches.
    pub fn in_patches(&self, picture: &Picture, size: Size) -> Result<Grid> {
        self.model.lock().grid(picture, size)
    }

    /// The model runs only if the picture has changed.
    pub fn of(&self, picture: &Picture) -> Result<Arc<Grid>> {
        let thumbnail = Thumbnail::of(picture, &*self.compute)?;
        let is_same = |(seen, grid): &(Thumbnail, Arc<Grid>)| {
            grid.picture == picture.size() && seen.is_like(&thumbnail)
        };
        let mut last = lock(&self.last);
        let seen = match last.take().filter(is_same) {
            Some(seen) => seen,
            None => {
                let size = self.model.lock().usual_size(picture.size());
                (thumbnail, self.in_patches(picture, size)?.into())
            }
        };
        Ok(last.insert(seen).1.clone())
    }
}

#[test]
fn a_thing_reaches_as_far_as_joined_patches_are_like_it_and_a_background_is_no_thing() {
    let drawing = ["........", ".###..#.", ".###....", "........"].concat();
    let features = drawing.chars().flat_map(|mark| if mark == '#' { [1.0, 0.0] } else { [0.0, 1.0] });
    let grid = Grid { size: Size::new(8, 4), picture: Size::new(80, 40), features: features.collect() };
    assert_eq!(grid.extent(Point { x: 15.0, y: 15.0 }), Some((Point { x: 25.0, y: 20.0 }, 30.0)));
    assert_eq!(grid.extent(Point { x: 55.0, y: 35.0 }), None);
}
