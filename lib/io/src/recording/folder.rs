//! Finds the files of a recording.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use crate::formats::files::{files_in, first_named, folder_of, has_extension, lower_name as name};
use crate::formats::pictures::dicom;
use crate::formats::{events, gaze, neon, pupil_core, signal, stamps};
use crate::media::Input;
use crate::recording::settings::keys::StreamKeys;
use crate::recording::settings::manifest::Manifest;

/// How many folders down a recording may lie in a folder of many.
pub const DEPTH: usize = 3;
const MANIFESTS: [&str; 2] = ["recording.yaml", "recording.yml"];
const STREAMS: [&str; 4] = ["video", "gaze", "audio", "transcript"];
/// What sits beside a stream's file without being one: notes, sidecars and backups.
const COMPANIONS: &[&str] = &["yaml", "yml", "md", "bak", "npy", "png", "jsonl", "time", "rttm", "mcap"];
const VIDEOS: &[&str] = &["mp4", "mkv", "mov", "avi", "webm", "m4v", "mpg", "wmv", "ts"];
const GAZE_FILES: &[&str] = &["csv", "tsv", "txt", "asc", "gz", "xdf", "json"];

/// One file of a video that may have been recorded in several.
#[derive(Debug, Clone)]
pub struct VideoPart {
    pub path: PathBuf,
    /// The tracker's time for each frame, which overrides the container's.
    pub stamps: Option<PathBuf>,
    /// For a file with no stamps: the time of its first frame since the first part's.
    pub start: Time,
}

#[derive(Debug, Default)]
pub struct Recording {
    pub folder: Option<PathBuf>,
    pub manifest: Manifest,
    /// The recording.yaml of each parent folder that gave it defaults.
    pub inherited: Vec<PathBuf>,
    /// Whether it is one participant's file, in a folder that holds the others' too.
    pub is_one_file: bool,
    /// The folder, or that file.
    path: PathBuf,
    files: Vec<PathBuf>,
}

/// Whether its name is one that a file of gaze can have.
pub fn is_gaze_file(file: &Path) -> bool {
    has_extension(file, GAZE_FILES)
}

pub fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// Whether a recording's `name` leads only down, and through nothing hidden.
pub fn is_plain_name(name: &str) -> bool {
    Path::new(name).components().all(|part| matches!(part, Component::Normal(part) if !is_hidden(part)))
}

/// Whether `run` has a flag that names a file for the source `op`.
pub fn has_flag(op: &str) -> bool {
    ["video", "gaze", "audio"].contains(&op)
}

/// Makes `path` absolute. Symbolic links are resolved only where a `..` follows them.
fn as_named(path: &Path) -> PathBuf {
    let mut named = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if part == Component::ParentDir {
            named = named.canonicalize().unwrap_or(named);
            named.pop();
        } else {
            named.push(part);
        }
    }
    named
}

/// The folder of `file` and, if it is a link, that of each file which it leads through. Each comes as it is
/// named and as it really is.
pub fn folders_of(file: &Path) -> Vec<PathBuf> {
    const MOST_LINKS: usize = 40;
    let target = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    let files = std::iter::successors(Some(file.to_owned()), target).take(MOST_LINKS);
    let named = files.map(|file| as_named(folder_of(&file)));
    let mut folders =
        Vec::from_iter(named.flat_map(|folder| [Some(folder.clone()), folder.canonicalize().ok()]).flatten());
    folders.dedup();
    folders
}

/// The folders above `folder` in which a study's recording.yaml may lie, the nearest first. Those above a
/// link come before those above the folder that it leads to.
fn folders_above(folder: &Path) -> Vec<PathBuf> {
    let paths = Vec::from_iter([as_named(folder)].into_iter().chain(folder.canonicalize()));
    let mut seen = std::collections::HashSet::new();
    let above = paths.iter().flat_map(|path| path.ancestors().skip(1).take(DEPTH));
    above.filter(|above| seen.insert(above.canonicalize().ok())).map(Path::to_owned).collect()
}

