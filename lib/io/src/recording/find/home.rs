//! Finds the recording that a stream belongs to, however its file was named, and applies that recording's
//! settings and corrections to the stream.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use scanpath_engine::data::Kind;
use scanpath_engine::error::Result;
use scanpath_engine::notices;

use super::located::{Home, Located, Origin};
use super::sources::{Sources, StreamRequest};
use crate::formats::files::folder_of;
use crate::formats::log::Log;
use crate::media::Input;
use crate::recording::corrections;
use crate::recording::folder::{DEPTH, Recording, folders_of};
use crate::recording::settings::hiding::Hiding;
use crate::recording::settings::keys::StreamKeys;

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Whether anybody has described or corrected a recording in `folder` itself.
fn has_manifest_or_corrections(folder: &Path) -> bool {
    Recording::manifest_in(folder).is_some() || corrections::files_of(folder).iter().any(|file| file.exists())
}

/// The name of the stream of the source `op` that `recording` reads from `file`.
fn stream_in(recording: &Recording, op: &'static str, file: &Path) -> Option<String> {
    let is_it = |name: &&str| {
        let found =
            if *name == op { recording.usual_file(op, &StreamKeys::default()) } else { recording.find(name) };
        // A Neon's stream is its folder, which holds the parts.
        found.is_ok_and(|found| {
            found.is_some_and(|found| [real(file), real(folder_of(file))].contains(&real(&found)))
        })
    };
    let further = recording.manifest.further().filter(|stream| stream.op == op);
    further.map(|stream| stream.name.as_str()).chain([op]).find(is_it).map(str::to_owned)
}

impl Sources {
    /// Finds the recordings that a located stream belongs to, and applies their settings to it.
    pub(crate) fn bring_home(
        &self,
        located: &mut Located,
        request: &StreamRequest,
        all: &[StreamRequest],
    ) -> Result<()> {
        let is_only_camera = all.iter().filter(|other| other.kind == Kind::Frames).count() == 1;
        match (&located.origin.clone(), request.op) {
            (Origin::Stored(Input::File(file)), Some(op)) => {
                // A study's stimuli belong to each recording that shows them.
                let is_stimuli = op == "video" && self.recording.stimuli_folder().as_ref() == Some(file);
                for folder in folders_of(file).into_iter().filter(|_| !is_stimuli) {
                    self.take_from_folder(located, op, file, &folder, is_only_camera)?;
                }
                if request.kind == Kind::Frames {
                    located.keys.hiding = std::mem::take(&mut located.keys.hiding).of_file(file);
                }
                located.homes.extend(self.own_home(request, all));
            }
            (Origin::Log(log, channel), _) => self.take_from_log(located, request, log, &channel.name),
            // The gaze may be a track of its camera's file, or come with a log's frames.
            (Origin::Absent(_), Some(_)) => located.homes.extend(self.own_home(request, all)),
            _ => {}
        }
        for Home { path, corrections, .. } in &located.homes {
            if !corrections.all.is_empty() {
                let name = path.file_name().unwrap_or_default().display();
                notices::note(
                    "corrections",
                    format_args!("{name} has corrections: {}", corrections.describe()),
                );
            }
        }
        Ok(())
    }

    /// What the recording hides of each of its cameras, by their names. No video is opened for it.
    pub fn hidden(&self) -> Result<BTreeMap<String, Hiding>> {
        let further = self.recording.manifest.further().filter(|stream| stream.op == "video");
        let names = match &self.log {
            Some(log) => Vec::from_iter(log.channels_of(Kind::Frames).map(|channel| channel.name.as_str())),
            None => further.map(|stream| stream.name.as_str()).chain(["video"]).collect(),
        };
        let of_camera = |name: &str| {
            let request = StreamRequest::named(name, "video", Kind::Frames);
            let located = notices::quietly(|| self.find(&request, std::slice::from_ref(&request)))?;
            Ok((name.to_owned(), located.keys.hiding))
        };
        names.into_iter().map(of_camera).collect()
    }

