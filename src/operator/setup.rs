//! What a node is given when it opens.

use std::cell::OnceCell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use scanpath_engine::clock::run::Clock;
use scanpath_engine::data::{Frame, Kind, Picture, Size, Window};
use scanpath_engine::engine::{Behaviour, Stop};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::Carries;
use scanpath_engine::notices::{self, Notices};
use scanpath_io::devices::{Connections, Reading};
use scanpath_io::formats::areas::Drawing;
use scanpath_io::formats::log::About;
use scanpath_io::formats::study::corrections::Correction;
use scanpath_io::formats::write::Replacement;
use scanpath_io::recording::{Camera, Located, Sources, Trials};
use scanpath_models::compute::{Compute, Device, DeviceChoice};
use scanpath_models::runtime::own::Model;
use tokio::sync::mpsc;

use super::changing::Receiver;
use super::live::Batch;
use super::privacy::Privacy;

/// A node's view of the run that it is opened for. Nothing in it changes the run.
#[non_exhaustive]
pub struct Setup<'a> {
    /// The node's name.
    pub name: &'a str,
    /// What it can read.
    pub inputs: Inputs<'a>,
    /// The run's clock. A source may keep a clone.
    pub clock: Clock,
    /// What it can write.
    pub outputs: Outputs,
    pub(crate) receivers: Vec<Receiver>,
}

/// The stream that one input reads.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct InputStream {
    /// The input's name.
    pub input: &'static str,
    /// The stream's name.
    pub name: String,
    /// What it carries.
    pub kind: Kind,
    pub(crate) carries: Vec<Carries>,
    /// Whether it comes from an optional source for which the recording has no file.
    pub(crate) is_absent: bool,
    /// The name of the source node that it leads back to.
    pub(crate) source: String,
}

/// The run's device, which is opened and announced when a node first needs it.
pub struct LazyDevice(pub DeviceChoice, pub OnceCell<Device>);

impl LazyDevice {
    pub fn get(&self) -> Result<&Device> {
        if let Some(device) = self.1.get() {
            return Ok(device);
        }
        let device = Device::open(self.0)?;
        notices::note("device", format_args!("device: {}", device.description));
        Ok(self.1.get_or_init(|| device))
    }
}

/// What a server's clients send to one source.
pub type Pushed = mpsc::Receiver<Batch<Reading>>;

/// What the run has found for a built-in source.
pub struct SourceInput<'a> {
    /// The node's name.
    pub name: &'a str,
    pub stream: Located,
    /// The source's stream from the run log that is being replayed, if any.
    pub replayed: Option<Behaviour>,
    pub pushed: Option<Pushed>,
    /// For a camera: whether a run log needs its packets.
    pub with_packets: bool,
    /// The run's live inputs so far.
    pub connections: &'a mut Connections,
}

/// A node's streams, and the means to open models and to read pixels.
pub struct Inputs<'a> {
    pub(crate) streams: Vec<Option<InputStream>>,
    /// The camera of the first input that comes from a camera, or else the graph's first.
    pub(crate) camera: Option<Arc<Camera>>,
    pub(crate) recording: Option<&'a Sources>,
    pub(crate) device: &'a LazyDevice,
    pub(crate) source: Option<SourceInput<'a>>,
    pub(crate) notices: &'a Notices,
    pub(crate) stop: Stop,
    pub(crate) privacy: Arc<Privacy>,
    /// The areas that people have drawn on the recording of its first input.
    pub(crate) drawn_areas: Vec<Correction>,
    /// Whether it hears of fixations while they go on.
    pub(crate) has_ongoing: bool,
    /// For a node that writes a run log: what the log keeps about the recording.
    pub(crate) about: About,
}

