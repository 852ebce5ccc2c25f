//! What the nodes of one run share: the recording, its clock, the device and the outputs.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::demand::Demands;
use super::gaze::Inbox;
use super::live::Start;
use super::scene::{Scene, SceneReader};
use super::source::{Located, SourceKeys};
use super::write::Logs;
use crate::compute::cuda::Gpu;
use crate::compute::{Device, DeviceChoice};
use crate::data::{Kind, Time};
use crate::engine::{Options, Pace};
use crate::error::{Error, Result};
use crate::formats::log::{self, Log};
use crate::formats::manifest::Manifest;
use crate::formats::recording::Recording;
use crate::formats::xdf;
use crate::media::{self, Feed, Input, Subscription, Wanted};
use crate::report;

/// What the command line says about a run.
#[derive(Clone)]
pub struct Request {
    pub recording: Option<PathBuf>,
    /// The files that `--video`, `--gaze` and `--audio` name, each with its stream.
    pub given: Vec<(&'static str, PathBuf)>,
    pub out: PathBuf,
    pub device: DeviceChoice,
    pub span: Range<Time>,
}

impl Request {
    /// All of a recording, by a graph that writes no files.
    pub fn of(recording: &Path, device: DeviceChoice) -> Self {
        let (given, out) = Default::default();
        Self { recording: Some(recording.to_owned()), given, out, device, span: Time::MIN..Time::MAX }
    }
}

pub struct Context {
    request: Request,
    recording: Recording,
    /// The run log that is being replayed.
    pub log: Option<Arc<Log>>,
    device: Option<Device>,
    /// `None` until it has been looked for.
    scene: Option<Option<Scene>>,
    feeds: Vec<Arc<Feed>>,
    pub start: Start,
    pub pace: Pace,
    /// Only a run that is served has one.
    pub inbox: Option<Inbox>,
    /// Whether frames must keep their packets, for a log.
    pub keeps_packets: bool,
    /// Whether nothing beside the graph's nodes looks at pixels, and the run goes as fast as it can.
    pub may_skip: bool,
    /// On the node that is being opened.
    pub(super) demands: Demands,
    pub logs: Logs,
    /// All that the run reads.
    inputs: Vec<Input>,
    pub outputs: Vec<PathBuf>,
}

impl Context {
    pub fn new(request: Request) -> Result<Self> {
        let (recording, log) = match &request.recording {
            Some(path) if log::is_log(path) => (Recording::default(), Some(Arc::new(Log::open(path)?))),
            Some(path) => (Recording::open(path)?, None),
            None => Default::default(),
        };
        let (feeds, start, logs, inputs, outputs) = Default::default();
        let mut context = Self {
            request,
            recording,
            log,
            device: None,
            scene: None,
            feeds,
            start,
            pace: Pace::default(),
            inbox: None,
            keeps_packets: false,
            may_skip: false,
            demands: Demands::default(),
            logs,
            inputs,
            outputs,
        };
        // Even a graph that computes nothing must not seem to have had the GPU that was asked for.
        if matches!(context.request.device, DeviceChoice::Cuda(_)) {
            context.device()?;
        }
        if context.request.device != DeviceChoice::Cpu && Gpu::detect().is_ok() {
            media::prefer_hardware_decoders()?;
        }
        Ok(context)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.recording.manifest
    }

    /// The part of the recording that is to be run.
    pub fn span(&mut self) -> &mut Range<Time> {
        &mut self.request.span
    }

    pub fn is_live(&self) -> bool {
        !self.feeds.is_empty()
    }

    /// How the engine should run the nodes that have been opened.
    pub fn options(&self) -> Options {
        let usual = if self.is_live() { Options::live() } else { Options::default() };
        Options {
            span: self.request.span.clone(),
            witness: self.logs.witness(),
            pace: self.pace.clone(),
            ..usual
        }
    }

    /// The device, which is opened and announced when a node first needs it.
    pub fn device(&mut self) -> Result<Device> {
        if let Some(device) = &self.device {
            return Ok(device.clone());
        }
        let device = Device::open(self.request.device)?;
        report::note(format_args!("device: {}", device.description));
        Ok(self.device.insert(device).clone())
    }