    fn home(&self, stream: &str) -> Option<Home> {
        let path = self.path.as_deref().filter(|path| path.exists())?;
        Some(Home { path: real(path), stream: stream.to_owned(), corrections: self.corrections.clone() })
    }

    /// The run's own recording, unless the node reads another file in the place of one that it has.
    fn own_home(&self, request: &StreamRequest, all: &[StreamRequest]) -> Option<Home> {
        if let Some(described) = self.described(request) {
            return self.home(&described.name);
        }
        let op = request.op?;
        let read = request.keys.input.clone().or_else(|| self.given(op));
        let own = self.recording.usual_file(op, &request.keys).ok().flatten().map(Input::File);
        let is_own = match read.zip(own) {
            Some((read, own)) => read.is_same(&own),
            None => self.stands_for_usual(request, all),
        };
        if is_own { self.home(op) } else { None }
    }

    /// Applies the settings of the recording that `file` belongs to. The file is in `folder`, which is the
    /// recording's own or up to [`DEPTH`] levels below it.
    fn take_from_folder(
        &self,
        located: &mut Located,
        op: &'static str,
        file: &Path,
        folder: &Path,
        is_only_camera: bool,
    ) -> Result<()> {
        let own = self.recording.folder.as_deref().or(self.path.as_deref()).map(real);
        let mut nearest = None;
        for candidate in folder.ancestors().take(1 + DEPTH) {
            if Some(real(candidate)) == own {
                // The file's redactions apply even if a flag has put another file in its place.
                let stream = stream_in(&self.recording, op, file);
                if let Some(stream) = stream.and_then(|name| self.recording.manifest.stream(&name)) {
                    located.keys.hiding = std::mem::take(&mut located.keys.hiding).or(&stream.keys.hiding);
                }
                return Ok(());
            }
            // A folder inside the run's own recording is no other recording, unless it says so itself.
            let is_inside = own.as_ref().is_some_and(|own| real(candidate).starts_with(own));
            if !candidate
                .ancestors()
                .take(if is_inside { 1 } else { 1 + DEPTH })
                .any(has_manifest_or_corrections)
            {
                continue;
            }
            let sources = notices::quietly(|| Self::of(candidate))?;
            let Some(stream) = stream_in(&sources.recording, op, file) else {
                nearest.get_or_insert(sources);
                continue;
            };
            let keys = sources.recording.manifest.stream(&stream).map(|stream| stream.keys.clone());
            let keys = StreamKeys { input: None, ..keys.unwrap_or_default() };
            located.keys = std::mem::take(&mut located.keys).or(&keys);
            let is_new = |home: &Home| located.homes.iter().all(|known| known.path != home.path);
            let home = sources.home(&stream).filter(is_new);
            located.homes.extend(home);
            if has_manifest_or_corrections(candidate) {
                return Ok(());
            }
        }
        // No recording has this file as a stream. What its folder hides is still more likely meant for it
        // than not.
        if let Some(sources) =
            nearest.filter(|_| located.homes.is_empty() && (op != "video" || is_only_camera))
        {
            let usual = sources.usual_keys(op);
            located.keys.hiding = std::mem::take(&mut located.keys.hiding).or(&usual.hiding);
            located.keys.blank = located.keys.blank.max(usual.blank);
        }
        Ok(())
    }

    fn take_from_log(&self, located: &mut Located, request: &StreamRequest, log: &Log, channel: &str) {
        let usual = match request.kind {
            Kind::Frames => "video",
            Kind::Events => "events",
            _ => "gaze",
        };
        located.homes.extend(self.home(log.about.streams.get(channel).map_or(usual, String::as_str)));
        if request.kind != Kind::Frames {
            return;
        }
        let is_only = log.channels_of(Kind::Frames).count() == 1;
        let is_meant = |camera: &str| is_only || camera == channel || camera == request.name;
        let drawn = self.corrections.regions().filter(|(camera, _)| is_meant(camera));
        let hiding = &mut located.keys.hiding;
        hiding.regions.extend(drawn.map(|(_, region)| region));
        if let Some(camera) = log.about.cameras.get(channel) {
            hiding.crop = camera.crop;
            hiding.is_scan |= camera.is_scan;
        }
    }
}
