//! What the nodes of one run share: the recording, its clock, the device and the output folder.

use std::path::{Path, PathBuf};

use super::scene::{Scene, SceneReader};
use crate::compute::{Device, DeviceChoice};
use crate::config::Keys;
use crate::engine::{Behaviour, Flow, Output, Source};
use crate::error::{Error, Result};
use crate::formats::recording::Recording;
use crate::report;

/// The files that `--video`, `--gaze` and `--audio` name, each with its stream.
pub type GivenFiles = Vec<(&'static str, PathBuf)>;

pub struct Context {
    recording: Recording,
    given: GivenFiles,
    out: PathBuf,
    device_choice: DeviceChoice,
    device: Option<Device>,
    scene: Option<Scene>,
    /// Every file or folder that the run reads.
    inputs: Vec<PathBuf>,
}

/// The keys that every source has.
pub struct SourceKeys {
    pub path: Option<PathBuf>,
    optional: bool,
}

impl SourceKeys {
    pub fn read(keys: &mut Keys) -> Self {
        Self {
            path: keys.optional(
                "path",
                "The file to read, from the current folder. Without it, the stream is the recording's.",
            ),
            optional: keys.or(
                "optional",
                "false",
                "Whether an absent stream is taken as empty instead of as an error.",
            ),
        }
    }

    /// What to do about a `stream` that is not there, for the reason `why`.
    pub fn absent(&self, stream: &str, why: &str) -> Result<Behaviour> {
        if !self.optional {
            return Err(Error::input(format!(
                "there is no {stream}: {why}; give --{stream} FILE, or set `optional: true` to run without"
            )));
        }
        report::note(format_args!("running without {stream}: {why}"));
        Ok(Behaviour::source(Empty))
    }
}

struct Empty;

impl Source for Empty {
    fn next(&mut self, _: &mut Output) -> Result<Flow> {
        Ok(Flow::Ended)
    }
}

impl Context {
    pub fn new(
        recording: Option<&Path>,
        given: GivenFiles,
        out: PathBuf,
        device_choice: DeviceChoice,
    ) -> Result<Self> {
        let recording = recording.map(Recording::open).transpose()?.unwrap_or_default();
        let mut context =
            Self { recording, given, out, device_choice, device: None, scene: None, inputs: Vec::new() };
        // Even a graph that computes nothing must not seem to have had the GPU that was asked for.
        if matches!(device_choice, DeviceChoice::Cuda(_)) {
            context.device()?;
        }
        Ok(context)
    }

    /// The device, which is opened and announced when a node first needs it.
    pub fn device(&mut self) -> Result<Device> {
        if let Some(device) = &self.device {
            return Ok(device.clone());
        }
        let device = Device::open(self.device_choice)?;
        report::note(format_args!("device: {}", device.description));
        Ok(self.device.insert(device).clone())
    }

    /// Where `stream` is: at the node's own `path`, or else on the command line, or else in the recording.
    pub fn locate(&mut self, stream: &str, path: Option<&Path>) -> Result<Option<PathBuf>> {
        let given = self.given.iter().find(|(name, _)| *name == stream).map(|(_, path)| path.as_path());
        let found = match path.or(given) {
            Some(path) => Some(path.to_owned()),
            None => self.recording.find(stream)?,
        };
        self.inputs.extend(found.clone());
        Ok(found)
    }

    /// Why [`Self::locate`] did not find `stream`.
    pub fn lacks(&self, stream: &str) -> String {
        match &self.recording.folder {
            Some(folder) => format!("{} holds no {stream}.* file", folder.display()),
            None => "no recording was given".to_owned(),
        }
    }

    /// Opens a video. The first to be opened becomes the run's scene.
    pub fn open_video(&mut self, path: &Path) -> Result<SceneReader> {
        let reader = SceneReader::open(path)?;
        self.scene.get_or_insert_with(|| reader.scene.clone());
        Ok(reader)
    }

    /// The video that gives the run its clock and its geometry, even if no node reads its frames.
    pub fn scene(&mut self) -> Result<Option<Scene>> {
        if self.scene.is_none()
            && let Some(path) = self.locate("video", None)?
        {
            self.open_video(&path)?;
        }
        Ok(self.scene.clone())
    }

    pub fn also_reads(&mut self, path: &Path) {
        self.inputs.push(path.to_owned());
    }

    pub(super) fn warn_of_unread_files(&self) {
        for (stream, path) in self.given.iter().filter(|(_, path)| !self.inputs.contains(path)) {
            report::warn(format_args!(
                "--{stream} {} is not used: the graph has no `{stream}` node without a `path`",
                path.display()
            ));
        }
    }

    pub fn output_path(&self, path: &Path) -> PathBuf {
        self.out.join(path)
    }

    /// Refuses an output that is one of the inputs, under any name.
    pub(super) fn guard_inputs(&self, output: &Path) -> Result<()> {
        let output = self.output_path(output);
        // Folders that do not exist yet will be made, so `new/..` leads back to where it started.
        let mut real = PathBuf::new();
        for part in output.components() {
            if part == std::path::Component::ParentDir && real.file_name().is_some() && !real.exists() {
                real.pop();
            } else {
                real.push(part);
            }
        }
        let mut inputs = self
            .inputs
            .iter()
            .chain(self.given.iter().map(|(_, path)| path))
            .chain(self.recording.stream_files());
        match inputs.find(|input| {
            real.is_file() && input.is_file() && same_file::is_same_file(input, &real).unwrap_or(false)
        }) {
            Some(input) => Err(Error::input(format!(
                "writing {} would overwrite the input {}; choose another --out or `path`",
                output.display(),
                input.display()
            ))),
            None => Ok(()),
        }
    }
}
