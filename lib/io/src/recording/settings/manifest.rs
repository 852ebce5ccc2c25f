//! recording.yaml: what a recording's files do not say of themselves.

use std::path::{Path, PathBuf};

use scanpath_engine::config::{Keys, nearest, read_manifest};
use scanpath_engine::error::Result;

use super::keys::{SOURCES, StreamKeys};
use super::trials::{StimulusSettings, TrialSettings};
use crate::media::Input;

const VERSION: u32 = 1;

/// What recording.yaml says of one stream.
#[derive(Debug, Clone)]
pub struct Described {
    /// The recording's usual stream of a kind has the name of its operator.
    pub name: String,
    pub op: &'static str,
    pub keys: StreamKeys,
    /// For a `path` from a parent folder's recording.yaml: the file of that name in that folder.
    pub shared: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Manifest {
    pub streams: Vec<Described>,
    pub trials: Option<TrialSettings>,
    pub stimuli: Option<StimulusSettings>,
}

impl Manifest {
    /// Reads the manifest at `path`. The files that it names are relative to `folder`.
    pub fn read(path: &Path, folder: &Path) -> Result<Self> {
        let example = "{ version: 1, gaze: { offset: 250ms } }";
        read_manifest(path, "the recording", example, VERSION, |mut keys| {
            let usual = |&(op, _): &(&'static str, _)| {
                keys.section(op, "{ path: FILE }", |keys| Some(describe(op, op, keys, path, folder)))
            };
            let mut streams: Vec<Described> = SOURCES.iter().filter_map(usual).collect();
            streams.extend(further_streams(&mut keys, path, folder));
            let trials = keys.section("trials", "{ path: trials.csv }", |keys| {
                Some(TrialSettings::read(keys, path, folder))
            });
            let stimuli = keys
                .section("stimuli", "{ path: pictures }", |keys| StimulusSettings::read(keys, path, folder));
            keys.finish();
            Some(Self { streams, trials, stimuli })
        })
    }

    pub fn has_trials(&self) -> bool {
        self.trials.is_some() || self.stimuli.is_some()
    }

    pub fn stream(&self, name: &str) -> Option<&Described> {
        self.streams.iter().find(|stream| stream.name == name)
    }

    /// The keys of the stream `name`, if that is a source `op`. The usual one need not have been described
    /// yet.
    pub fn keys_mut(&mut self, name: &str, op: &'static str) -> Option<&mut StreamKeys> {
        if name == op && self.stream(name).is_none() {
            self.streams.push(Described {
                name: name.to_owned(),
                op,
                keys: StreamKeys::default(),
                shared: None,
            });
        }
        let stream = self.streams.iter_mut().find(|stream| stream.name == name && stream.op == op)?;
        Some(&mut stream.keys)
    }

    /// The additional streams, which are listed under `streams`.
    pub fn further(&self) -> impl Iterator<Item = &Described> {
        self.streams.iter().filter(|stream| stream.name != stream.op)
    }

    /// Takes what it leaves open from the manifest of a folder above.
    pub fn inherit(&mut self, parent: Self) {
        self.trials = self.trials.take().or(parent.trials);
        self.stimuli = self.stimuli.take().or(parent.stimuli);
        for theirs in parent.streams {
            match self.streams.iter_mut().find(|own| own.name == theirs.name) {
                Some(own) if own.op == theirs.op => {
                    own.shared = own.shared.take().or(theirs.shared.filter(|_| own.keys.input.is_none()));
                    own.keys = std::mem::take(&mut own.keys).or(&theirs.keys);
                }
                Some(_) => {}
                None => self.streams.push(theirs),
            }
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.streams.iter().flat_map(|Described { keys, .. }| {
            let beside = [&keys.timestamps, &keys.speakers.turns].into_iter().flatten().map(PathBuf::as_path);
            keys.input.as_ref().and_then(Input::file).into_iter().chain(beside)
        })
    }
}

fn describe(name: &str, op: &'static str, keys: &mut Keys, manifest: &Path, folder: &Path) -> Described {
    let path = keys.optional::<PathBuf>("path", "a file, from the recording's folder");
    let mut read = StreamKeys::read(op, keys);
    if op == "video" {
        read.hiding.read_regions(keys);
    }
    read.input = path.as_ref().map(|path| Input::File(folder.join(path)));
    for path in [&mut read.timestamps, &mut read.speakers.turns].into_iter().flatten() {
        *path = folder.join(&path);
    }
    let above = manifest.parent().filter(|&above| above != folder);
    Described {
        name: name.to_owned(),
        op,
        keys: read,
        shared: above.zip(path).map(|(above, path)| above.join(path)),
    }
}

fn further_streams(keys: &mut Keys, manifest: &Path, folder: &Path) -> Vec<Described> {
    let Some(streams) = keys.raw("streams", "") else { return Vec::new() };
    let example = "{ op: video, path: room.mp4 }";
    if streams.entries().is_none() {
        keys.reject("streams", &format!("it maps names to sources, as in `room: {example}`"));
    }
    let names = || SOURCES.iter().map(|(op, _)| *op);
    let read = |entry: &scanpath_engine::config::Entry| {
        let name = &entry.key;
        if names().any(|op| op == name) {
            let problem = entry.place.problem(format!("`{name}` is the name of the recording's own {name}"));
            keys.problems.add(problem.help("describe that beside `streams`, or choose another name"));
        }
        let mut keys = Keys::of(&entry.value, format!("the stream `{name}`"), example, keys.problems)?;
        let written: String = keys.required("op", "it names the source, as in `op: video`")?;
        let Some(op) = names().find(|op| *op == written) else {
            keys.reject("op", &format!("`{written}` is no source; {}", nearest(&written, names())));
            return None;
        };
        let described = describe(name, op, &mut keys, manifest, folder);
        keys.finish();
        Some(described)
    };
    streams.entries().unwrap_or_default().iter().filter_map(read).collect()
}
