//! Gives a place in a picture its features.
//!
//! The models see a view of about half the picture's width around the place. Views lie on a fixed grid, so all
//! the fixations on a still picture share a few of them.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use scanpath_engine::data::{Features, Picture, Point, Rect, Size};
use scanpath_engine::error::Result;

use super::image_text::PictureEncoder;
use super::labeller::{Glimpse, Sighting};
use super::names::Names;
use super::patches::{Grid, PatchFeatures, Thumbnail};
use super::vectors::{add_to, similarity, softmax, unit};
use super::view_store::ViewStore;
use crate::compute::{Compute, Device};
use crate::package::ModelName;
use crate::package::shared::Shared;

/// How much of a picture a view takes, and which of its patches describe a place.
#[derive(Clone, Copy)]
struct Zoom {
    /// The view's side, as a share of the picture's.
    side: f64,
    /// The widths of the Gaussians that weigh the patches for each feature, as shares of the view's side.
    appearance_spread: f64,
    meaning_spread: f64,
}

const USUAL: Zoom = Zoom { side: 0.5, appearance_spread: 0.04, meaning_spread: 0.09 };
const CLOSER: Zoom = Zoom { side: 0.3, appearance_spread: 0.055, meaning_spread: 0.13 };
const WIDER: Zoom = Zoom { side: 1.0, appearance_spread: 0.04, meaning_spread: 0.12 };

/// A patch's weight grows by e to this times its likeness to the place. So the meaning follows the outline of
/// the thing, and leaves its neighbours out.
const OUTLINE_WEIGHT: f32 = 6.0;
/// If the best word has less than this share of all words' odds, the place gets a second look.
const SURE: f64 = 0.45;
/// The second look is wider if over this share of the view's patches are at least this like the place.
const FILLS_THE_VIEW: [f32; 2] = [0.4, 0.5];
/// The most that a view is wider than high, or higher than wide.
const MOST_OBLONG: f64 = 4.0 / 3.0;
/// Enough for all the views of one picture. Each takes about 1 MB.
const MOST_VIEWS: usize = 64;

/// The view at `zoom` whose middle is nearest to `at`. Neighbouring views overlap by at least half.
fn view_at(picture: Size, at: Point, zoom: Zoom) -> Rect {
    let shape = (f64::from(picture.width) / f64::from(picture.height)).clamp(1.0 / MOST_OBLONG, MOST_OBLONG);
    let side = zoom.side * (picture.area() as f64).sqrt();
    let along = |whole: u32, wanted: f64, at: f64| {
        let length = (wanted.round() as u32).clamp(1, whole);
        let room = f64::from(whole - length);
        // A pixel's rounding must not add a step.
        let steps = (2.0 * room / f64::from(length) - 0.05).ceil().max(1.0);
        let step = ((at - f64::from(length) / 2.0) / room.max(1.0) * steps).round().clamp(0.0, steps);
        ((step / steps * room).round() as u32, length)
    };
    let (x, width) = along(picture.width, side * shape.sqrt(), at.x);
    let (y, height) = along(picture.height, side / shape.sqrt(), at.y);
    Rect { x, y, size: Size::new(width, height) }
}

/// What both models make of each patch of one view.
struct View {
    part: Rect,
    thumbnail: Thumbnail,
    appearance: Grid,
    meaning: Grid,
}

/// What one view shows of a place.
struct Look {
    appearance: Vec<f32>,
    meaning: Vec<f32>,
    fills_the_view: bool,
}

pub struct Describer {
    appearance: PatchFeatures,
    meaning: Shared<PictureEncoder>,
    pub names: Arc<Names>,
    compute: Arc<dyn Compute>,
    /// The latest is last.
    views: VecDeque<View>,
    store: Option<ViewStore>,
}

impl Describer {
    pub fn open(image_text: &ModelName, patches: &ModelName, device: &Device) -> Result<Self> {
        Ok(Self {
            names: Names::open(image_text, device)?.into(),
            appearance: PatchFeatures::open(patches, device)?,
            meaning: PictureEncoder::shared(image_text, device)?,
            compute: device.compute.clone(),
            views: VecDeque::new(),
            store: None,
        })
    }

    /// Shares its work with the other runs that name `folder`.
    pub fn keep_views_in(&mut self, folder: PathBuf) -> Result<()> {
        self.store = Some(ViewStore::open(folder)?);
        Ok(())
    }

