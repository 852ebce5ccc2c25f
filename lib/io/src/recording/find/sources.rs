//! Finds the file, address or logged channel that each source of a run reads, and its keys.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use scanpath_engine::data::Kind;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::{self, Reporter};

use super::located::{Located, Origin};
use crate::devices::Address;
use crate::formats::gaze::settings::Settings;
use crate::formats::log::{self, Channel, Log};
use crate::formats::xdf::{self, XdfStream};
use crate::media::{Input, Wanted};
use crate::recording::corrections::Corrections;
use crate::recording::folder::{Recording, has_flag};
use crate::recording::settings::keys::StreamKeys;
use crate::recording::settings::manifest::Described;
use crate::recording::trials::TrialCache;

/// One source of a run.
#[derive(Clone)]
pub struct StreamRequest {
    pub name: String,
    /// `None` for a user's own source, which takes nothing from the recording.
    pub op: Option<&'static str>,
    pub kind: Kind,
    pub keys: StreamKeys,
    pub is_pushed: bool,
    /// For gaze: the cameras whose frames it is given to.
    pub aligned_with: Vec<String>,
    /// Reports notices under this node's name.
    pub reporter: Reporter,
}

impl StreamRequest {
    /// The recording's stream called `name`.
    pub fn named(name: &str, op: &'static str, kind: Kind) -> Self {
        Self {
            name: name.to_owned(),
            op: Some(op),
            kind,
            keys: StreamKeys::default(),
            is_pushed: false,
            aligned_with: Vec::new(),
            reporter: Reporter::current(),
        }
    }

    /// What GStreamer is asked for, if it reads this kind of stream.
    pub fn track(kind: Kind) -> Option<Wanted> {
        match kind {
            Kind::Frames => Some(Wanted::Pictures { with_packets: false }),
            Kind::Audio => Some(Wanted::Sound(None)),
            Kind::Gaze => Some(Wanted::Text),
            _ => None,
        }
    }

    /// Runs `work`, with its notices and its error reported under this node's name.
    pub fn step<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.reporter.during(work).map_err(|error| self.reporter.name_in(error))
    }
}

/// Which state of a recording to open. By default, today's.
#[derive(Clone, Default)]
pub struct AsOf {
    /// How many changes its corrections had.
    pub changes: Option<usize>,
    /// The file that a stored run had in the place of the recording's own recording.yaml.
    pub manifest: Option<PathBuf>,
}

/// All that a run's sources can take their streams from. Whatever reads a recording's streams opens it as
/// this, and so gets what it hides and what has been corrected in it.
#[derive(Default)]
pub struct Sources {
    /// The recording's folder, the run log, or the address of a device.
    pub(crate) path: Option<PathBuf>,
    /// The manifest in it includes the corrections' regions, and their offset and shift of the gaze.
    pub recording: Recording,
    pub corrections: Arc<Corrections>,
    pub log: Option<Arc<Log>>,
    /// The files that flags name, each with its source's operator.
    given: Vec<(&'static str, PathBuf)>,
    pub(crate) trial_cache: TrialCache,
}

impl Sources {
    /// Opens the recording at `path` in its current state.
    pub fn of(path: &Path) -> Result<Self> {
        Self::open(Some(path), &[], &AsOf::default())
    }

    /// Opens the recording at `path` as its own files describe it, without its corrections.
    pub fn as_written(path: &Path) -> Result<Self> {
        let recording = if log::is_log(path) { Recording::default() } else { Recording::open(path)? };
        Ok(Self { recording, corrections: Arc::default(), ..Self::of(path)? })
    }

