//! recording.yaml: what a recording's files do not say of themselves.

use std::path::{Path, PathBuf};

use super::clock::Timing;
use super::gaze::settings::Settings;
use crate::config::{Keys, read_manifest};
use crate::data::Rect;
use crate::error::Result;

const VERSION: u32 = 1;

#[derive(Debug, Default)]
pub struct Manifest {
    /// The files that it names, each with its stream.
    pub paths: Vec<(&'static str, PathBuf)>,
    pub frame_times: Option<PathBuf>,
    pub crop: Option<Rect>,
    pub gaze: Settings,
    pub audio: Timing,
    pub transcript: Timing,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let example = "{ version: 1, gaze: { offset: 250ms } }";
        read_manifest(path, "the recording", example, VERSION, |mut keys| {
            let manifest = Self::from_keys(&mut keys, path);
            keys.finish();
            Some(manifest)
        })
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().map(|(_, path)| path).chain(&self.frame_times)
    }

    fn from_keys(keys: &mut Keys, path: &Path) -> Self {
        let mut manifest = Self::default();
        let file = |keys: &mut Keys, key| {
            keys.optional::<PathBuf>(key, "a file, from the recording's folder")
                .map(|name| path.with_file_name("").join(name))
        };
        for stream in ["video", "gaze", "audio", "transcript"] {
            keys.section(stream, "{ path: FILE }", |keys| {
                manifest.paths.extend(file(keys, "path").map(|path| (stream, path)));
                match stream {
                    "video" => {
                        manifest.frame_times = file(keys, "timestamps");
                        manifest.crop =
                            keys.section("crop", "{ at: [200, 80], size: [900, 700] }", Rect::read);
                    }
                    "gaze" => manifest.gaze = Settings::read(keys),
                    "audio" => manifest.audio = Timing::read(keys),
                    _ => manifest.transcript = Timing::read(keys),
                }
                Some(())
            });
        }
        manifest
    }
}