    /// The models run only if that `part` of the picture has changed.
    fn view(&mut self, picture: &Picture, part: Rect) -> Result<View> {
        let picture = picture.cropped(part);
        let thumbnail = Thumbnail::of(&picture, &*self.compute)?;
        let known = self.views.iter().position(|view| view.part == part);
        match known.and_then(|place| self.views.remove(place)) {
            Some(view) if view.thumbnail.is_like(&thumbnail) => Ok(view),
            _ => {
                let compute = || {
                    let meaning = self.meaning.lock().grid(&picture)?;
                    Ok([self.appearance.in_patches(&picture, meaning.size)?, meaning])
                };
                let [appearance, meaning] = match &self.store {
                    Some(store) => {
                        store.grids(&self.compute.rgb(&picture, part.size)?, part.size, compute)?
                    }
                    None => compute()?,
                };
                Ok(View { part, thumbnail, appearance, meaning })
            }
        }
    }

    fn look(&mut self, Glimpse { picture, at }: &Glimpse, zoom: Zoom) -> Result<Look> {
        let part = view_at(picture.size(), *at, zoom);
        let view = self.view(picture, part)?;
        let at = Point { x: at.x - f64::from(part.x), y: at.y - f64::from(part.y) };

        let mut weights = view.appearance.nearness(at, zoom.appearance_spread);
        softmax(&mut weights);
        let appearance = unit(view.appearance.weighted_sum(&weights));

        let likeness_of = |patch: &[f32]| similarity(patch, &appearance) / similarity(patch, patch).sqrt();
        let likeness = Vec::from_iter(view.appearance.patches().map(likeness_of));
        let mut weights = view.meaning.nearness(at, zoom.meaning_spread);
        add_to(&mut weights, OUTLINE_WEIGHT, &likeness);
        softmax(&mut weights);
        let meaning = self.meaning.lock().meaning(view.meaning.weighted_sum(&weights))?;

        let [least_share, least_likeness] = FILLS_THE_VIEW;
        let alike = likeness.iter().filter(|&&likeness| likeness > least_likeness).count();
        self.views.push_back(view);
        self.views.drain(..self.views.len().saturating_sub(MOST_VIEWS));
        Ok(Look { appearance, meaning, fills_the_view: alike as f32 > least_share * likeness.len() as f32 })
    }

    /// Where it is unclear what the place shows, as on a small thing or between two, it looks again: in the
    /// sighting's other frame, and from closer or from further away.
    pub fn describe(&mut self, sighting: &Sighting) -> Result<Features> {
        let Look { appearance, mut meaning, fills_the_view } = self.look(&sighting.middle, USUAL)?;
        let reading = self.names.read_one(&meaning);
        if reading.share(reading.best_word()) < SURE {
            let glimpse = sighting.earlier.as_ref().unwrap_or(&sighting.middle);
            let second = self.look(glimpse, if fills_the_view { WIDER } else { CLOSER })?;
            add_to(&mut meaning, 1.0, &second.meaning);
        }
        Ok(Features::new(&appearance, &unit(meaning)))
    }
}

#[test]
fn a_view_holds_its_place_in_a_picture_of_any_shape_and_a_usual_picture_has_nine() {
    for size in [[800, 600], [1023, 767], [1920, 1080], [300, 2000], [5, 3], [1, 1]] {
        let size = Size::new(size[0], size[1]);
        let mut views = std::collections::BTreeSet::new();
        for [across, down] in (0..400).map(|index| [index % 20, index / 20]) {
            let along = |step: u32, length: u32| (f64::from(step) / 19.001) * f64::from(length);
            let at = Point { x: along(across, size.width), y: along(down, size.height) };
            for zoom in [CLOSER, WIDER, USUAL] {
                let view = view_at(size, at, zoom);
                let inside = Point { x: at.x - f64::from(view.x), y: at.y - f64::from(view.y) };
                assert!(view.fits_in(size) && (size.width < 9 || view.size.pixel_at(inside).is_some()));
            }
            let usual = view_at(size, at, USUAL);
            views.insert([usual.x, usual.y]);
        }
        assert!(views.len() == 9 || ![800, 1023].contains(&size.width), "{size}: {views:?}");
    }
}