    /// Where the node `name` gets `stream`: from its own keys, the command line or the recording, in that order.
    /// A log stands for whatever made it, so it comes before a node's keys.
    pub fn locate(&mut self, stream: &str, kind: Kind, name: &str, keys: &SourceKeys) -> Result<Located> {
        let given =
            self.request.given.iter().find(|(flag, _)| *flag == stream).map(|(_, path)| Input::at(path));
        let input = match (&self.log, given) {
            (Some(log), None) => match log.channel(kind, name) {
                Some(channel) => return Ok(Located::Log(log.clone(), channel.clone())),
                None => keys.input.clone().filter(|input| matches!(input, Input::File(_))),
            },
            (Some(_), given) => given,
            (None, given) => keys.input.clone().or(given),
        };
        let input = match input {
            Some(input) => Some(input),
            None => self.recording.find(stream)?.map(|path| Input::at(&path)),
        };
        let Some(input) = input else {
            return Ok(Located::Absent(match (&self.request.recording, &self.log) {
                (Some(path), Some(_)) => format!("{} holds none", path.display()),
                (Some(path), None) => format!("{} holds no {stream}.* file", path.display()),
                (None, _) => "no recording was given".to_owned(),
            }));
        };
        self.inputs.push(input.clone());
        Ok(Located::Input(input))
    }

    /// A track of `input`, if that is live. All tracks of one input share its connection.
    pub fn subscribe(&mut self, input: &Input, wanted: Wanted) -> Result<Option<Subscription>> {
        if !self.feeds.iter().any(|feed| feed.input == *input) {
            self.feeds.extend(Feed::if_live(input, wanted)?);
        }
        self.feeds.iter().find(|feed| feed.input == *input).map(|feed| feed.subscribe(wanted)).transpose()
    }

    /// Makes `scene` the run's, unless it has one.
    pub fn offer_scene(&mut self, scene: Scene) {
        self.scene.get_or_insert_default().get_or_insert(scene);
    }

    pub fn open_video(&mut self, input: &Input) -> Result<SceneReader> {
        // An XDF file of gaze may have the frames' times too.
        let in_xdf = || {
            let given =
                self.request.given.iter().find(|(flag, _)| *flag == "gaze").map(|(_, path)| path.clone());
            let gaze = given.or_else(|| self.recording.find("gaze").ok()?)?;
            xdf::streams(&gaze).ok()?.iter().any(xdf::Stream::stamps_frames).then_some(gaze)
        };
        let stamps = self.manifest().frame_times.clone().or_else(in_xdf);
        let reader = SceneReader::open(input, stamps.as_deref(), self.keeps_packets)?;
        self.offer_scene(reader.scene.clone());
        Ok(reader)
    }

    /// The video that gives the run its clock and its geometry, even if no node reads its frames.
    pub fn scene(&mut self) -> Result<Option<Scene>> {
        if self.scene.is_none()
            && let Located::Input(input @ Input::File(_)) =
                self.locate("video", Kind::Frames, "video", &SourceKeys::default())?
        {
            self.open_video(&input)?;
        }
        Ok(self.scene.get_or_insert_default().clone())
    }

    pub fn also_reads(&mut self, path: &Path) {
        self.inputs.push(Input::File(path.to_owned()));
    }

    pub(super) fn warn_of_unread_files(&self) {
        for (stream, _) in
            self.request.given.iter().filter(|(_, path)| !self.inputs.contains(&Input::at(path)))
        {
            report::warn(format_args!(
                "--{stream} is not used: the graph has no `{stream}` node without a `path` or a `pipeline`"
            ));
        }
    }

    pub fn output_path(&self, path: &Path) -> PathBuf {
        self.request.out.join(path)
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
        if !real.is_file() {
            return Ok(());
        }
        let named = self.request.given.iter().map(|(_, path)| path).chain(&self.request.recording);
        let files = self
            .inputs
            .iter()
            .filter_map(|input| if let Input::File(path) = input { Some(path) } else { None });
        let mut inputs = files.chain(named).chain(self.recording.stream_files());
        match inputs.find(|input| input.is_file() && same_file::is_same_file(input, &real).unwrap_or(false)) {
            Some(input) => Err(Error::input(format!(
                "writing {} would overwrite the input {}; choose another --out or `path`",
                output.display(),
                input.display()
            ))),
            None => Ok(()),
        }
    }
}
