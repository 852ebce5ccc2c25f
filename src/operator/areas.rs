//! The areas of interest that a node works with, from its keys, its recording and people's drawings.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use scanpath_engine::data::{Size, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;
use scanpath_io::formats::areas::{Areas, ias};
use scanpath_io::formats::study::corrections::Correction;
use scanpath_io::recording::{Camera, Sources, Trials};

use super::changing::Changing;
use super::definition::Operator;
use super::setup::Setup;

/// Where a node's keys say that its areas are.
#[derive(Clone, Default)]
pub enum AreaSource {
    /// In the tracker's file, if that has any.
    #[default]
    Tracker,
    /// A file, or a folder with one for each picture.
    Path(PathBuf),
    Listed(Areas),
    /// The tracker's are left aside, since the user has said what to label by.
    Nowhere,
}

impl From<Option<PathBuf>> for AreaSource {
    fn from(path: Option<PathBuf>) -> Self {
        path.map_or(Self::Tracker, Self::Path)
    }
}

impl AreaSource {
    pub fn path(&self) -> Option<&Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }
}

/// Whether the areas at `path` say nothing of when they are shown, so that the trials have to.
fn needs_trials(path: &Path) -> bool {
    path.is_dir() || ias::is_named_as_one(path)
}

struct AreaReader {
    camera: Option<Arc<Camera>>,
    trials: Option<Arc<Trials>>,
    drawn: Vec<Correction>,
    pixel_aspect: f64,
    /// The size of what the areas are used on, once that is known.
    surface: Mutex<Option<Size>>,
}

impl AreaReader {
    fn of_trials(&self, path: Option<&Path>, trials: &Trials) -> Result<Areas> {
        let mut areas = trials.areas(path)?;
        if let Some(&(screen, video)) = self.camera.as_ref().and_then(|camera| camera.on_screen.get())
            && areas.is_on_the_screen()
            && areas.size() == screen
            && path.is_none_or(needs_trials)
        {
            areas.show_part(video);
        }
        Ok(areas)
    }

    fn own(&self, source: &AreaSource) -> Result<Option<Areas>> {
        let has_slides = self.camera.as_ref().is_some_and(|camera| camera.slides.is_some());
        match (source, &self.trials) {
            (AreaSource::Listed(areas), _) => Ok(Some(areas.clone())),
            (AreaSource::Path(file), _) if !has_slides && !needs_trials(file) => Areas::read(file).map(Some),
            (AreaSource::Path(path), None) => Err(Error::in_file(
                path,
                "a folder of areas, or an .ias file, needs a recording with trials; give recording.yaml `trials`",
            )),
            (AreaSource::Path(path), Some(trials)) => self.of_trials(Some(path), trials).map(Some),
            (AreaSource::Tracker, Some(trials)) if trials.has_own_areas() => {
                self.of_trials(None, trials).map(Some)
            }
            (AreaSource::Tracker | AreaSource::Nowhere, _) => Ok(None),
        }
    }

    /// Adds those that people have drawn to a node's `own`, and checks that they fit the picture.
    fn completed(&self, own: Option<Areas>) -> Result<Option<Areas>> {
        let Some(areas) = Areas::with_drawn(own, &self.drawn) else { return Ok(None) };
        if let Some(&(screen, video)) = self.camera.as_ref().and_then(|camera| camera.on_screen.get()) {
            areas.check_screen(screen, video)?;
        }
        if let Some(surface) = *lock(&self.surface) {
            areas.check_shape(surface, self.pixel_aspect)?;
        }
        Ok(Some(areas))
    }
}

/// A node's areas, which clients can change while it runs. The default has none.
#[derive(Default)]
pub struct NodeAreas {
    areas: Option<Areas>,
    changes: Changing<Option<Areas>>,
    reader: Option<Arc<AreaReader>>,
    surface: Option<Size>,
}

impl NodeAreas {
    /// `source` gets the areas' place from the `operator`, which has read it from these `keys`.
    pub fn open<O: Operator>(
        setup: &mut Setup,
        operator: &O,
        keys: &'static [&'static str],
        source: fn(&O) -> &AreaSource,
    ) -> Result<Self> {
        let inputs = &setup.inputs;
        let trials = match source(operator).path() {
            Some(path) if needs_trials(path) => inputs.recording.map_or(Ok(None), Sources::trials)?,
            _ => inputs.slides().cloned().or(inputs.trials()?),
        };
        let reader = Arc::new(AreaReader {
            camera: inputs.camera.clone(),
            trials,
            drawn: inputs.drawn_areas.clone(),
            pixel_aspect: inputs.pixel_aspect(),
            surface: Mutex::default(),
        });
        let own = reader.own(source(operator))?;
        setup.outputs.areas = own.iter().flat_map(Areas::drawings).collect();
        let areas = reader.completed(own)?;
        let shared = reader.clone();
        let changes = setup.changing(keys, move |new: &O| shared.completed(shared.own(source(new))?));
        Ok(Self { areas, changes, reader: Some(reader), surface: None })
    }

    /// The areas for a message that starts at `time`.
    pub fn at(&mut self, time: Time) -> Option<&Areas> {
        if let Some(new) = self.changes.due(time) {
            self.areas = new;
        }
        self.areas.as_ref()
    }

    /// Refuses areas that were drawn on a picture of another shape than `surface`.
    pub fn check_shape(&mut self, surface: Size) -> Result<()> {
        let is_new = self.surface.replace(surface) != Some(surface);
        let Some(reader) = self.reader.as_ref().filter(|_| is_new) else { return Ok(()) };
        *lock(&reader.surface) = Some(surface);
        self.areas.iter().try_for_each(|areas| areas.check_shape(surface, reader.pixel_aspect))
    }
}