    pub fn open(path: Option<&Path>, given: &[(&'static str, PathBuf)], as_of: &AsOf) -> Result<Self> {
        let mut sources = Self { path: path.map(Path::to_owned), given: given.into(), ..Self::default() };
        match path {
            Some(path) if let Some(address) = Address::of(&Input::at(path))? => {
                if let Address::Lsl(_) = address {
                    return Err(Error::in_file(
                        path,
                        "this is one stream, not a recording; give it with --gaze, or as a node's `path`",
                    ));
                }
            }
            Some(path) if log::is_log(path) => {
                let log = Log::open(path)?;
                let mut corrections = Corrections::as_of(path, as_of.changes)?;
                corrections.all.splice(..0, log.about.corrections.iter().cloned());
                sources.corrections = corrections.into();
                sources.log = Some(log.into());
            }
            Some(path) => {
                sources.recording = Recording::open_with(path, as_of.manifest.as_deref())?;
                sources.corrections = Corrections::as_of(path, as_of.changes)?.into();
                sources.corrections.amend(&mut sources.recording.manifest);
            }
            None => {}
        }
        for path in &sources.recording.inherited {
            notices::note("study-defaults", format_args!("using the defaults in {}", path.display()));
        }
        Ok(sources)
    }

    pub(crate) fn given(&self, op: &str) -> Option<Input> {
        self.given.iter().find(|(flag, _)| *flag == op).map(|(_, path)| Input::at(path))
    }

    /// The recording's own stream for the source `op`.
    pub(crate) fn usual_input(&self, op: &str, keys: &StreamKeys) -> Result<Option<Input>> {
        let device = self
            .path
            .as_deref()
            .map(Input::at)
            .filter(|path| op != "transcript" && Address::is_meant_by(path));
        self.given(op).or(device).map_or_else(
            || Ok(self.recording.usual_file(op, keys)?.map(Input::File)),
            |given| Ok(Some(given)),
        )
    }

    pub(crate) fn usual_keys(&self, op: &str) -> StreamKeys {
        let keys = self.recording.manifest.stream(op).map(|stream| stream.keys.clone());
        StreamKeys { input: None, ..keys.unwrap_or_default() }
    }

    /// What recording.yaml has under `streams` for the node. A file that it is told to read decides that
    /// before its name does, so that no camera or viewer gets another's keys.
    pub(crate) fn described(&self, request: &StreamRequest) -> Option<&Described> {
        let named = self.described_by_name(request);
        let Some(op) = request.op.filter(|op| has_flag(op) && request.keys.gaze.layout.select.is_none())
        else {
            return named;
        };
        let read = request.keys.input.clone().or_else(|| self.given(op).filter(|_| named.is_none()));
        let Some(read) = read else { return named };
        let has_it = |stream: &&Described| {
            stream.op == op && stream.keys.input.as_ref().is_some_and(|input| input.is_same(&read))
        };
        let usual = self.recording.usual_file(op, &request.keys).ok().flatten();
        if usual.is_some_and(|usual| Input::File(usual).is_same(&read)) {
            return named.filter(|stream| stream.keys.input.is_none() || has_it(stream));
        }
        named.filter(has_it).or_else(|| self.recording.manifest.further().find(has_it)).or(named)
    }

    /// A node in an included graph may go by its own name.
    fn described_by_name(&self, request: &StreamRequest) -> Option<&Described> {
        let names = [Some(request.name.as_str()), request.name.rsplit('/').next()];
        names
            .into_iter()
            .find_map(|name| self.recording.manifest.further().find(|stream| Some(&*stream.name) == name))
    }

    /// Whether the node reads the recording's own stream of its kind.
    pub(crate) fn reads_usual(&self, request: &StreamRequest) -> bool {
        let Some(op) = request.op.filter(|_| self.described(request).is_none()) else { return false };
        let is_it = |own: &Input| {
            self.usual_input(op, &request.keys).is_ok_and(|it| it.is_some_and(|it| it.is_same(own)))
        };
        request.keys.input.as_ref().is_none_or(is_it)
    }

    /// Whether what recording.yaml says of its own stream of that kind holds for the node. It does for a
    /// node that reads this stream, and for one that takes its place.
    pub(crate) fn stands_for_usual(&self, request: &StreamRequest, all: &[StreamRequest]) -> bool {
        let Some(op) = request.op.filter(|_| self.described(request).is_none()) else { return false };
        let peers = || all.iter().filter(|other| other.op == request.op && self.described(other).is_none());
        self.reads_usual(request)
            || (!peers().any(|other| self.reads_usual(other))
                && match request.kind {
                    Kind::Frames if request.name == op => true,
                    Kind::Frames => {
                        peers().count() == 1 && !matches!(self.usual_input(op, &request.keys), Ok(Some(_)))
                    }
                    Kind::Signal | Kind::Events => false,
                    _ => true,
                })
    }

    /// The stream of `request`, which is one of `all` that a run has.
    pub(crate) fn find(&self, request: &StreamRequest, all: &[StreamRequest]) -> Result<Located> {
        let mut located = self.find_origin(request, all)?;
        self.bring_home(&mut located, request, all)?;
        Ok(located)
    }

    fn find_origin(&self, request: &StreamRequest, all: &[StreamRequest]) -> Result<Located> {
        let own = request.keys.clone();
        let name = &request.name;
        let Some(op) = request.op else {
            let logged = self.log.as_ref().and_then(|log| {
                Some(Origin::Log(
                    log.clone(),
                    log.channels_of(request.kind).find(|channel| channel.name == *name)?.clone(),
                ))
            });
            let origin = logged.filter(|_| request.kind != Kind::Windows);
            return Ok(Located::new(origin.unwrap_or(Origin::Absent(String::new())), own));
        };
        let described = self.described(request);
        let mut keys = match described {
            Some(stream) if stream.op != op => {
                return Err(Error::input(format!(
                    "it is a `{op}`, and recording.yaml's `{}` is a `{}`",
                    stream.name, stream.op
                )));
            }
            Some(stream) => own.or(&stream.keys),
            None if self.stands_for_usual(request, all) => own.or(&self.usual_keys(op)),
            None => own.or(&self.usual_keys(op).for_another_stream()),
        };
        if request.kind == Kind::Frames
            && described.is_none()
            && all.iter().filter(|other| other.kind == Kind::Frames).count() == 1
        {
            // Redactions hide a patient's name, so they also apply to a run's only camera, whatever it reads.
            keys.hiding = keys.hiding.or(&self.usual_keys(op).hiding);
        }
        if request.is_pushed {
            // What recording.yaml says of a file and its clock does not hold for what is sent in its place.
            let gaze = Settings { screen: keys.gaze.screen, camera: keys.gaze.camera, ..Settings::default() };
            let kept = StreamKeys {
                gaze,
                camera: keys.camera,
                hiding: keys.hiding,
                blank: keys.blank,
                ..StreamKeys::default()
            };
            return Ok(Located::new(Origin::Pushed, request.keys.clone().or(&kept)));
        }
        // When a log is replayed, its recorded stream overrides the node's `path`, and a flag overrides both.
        if let Some(log) = &self.log {
            let origin = match (self.given(op), logged(log, request, all)?) {
                (Some(given), _) => Origin::Stored(given),
                (None, Some(channel)) => Origin::Log(log.clone(), channel.clone()),
                (None, None) if let Some(file @ Input::File(_)) = &keys.input => Origin::Stored(file.clone()),
                (None, None) => Origin::Absent(format!("{} holds none", log.path.display())),
            };
            return Ok(Located::new(origin, keys));
        }
        if let Some(input) = keys.input.clone() {
            let is_missing = described.is_some_and(|stream| stream.shared.is_some())
                && input.file().is_some_and(|file| !file.exists());
            let origin = if is_missing {
                Origin::Absent(format!("{input} does not exist"))
            } else {
                Origin::Stored(input)
            };
            return Ok(Located::new(origin, keys));
        }
        // A camera's sound or gaze is a track of that camera's file.
        if request.kind == Kind::Audio && keys.camera.is_some() {
            return Ok(Located::new(Origin::Absent("its camera has no file".to_owned()), keys));
        }
        let mut further = self.recording.manifest.further().filter(|stream| stream.op == op);
        match (self.usual_input(op, &keys)?, further.next(), further.next()) {
            (Some(input), others, _) => {
                if described.is_none() && name != op && (others.is_some() || has_twin(request, all)) {
                    let text = format!(
                        "`{name}` reads the recording's own {op}, since recording.yaml has no stream `{name}`"
                    );
                    notices::note("usual-stream", text);
                }
                Ok(Located { is_discovered: true, ..Located::new(Origin::Stored(input), keys) })
            }
            (None, Some(only), None)
                if described.is_none() && matches!(request.kind, Kind::Signal | Kind::Events) =>
            {
                self.find_origin(&StreamRequest { name: only.name.clone(), ..request.clone() }, all)
            }
            (None, ..) => {
                let holds_none = |path: &PathBuf| match &keys.events.select {
                    Some(kind) => {
                        format!("{} holds no {op}.* file, and no `{kind}` of its tracker", path.display())
                    }
                    None => format!("{} holds no {op}.* file", path.display()),
                };
                let why = self.path.as_ref().map_or("no recording was given".to_owned(), holds_none);
                Ok(Located::new(Origin::Absent(why), keys))
            }
        }
    }

    /// The keys of the recording's own video, which is read from `input`. That may be the stimuli of its trials,
    /// or an XDF file of gaze may have its frames' times.
    pub(crate) fn main_video_keys(&self, input: &Input, keys: &StreamKeys) -> Result<StreamKeys> {
        if input.file().is_some() && input.file() == self.recording.stimuli_folder().as_deref() {
            return Ok(StreamKeys { slides: self.trials()?, ..keys.clone() });
        }
        let in_xdf = || {
            let gaze = self.usual_input("gaze", keys).ok()??.file()?.to_owned();
            xdf::streams(&gaze).ok()?.iter().any(XdfStream::stamps_frames).then_some(gaze)
        };
        Ok(StreamKeys { timestamps: keys.timestamps.clone().or_else(in_xdf), ..keys.clone() })
    }
}

/// Whether another camera of the graph has no input of its own either.
fn has_twin(request: &StreamRequest, all: &[StreamRequest]) -> bool {
    request.kind == Kind::Frames
        && all.iter().filter(|other| other.op == request.op && other.keys.input.is_none()).count() > 1
}

/// The channel that has the node's name, or else one of its kind that is named after no other source.
fn logged<'a>(log: &'a Log, request: &StreamRequest, all: &[StreamRequest]) -> Result<Option<&'a Channel>> {
    let channels = || log.channels_of(request.kind);
    let peers = || all.iter().filter(|other| other.kind == request.kind);
    if let Some(own) = channels().find(|channel| channel.name == request.name) {
        return Ok(Some(own));
    }
    // A stream of these kinds may have been made by any node, and a second source has a file of its own.
    let is_one_of_many = matches!(request.kind, Kind::Signal | Kind::Events) || peers().count() > 1;
    if is_one_of_many && matches!(request.keys.input, Some(Input::File(_))) {
        return Ok(None);
    }
    let free = Vec::from_iter(channels().filter(|channel| peers().all(|other| other.name != channel.name)));
    let lacking = peers().filter(|other| channels().all(|channel| channel.name != other.name)).count();
    let names = Vec::from_iter(free.iter().map(|channel| channel.name.as_str())).join("` or `");
    let missing = format!("the log has no stream `{}`", request.name);
    if free.len() > 1 || (free.len() == 1 && lacking > 1 && request.keys.input.is_none()) {
        notices::doubt("log-stream-assumed", format_args!("{missing}; call the node `{names}`"))?;
    } else if free.len() == 1 && peers().count() > 1 {
        notices::note("log-stream-assumed", format_args!("{missing}, so that node reads `{names}`"));
    }
    Ok(free.first().copied())
}