pub fn is_a_video(file: &Path) -> bool {
    let has_no_extension =
        file.extension().is_none_or(|end| end.as_encoded_bytes().iter().all(u8::is_ascii_digit));
    has_extension(file, VIDEOS)
        || has_extension(file, dicom::EXTENSIONS)
        || (has_no_extension && !dicom::study::is_index(file) && dicom::is_dicom(file))
}

impl Recording {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_with(folder, None)
    }

    /// Opens the recording with the file `manifest` in place of its own recording.yaml.
    pub fn open_with(folder: &Path, manifest: Option<&Path>) -> Result<Self> {
        if folder.is_file() {
            return Self::of_participant(folder, manifest);
        }
        let mut files = files_in(folder)?;
        // Tobii Glasses 2 keeps its files two folders down.
        if folder.join("segments/2").is_dir() {
            return Err(Error::in_file(
                folder,
                "it has several segments; name one of them, such as segments/1",
            ));
        } else if folder.join("segments/1").is_dir() {
            files.extend(files_in(&folder.join("segments/1"))?);
        }
        let manifest = manifest.map(Path::to_owned).or_else(|| first_named(&files, &MANIFESTS));
        let mut manifest =
            manifest.map(|path| Manifest::read(&path, folder)).transpose()?.unwrap_or_default();
        for stream in &mut manifest.streams {
            stream.shared = None;
        }
        let path = folder.to_owned();
        let mut recording = Self { folder: Some(path.clone()), manifest, path, files, ..Self::default() };
        recording.inherit(folder)?;
        Ok(recording)
    }

    /// The recording whose gaze is `file`, in the folder of a study with trials.
    fn of_participant(file: &Path, manifest: Option<&Path>) -> Result<Self> {
        let study = is_gaze_file(file).then(|| Self::open_with(folder_of(file), manifest)).transpose()?;
        let Some(mut recording) = study.filter(|study| study.manifest.has_trials()) else {
            let fault = "a recording is a folder, a run log, or a gaze file whose recording.yaml has `trials` or \
                         `stimuli`; give other single files with --video, --gaze and --audio";
            return Err(Error::in_file(file, fault));
        };
        recording.files = recording.manifest_file().into_iter().chain([file.to_owned()]).collect();
        if let Some(keys) = recording.manifest.keys_mut("gaze", "gaze") {
            keys.input = Some(Input::File(file.to_owned()));
        }
        Ok(Self { is_one_file: true, path: file.to_owned(), ..recording })
    }

    /// What a table of several recordings may call it. The first is its folder's name, or its file's stem.
    pub fn names(&self) -> Vec<String> {
        let path = as_named(&self.path);
        let names = [path.file_stem().filter(|_| self.is_one_file), path.file_name()];
        names.into_iter().flatten().map(|name| name.to_string_lossy().into_owned()).collect()
    }

    /// The table of its trials, if recording.yaml names one.
    pub fn trial_table(&self) -> Option<PathBuf> {
        Some(self.manifest.trials.as_ref()?.table.as_ref()?.found(self.names().first()?))
    }

    /// Where its video comes from, if that is made of its trials: the folder of its `stimuli`, or else, for
    /// trials with no video, its own.
    pub fn stimuli_folder(&self) -> Option<PathBuf> {
        let is_named = self.manifest.stream("video").is_some_and(|video| video.keys.input.is_some());
        let has_video = || {
            !self.candidates("video").is_empty()
                || self.files.iter().any(|file| neon::stream_of(file) == Some("video"))
        };
        match &self.manifest.stimuli {
            _ if is_named || !self.manifest.has_trials() => None,
            Some(stimuli) => Some(stimuli.folder.found(self.names().first()?)),
            None => self.folder.clone().filter(|_| !has_video()),
        }
    }

    /// The table of its trials and the folder of their pictures, as far as it has those.
    pub fn trial_files(&self) -> impl Iterator<Item = PathBuf> {
        self.trial_table()
            .into_iter()
            .chain(self.stimuli_folder().filter(|_| self.manifest.stimuli.is_some()))
    }

    /// In the folder of a study with trials, the files that each hold one participant's gaze.
    pub fn participants(&self) -> Vec<&PathBuf> {
        let is_named = self.manifest.stream("gaze").is_some_and(|gaze| gaze.keys.input.is_some());
        let mut files =
            if self.manifest.has_trials() && !is_named { self.candidates("gaze") } else { Vec::new() };
        files.retain(|file| !name(file).starts_with("gaze.") && is_gaze_file(file));
        files
    }

    /// Whether `file` can be read as its gaze. In a study with trials, any table that has the columns counts.
    fn holds_gaze(&self, file: &Path) -> bool {
        if !self.manifest.has_trials() {
            return gaze::is_a_trackers(file);
        }
        let layout =
            self.manifest.stream("gaze").map(|gaze| gaze.keys.gaze.layout.clone()).unwrap_or_default();
        has_extension(file, &["asc"])
            || scanpath_engine::notices::quietly(|| gaze::open(file, &layout)).is_ok()
    }

    /// The recording.yaml in `folder`, found without listing that.
    pub fn manifest_in(folder: &Path) -> Option<PathBuf> {
        let spellings = MANIFESTS
            .iter()
            .flat_map(|name| [name.to_string(), name.replacen('r', "R", 1), name.to_uppercase()]);
        spellings.map(|name| folder.join(name)).find(|path| path.is_file())
    }

    /// Its own recording.yaml.
    pub fn manifest_file(&self) -> Option<PathBuf> {
        first_named(&self.files, &MANIFESTS)
    }

    /// The files that its pictures, gaze, sound, words and signals come from, with those that describe them.
    pub fn played_files(&self) -> Vec<PathBuf> {
        let of_a_neon = self.files.iter().filter(|file| neon::stream_of(file).is_some());
        let named = self.stream_files().chain(of_a_neon.chain(&self.inherited).map(PathBuf::as_path));
        let signal = self.find("signal").ok().flatten().filter(|path| path.is_file());
        let recalibrated =
            self.files.iter().flat_map(|file| pupil_core::mappers(file)).map(|mapper| mapper.gaze);
        let pupils =
            first_named(&self.files, &[gaze::companion::EYE_STATES, gaze::companion::PUPIL_POSITIONS]);
        let study = self
            .folder
            .iter()
            .filter(|_| self.is_a_dicom_study())
            .flat_map(|folder| dicom::study::files(folder));
        let others =
            signal.into_iter().chain(recalibrated).chain(pupils).chain(study).chain(self.manifest_file());
        named.map(Path::to_owned).chain(others).chain(self.trial_files()).collect()
    }

    /// Whether its video is a scanner's export of several DICOM files.
    fn is_a_dicom_study(&self) -> bool {
        let videos = self.candidates("video");
        let has_index = self.files.iter().any(|file| dicom::study::is_index(file));
        (has_index || videos.len() > 1) && videos.iter().all(|file| dicom::is_dicom(file))
    }

    /// Takes defaults from the recording.yaml of each folder above. A file that one of them names is first
    /// looked for in the recording's folder. Failing that, the recording's usual file is used, or else the
    /// shared file of that name in the parent folder.
    fn inherit(&mut self, folder: &Path) -> Result<()> {
        for above in folders_above(folder) {
            let Some(path) = Self::manifest_in(&above) else { continue };
            self.manifest.inherit(Manifest::read(&path, folder)?);
            self.inherited.push(path);
        }
        for index in 0..self.manifest.streams.len() {
            let stream = &mut self.manifest.streams[index];
            let is_missing = |input: &mut Input| input.file().is_some_and(|file| !file.exists());
            let Some(shared) = stream.shared.take() else { continue };
            let (name, Some(missing)) = (stream.name.clone(), stream.keys.input.take_if(is_missing)) else {
                continue;
            };
            let is_usual = name == stream.op;
            if !is_usual || matches!(self.find(&name), Ok(None)) {
                let stream = &mut self.manifest.streams[index];
                stream.keys.input = if shared.exists() {
                    Some(Input::File(shared.clone()))
                } else {
                    (!is_usual).then_some(missing)
                };
                stream.shared = Some(shared);
            }
        }
        Ok(())
    }

    /// The streams that it has files of itself. Events do not count, since they may be a run's results.
    pub fn streams(&self) -> Vec<&str> {
        let is_own = |name: &&str| self.manifest.stream(name).is_none_or(|stream| stream.shared.is_none());
        let is_shown = |stream: &&str| *stream == "video" && self.stimuli_folder().is_some();
        let usual = STREAMS.into_iter().chain(["signal"]).filter(|stream| !is_shown(stream));
        let usual = usual.filter(|stream| !matches!(self.find(stream), Ok(None)));
        usual.chain(self.manifest.further().map(|stream| stream.name.as_str())).filter(is_own).collect()
    }

    /// The file that the source `op` reads with these `keys`, if they name none.
    pub fn usual_file(&self, op: &str, keys: &StreamKeys) -> Result<Option<PathBuf>> {
        let vendors = || events::vendors_file(&self.files, &keys.events);
        let only_xdf =
            || match Vec::from_iter(self.files.iter().filter(|file| has_extension(file, &["xdf"])))[..] {
                [only] => Some(only.clone()),
                _ => None,
            };
        Ok(match op {
            "events"
                if keys.events.select.is_some()
                    && let Some(file) = vendors() =>
            {
                Some(file)
            }
            "events" => self.find(op)?.or_else(vendors),
            "signal"
                if self.files.iter().any(|file| {
                    neon::stream_of(file).is_some_and(|own| Some(own) == keys.signal.select.as_deref())
                }) =>
            {
                self.folder.clone()
            }
            "signal" => self.find(op)?.or_else(only_xdf),
            _ => self.find(op)?,
        })
    }

    /// The file of `stream`, which is a source's name or one in recording.yaml. For a Neon's parts or a
    /// DICOM study, the folder.
    pub fn find(&self, stream: &str) -> Result<Option<PathBuf>> {
        if let Some(path) = self.manifest.stream(stream).and_then(|stream| stream.keys.input.as_ref()?.file())
        {
            return Ok(Some(path.to_owned()));
        }
        if let Some(stimuli) = (stream == "video").then(|| self.stimuli_folder()).flatten() {
            return Ok(Some(stimuli));
        }
        let is_a_neons =
            STREAMS.contains(&stream) && self.files.iter().any(|file| neon::stream_of(file) == Some(stream));
        if is_a_neons || (stream == "video" && self.is_a_dicom_study()) {
            return Ok(self.folder.clone());
        }
        match self.candidates(stream)[..] {
            [] => Ok(signal::vendors_file(&self.files).filter(|_| stream == "signal")),
            [only] => Ok(Some(only.clone())),
            [first, ..] if stream == "gaze" && self.participants().len() > 1 => Err(Error::input(format!(
                "this is a study with a file for each participant; name one, such as {}, or use `scanpath batch`",
                first.display()
            ))),
            [first, second, ..] => {
                let flag =
                    if has_flag(stream) { format!("`run --{stream}`, or with ") } else { String::new() };
                Err(Error::input(format!(
                    "both {} and {} could be the {stream}; choose one with {flag}`path` in recording.yaml",
                    first.display(),
                    second.display()
                )))
            }
        }
    }

    /// Files named after the stream, or else as a tracker names them, or else that hold such a stream.
    fn candidates(&self, stream: &str) -> Vec<&PathBuf> {
        let is_plain = |file: &Path| {
            let name = name(file);
            let rest = name
                .strip_prefix(stream)
                .and_then(|rest| rest.strip_prefix('.'))
                .filter(|rest| !rest.ends_with('~'));
            let is_other = match stream {
                "transcript" => false,
                "signal" | "events" => has_extension(file, &["vtt", "srt"]),
                "gaze" => has_extension(file, &["vtt", "srt"]),
                _ => has_extension(file, &["vtt", "srt", "csv", "tsv", "txt"]),
            };
            rest.is_some_and(|rest| {
                !rest.split('.').any(|part| COMPANIONS.contains(&part)) && rest != "json" && !is_other
            })
        };
        let is_usual = |file: &Path| match stream {
            "video" => ["world.mp4", "world.mjpeg", "scenevideo.mp4", "fullstream.mp4"]
                .contains(&name(file).as_str()),
            "gaze" => {
                ["gaze_positions.csv", "gazedata.gz", "livedata.json.gz"].contains(&name(file).as_str())
            }
            // A JSON file of that name may also be another file's description.
            "transcript" => {
                name(file) == "transcript.json"
                    && crate::formats::transcript::read(file, &Default::default(), &mut Default::default())
                        .is_ok()
            }
            _ => false,
        };
        let holds_it = |file: &Path| match stream {
            "video" => {
                is_a_video(file)
                    && !["eye", "audio.", "neon sensor"].iter().any(|start| name(file).starts_with(start))
            }
            "gaze" => {
                is_gaze_file(file)
                    && !["eventdata.gz", "imudata.gz", "pupil_positions.csv"].contains(&name(file).as_str())
                    && self.holds_gaze(file)
            }
            _ => false,
        };
        // Beside a film, this is its thumbnail.
        let is_a_still = |file: &Path| stream == "video" && name(file) == "video.png";
        let tests: [&dyn Fn(&Path) -> bool; 4] = [&is_plain, &is_usual, &holds_it, &is_a_still];
        let is_taken = |file: &Path| {
            let mut further = self.manifest.further().filter(|further| further.op == stream);
            further.any(|further| further.keys.input.as_ref().and_then(Input::file) == Some(file))
        };
        let free = || self.files.iter().filter(|file| !is_taken(file));
        let mut found = tests.into_iter().map(|test| Vec::from_iter(free().filter(|file| test(file))));
        found.find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// Every file that holds one of its streams or their times, whether or not a graph reads it.
    pub fn stream_files(&self) -> impl Iterator<Item = &Path> {
        let times = self
            .files
            .iter()
            .filter(|file| name(file).contains("_timestamps.") || name(file) == "events.csv");
        STREAMS
            .into_iter()
            .flat_map(|stream| self.candidates(stream))
            .chain(times)
            .map(PathBuf::as_path)
            .chain(self.manifest.files())
    }
}