impl Inputs<'_> {
    /// The stream of input `number`, if the graph gives it one.
    pub fn stream(&self, number: usize) -> Option<&InputStream> {
        self.streams.get(number)?.as_ref()
    }

    /// Each input that has a stream, with its number.
    pub fn streams(&self) -> impl Iterator<Item = (usize, &InputStream)> {
        self.streams.iter().enumerate().filter_map(|(number, stream)| Some((number, stream.as_ref()?)))
    }

    /// Opens a file. If its path was read as a `PathBuf` key, no run overwrites it and batches notice its
    /// changes.
    pub fn file(&self, path: &Path) -> Result<File> {
        File::open(path).map_err(|cause| Error::in_file(path, cause))
    }

    /// The trials that the recording's recording.yaml asks for.
    pub(crate) fn trials(&self) -> Result<Option<Arc<Trials>>> {
        self.recording.map_or(Ok(None), Sources::declared_trials)
    }

    /// The trials whose stimuli its camera shows.
    pub(crate) fn slides(&self) -> Option<&Arc<Trials>> {
        self.camera.as_ref()?.slides.as_ref()
    }

    /// How many times as wide as high its camera's pixels are shown.
    pub(crate) fn pixel_aspect(&self) -> f64 {
        self.camera.as_deref().map_or(1.0, Camera::pixel_aspect)
    }

    /// Loads an ONNX file on the run's device.
    pub fn model(&self, path: &Path) -> Result<Model> {
        self.file(path)?;
        Model::load(path, self.device.get()?)
    }

    /// Returns the converter of pictures and attention maps to arrays, on the run's device.
    pub fn imaging(&self) -> Result<Imaging> {
        Ok(Imaging(self.device.get()?.compute.clone()))
    }
}

/// Makes pictures and attention maps into arrays. It computes, so use it on a thread.
#[derive(Clone)]
pub struct Imaging(pub(crate) Arc<dyn Compute>);

impl Imaging {
    /// All of `picture` at `size`, as rows of RGB bytes.
    pub fn rgb(&self, picture: &Picture, size: Size) -> Result<Vec<u8>> {
        self.0.rgb(picture, size.checked()?)
    }

    /// The frames' attention maps one after another, from 0 to 1. A frame with no map gives zeros.
    pub fn maps(&self, frames: &[Frame], size: Size) -> Result<Vec<f32>> {
        self.0.maps_of(frames, size.checked()?)
    }

    /// The same for a window, whose maps may be predicted ones.
    pub fn window_maps(&self, window: &Window, size: Size) -> Result<Vec<f32>> {
        scanpath_models::captions::clip::window_maps(window, size.checked()?, &*self.0)
    }
}

/// Runs at the end of the whole run. If that failed or was stopped, it gets the reason, such as "the run
/// failed".
pub type Closer = Box<dyn FnOnce(Option<&str>) -> Result<()> + Send>;

/// Where a node's results go.
#[derive(Default)]
pub struct Outputs {
    /// The file that it declared, inside `--out`.
    pub(crate) path: Option<PathBuf>,
    /// That file, once the node has created it.
    pub(crate) created: OnceCell<Replacement>,
    /// Whether people correct that file by hand.
    pub(crate) may_be_edited: bool,
    pub(crate) closer: Option<Closer>,
    /// Whether its windows' pictures are needed only at their `size`.
    pub(crate) is_read_at_window_size: bool,
    /// Whether a model looks closely at a part of its windows' pictures.
    pub(crate) is_read_in_detail: bool,
    /// Whether a node wants to hear of its fixations while they go on.
    pub(crate) is_read_ongoing: bool,
    /// The areas that it works with, for the viewer.
    pub(crate) areas: Vec<Drawing>,
}

impl Outputs {
    /// Creates the file that the node declared, and gives it with the path that it has while the run goes on,
    /// such as `mine.partial.csv`. It takes the place of any earlier `mine.csv` once the run has succeeded.
    pub fn create(&self) -> Result<(File, PathBuf)> {
        let path =
            self.path.as_ref().ok_or_else(|| Error::failed("it did not declare that it writes a file"))?;
        let new = Replacement::begin(path, self.may_be_edited)?;
        let new = self.created.get_or_init(|| new);
        let file = new.file.try_clone().map_err(|cause| Error::writing(path, cause))?;
        Ok((file, new.unfinished.clone()))
    }
}
