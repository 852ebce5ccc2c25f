//! How a run was set up, kept with it so that the viewer can show it as it was run.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use scanpath_cache::short_digest;
use scanpath_engine::data::{Kind, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::{Carries, GraphText, ParamChange, Stream};
use scanpath_engine::notices::quietly;
use scanpath_io::formats::areas::{Areas, Drawing};
use scanpath_io::recording::settings::manifest::Described;
use scanpath_io::recording::{AsOf, Hiding, Recording, Sources};
use serde::{Deserialize, Serialize};

use super::privacy::{files_to_serve, heard_streams, shown_streams};
use crate::operator::declaration::Supply;
use crate::operator::definition::{Graph, Node};
use crate::run::{Anchor, Fingerprint, Plan, Request};

/// What a recording hides of each of its cameras, by their names.
pub type Hidden = BTreeMap<String, Hiding>;

pub fn hidden_now(request: &Request) -> Result<Hidden> {
    let Some(path) = request.recording.as_deref().filter(|path| path.exists()) else {
        return Ok(Hidden::new());
    };
    quietly(|| Sources::of(path))?.hidden()
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrackKind {
    Camera,
    Sound,
    Signal,
}

/// Something that the viewer plays.
#[derive(Clone, Serialize, Deserialize)]
pub struct Track {
    /// The name of the track's source node, or of its stream for a signal.
    pub name: String,
    pub kind: TrackKind,
    /// `None` for the recording's sound, in a graph that reads none.
    pub stream: Option<String>,
    /// The stream's name in recording.yaml, if that file can describe it.
    described: Option<String>,
    gaze: Option<GazeSettings>,
}

/// What placed a camera's gaze. A value is `None` if recording.yaml cannot change it.
#[derive(Clone, Serialize, Deserialize)]
struct GazeSettings {
    described: String,
    offset: Option<f64>,
    shift: Option<[f64; 2]>,
    /// The offset and shift in recording.yaml, which hold again if a correction is taken back.
    written: Option<(f64, [f64; 2])>,
}

#[derive(Serialize, Deserialize)]
pub struct Provenance {
    graph: String,
    graph_file: Option<String>,
    overrides: Vec<String>,
    #[serde(default)]
    param_changes: Vec<ParamChange>,
    /// In nanoseconds.
    span: [i64; 2],
    manifest: Option<String>,
    /// How many changes the recording's corrections had.
    #[serde(default)]
    changes: usize,
    /// What was hidden in the run's pictures. Like `anchors`, it is worked out later for a run stored without
    /// it.
    #[serde(default)]
    pub hidden: Hidden,
    /// What corrections of its streams are stored against, by the streams' names.
    pub anchors: Option<BTreeMap<String, Anchor>>,
    /// Whether the run is of a scan, and was stored with the text still in its pictures.
    #[serde(default)]
    pub shows_text: bool,
    /// The fingerprint of each file that the tracks are made from. The recording's are named from its folder.
    inputs: BTreeMap<String, String>,
    /// Runs with the same tracks have the same name for them, and share them.
    pub footage: String,
    pub tracks: Vec<Track>,
    pub areas: Vec<Drawing>,
    pub areas_file: Option<String>,
    /// Those of its files that clients may have: each one's path from the run's folder, under a key of its own.
    pub files: BTreeMap<String, String>,
    pub has_label_node: bool,
    /// The names that its labels were chosen from.
    #[serde(default)]
    pub choices: Vec<String>,
    pub uses_corrections: bool,
    #[serde(default)]
    pub teachers: Teachers,
    /// Whether this was worked out from the files as they were later, for a run in a store of version 1.
    pub is_inferred: bool,
}

fn text(path: &Path) -> Option<String> {
    path.to_str().map(str::to_owned)
}

/// The first file of areas that the graph reads.
fn areas_of(graph: &Graph) -> Option<(&Path, Areas)> {
    let mut files = graph.nodes.iter().filter_map(|node| node.op.declaration.areas.as_deref());
    files.find_map(|path| Some((path, Areas::read(path).ok()?)))
}

/// The name under which recording.yaml describes the source, and what it says there.
fn described<'a>(source: &Node, recording: Option<&'a Recording>) -> Option<(String, Option<&'a Described>)> {
    let Supply::Stream { op, keys, is_pushed: false } = &source.op.declaration.supply else { return None };
    let manifest = &recording.filter(|_| keys.input.is_none())?.manifest;
    let further = manifest.further().find(|stream| source.name.rsplit('/').next() == Some(&stream.name));
    let name = further.map_or(*op, |stream| &stream.name);
    Some((name.to_owned(), manifest.stream(name)))
}

/// `written` is the `recording` without its corrections.
fn gaze_settings(
    graph: &Graph,
    camera: &Node,
    recording: Option<&Recording>,
    written: &Recording,
) -> Option<GazeSettings> {
    let source = graph.nodes.iter().find(|node| node.aligned_with.contains(&camera.name))?;
    let Supply::Stream { keys: own, .. } = &source.op.declaration.supply else { return None };
    let (described, said) = described(source, recording)?;
    let said = said.map(|stream| stream.keys.clone()).unwrap_or_default();
    let is_free = own.timing.offset.is_none() && !own.timing.has_sync() && !said.timing.has_sync();
    let written = written.manifest.stream(&described).map(|stream| stream.keys.clone()).unwrap_or_default();
    Some(GazeSettings {
        written: Some((
            written.timing.offset.unwrap_or_default().seconds(),
            written.gaze.shift.unwrap_or_default(),
        )),
        described,
        offset: is_free.then(|| said.timing.offset.unwrap_or_default().seconds()),
        shift: own.gaze.shift.is_none().then(|| said.gaze.shift.unwrap_or_default()),
    })
}

/// The streams that the viewer plays, in the order of their tracks.
pub fn played_streams(graph: &Graph) -> Vec<(TrackKind, &Stream)> {
    let cameras = shown_streams(graph).into_iter().map(|stream| (TrackKind::Camera, stream));
    let sounds = heard_streams(graph).into_iter().map(|stream| (TrackKind::Sound, stream));
    let signals = graph.streams().filter(|stream| stream.kind == Kind::Signal);
    cameras.chain(sounds).chain(signals.map(|stream| (TrackKind::Signal, stream))).collect()
}

fn tracks(graph: &Graph, sources: &Sources, has_stored_sound: bool) -> Vec<Track> {
    let recording = Some(&sources.recording).filter(|recording| recording.folder.is_some());
    let written = sources
        .recording
        .folder
        .as_deref()
        .and_then(|folder| Recording::open(folder).ok())
        .unwrap_or_default();
    let track = |(kind, stream): (TrackKind, &Stream)| {
        let source = &graph.nodes[stream.source];
        let has_viewers = stream.carries.contains(&Carries::Viewers);
        Track {
            name: if kind == TrackKind::Signal { &stream.name } else { &source.name }.clone(),
            kind,
            stream: Some(stream.name.clone()),
            described: match sources.log {
                Some(_) => Some(source.name.clone()),
                None => described(source, recording).map(|(name, _)| name),
            },
            // One nudge cannot stand for several trackers.
            gaze: gaze_settings(graph, source, recording, &written).filter(|_| !has_viewers),
        }
    };
    let mut tracks = Vec::from_iter(played_streams(graph).into_iter().map(track));
    if has_stored_sound && !graph.redacts() && graph.streams().all(|stream| stream.kind != Kind::Audio) {
        tracks.push(Track {
            name: "sound".to_owned(),
            kind: TrackKind::Sound,
            stream: None,
            described: None,
            gaze: None,
        });
    }
    tracks
}

fn inputs(graph: &Graph, request: &Request, recording: Option<&Recording>) -> BTreeMap<String, String> {
    let mut paths = Vec::from_iter(graph.texts.iter().skip(1).filter_map(|text| text.path.clone()));
    for (_, stream) in played_streams(graph) {
        let needed = graph.nodes.iter().zip(graph.needed_for(stream)).filter(|(_, is_needed)| *is_needed);
        paths.extend(needed.flat_map(|(node, _)| node.reads.clone()));
    }
    let root = request.recording.as_deref().unwrap_or(Path::new(""));
    paths.extend(recording.iter().flat_map(|recording| recording.played_files()));
    paths.push(if recording.is_some() { root.join("recording.yaml") } else { root.to_owned() });
    let entry = |path: &PathBuf| {
        let name = path.strip_prefix(root).map(Path::to_owned).or_else(|_| std::path::absolute(path)).ok()?;
        Some((text(&name)?, Fingerprint::of_file(path)))
    };
    paths.iter().filter_map(entry).collect()
}

fn footage_name(made_from: &serde_json::Value) -> String {
    short_digest(made_from.to_string(), 12)
}

impl Provenance {
    /// `params` are what a client set. A run that is live cannot share its tracks, and gives its `id`.
    pub fn new(
        plan: &Plan,
        graph: &Graph,
        params: &BTreeMap<String, String>,
        live_id: Option<&str>,
        hidden: Hidden,
    ) -> Self {
        let Request { recording: path, as_of, span, .. } = &plan.request;
        let sources = quietly(|| Sources::open(path.as_deref(), &[], as_of)).unwrap_or_default();
        let recording = Some(&sources.recording).filter(|recording| recording.folder.is_some());
        let inputs = inputs(graph, &plan.request, recording);
        let span = [span.start.nanos(), span.end.nanos()];
        let tracks =
            tracks(graph, &sources, live_id.is_none() && (path.is_some() || !plan.request.given.is_empty()));
        let texts = Vec::from_iter(graph.texts.iter().map(|graph| &graph.text));
        let all = serde_json::json!([
            texts,
            params,
            span,
            path.as_deref().and_then(text),
            inputs,
            tracks,
            hidden,
            live_id
        ]);
        let mut learners = graph.nodes.iter().filter_map(|node| node.op.declaration.learns_from.as_ref());
        let learner = learners.next_back();
        let areas = areas_of(graph);
        let file = |path: &Path| text(path).map(|path| (path.clone(), path));
        Self {
            graph: plan.graph.text.clone(),
            graph_file: plan.graph.path.as_deref().and_then(text),
            overrides: plan.overrides.clone(),
            param_changes: Vec::new(),
            span,
            manifest: None,
            changes: sources.corrections.changes,
            hidden,
            anchors: None,
            shows_text: false,
            footage: footage_name(&all),
            inputs,
            tracks,
            areas: areas.iter().flat_map(|(_, areas)| areas.drawings()).collect(),
            areas_file: areas.and_then(|(path, _)| text(path)),
            files: files_to_serve(graph).filter_map(file).collect(),
            has_label_node: learner.is_some(),
            choices: learner.map(|learner| learner.choices.clone()).unwrap_or_default(),
            uses_corrections: !sources.corrections.all.is_empty(),
            teachers: Teachers::None,
            is_inferred: false,
        }
    }

    /// After a `change`, its tracks are no longer those of other runs.
    pub fn add_change(&mut self, change: ParamChange) {
        self.footage = footage_name(&serde_json::json!([self.footage, change]));
        self.param_changes.push(change);
    }

    pub fn span(&self) -> Range<Time> {
        Time::from_nanos(self.span[0])..Time::from_nanos(self.span[1])
    }

    /// The state of its recording that the run saw.
    pub fn as_of(&self) -> AsOf {
        AsOf { changes: Some(self.changes), manifest: self.manifest.as_ref().map(PathBuf::from) }
    }

    /// Whether it is of the built-in graph of one of these `names`, given that its graph is called `name`.
    pub fn is_built_in(&self, name: &str, names: &[&str]) -> bool {
        self.graph_file.is_none() && names.contains(&name)
    }

    /// The plan of the run, whose graph is called `name`. It fails if that would no longer give the same
    /// tracks.
    pub fn plan(&self, name: &str, request: Request) -> Result<Plan> {
        let root = request.recording.clone().unwrap_or_default();
        let has_changed = |(name, print): &(&String, &String)| {
            Fingerprint::of_file(&if name.is_empty() { root.clone() } else { root.join(name) }) != **print
        };
        if let Some((name, _)) = self.inputs.iter().find(has_changed) {
            let name = Path::new(name).file_name().or(root.file_name()).unwrap_or_default().display();
            return Err(Error::input(format!(
                "{name} has changed since this run, so this part cannot be shown as it was; run it again"
            )));
        }
        let path = self.graph_file.as_ref().map(PathBuf::from);
        Ok(Plan {
            graph: GraphText { name: name.to_owned(), text: self.graph.clone(), path },
            overrides: self
                .overrides
                .iter()
                .cloned()
                .chain(self.shows_text.then(|| "video.scan=true".to_owned()))
                .collect(),
            request: Request {
                span: self.span(),
                as_of: self.as_of(),
                param_changes: self.param_changes.clone(),
                ..request
            },
        })
    }
}

/// Whose labels a run learns from. Its own recording's hold for their own fixations in any case.
#[derive(Clone, Copy, PartialEq, Default, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Teachers {
    #[default]
    None,
    Own,
    /// Those of every recording in the library.
    All,
}