/// The parts of the video at `path`, a file or the folder of a Neon or a DICOM study. `stamps` overrides what lies beside it.
pub fn video_parts(path: &Path, stamps: Option<&Path>, is_main: bool) -> Result<Vec<VideoPart>> {
    if path.is_dir() && neon::parts(path, "video").is_err() && !dicom::study::files(path).is_empty() {
        let part = |(path, start)| VideoPart { path, stamps: None, start };
        return Ok(dicom::study::parts(path)?.into_iter().map(part).collect());
    }
    let mut files = if path.is_dir() { neon::parts(path, "video")? } else { vec![path.to_owned()] };
    // Pupil Core starts a new file whenever its camera has been away.
    if name(path) == "world.mp4" {
        files.extend(
            (1..)
                .map(|part| path.with_file_name(format!("world_{part:03}.mp4")))
                .take_while(|part| part.is_file()),
        );
    }
    let only = files.len() == 1;
    let part = |path: PathBuf| VideoPart {
        stamps: stamps.filter(|_| only).map(Path::to_owned).or_else(|| stamps::beside(&path, is_main)),
        path,
        start: Time::ZERO,
    };
    let parts: Vec<VideoPart> = files.into_iter().map(part).collect();
    match parts.iter().find(|part| part.stamps.is_none()) {
        Some(part) if !only => Err(Error::in_file(
            &part.path,
            "its file of time stamps is missing, so it cannot be placed among the other parts",
        )),
        _ => Ok(parts),
    }
}
