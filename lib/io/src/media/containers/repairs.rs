//! Changes a few bytes of a file on their way into the demuxer, where it would otherwise lose tracks, frames
//! or gaps. The file itself stays as it is.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use gst::prelude::*;
use gst::{PadProbeReturn, PadProbeType};
use gstreamer as gst;
use scanpath_engine::locks::lock;
use scanpath_engine::notices;

use super::{mp4, transport};

const RESTARTS: (&str, &str) =
    ("clock-step", "its clock starts anew in mid-file, so its parts are joined, and any gaps are closed up");
const BEGINS_LATE: (&str, &str) = (
    "clock-assumed",
    "one of its tracks begins long before its clock does, so its sound and frames may be shifted against \
     each other; `ffmpeg -i FILE -c copy FILE.mkv` keeps their times",
);

type FileVersion = (PathBuf, u64, Option<SystemTime>);

/// Caches the last file's patches, since each track opens the file again and finding the patches of a
/// transport stream means reading all of it.
static LATEST: Mutex<Option<(FileVersion, Arc<Patches>)>> = Mutex::new(None);

#[derive(Default)]
pub struct Patches {
    /// The replacement bytes, each after its file offset, sorted by offset.
    bytes: Vec<(u64, u8)>,
    /// Whether seeks and the demuxer's length of the file cannot be trusted.
    pub is_irregular: bool,
    /// The code and text of the warning about a fault that cannot be repaired.
    fault: Option<(&'static str, &'static str)>,
}

impl Patches {
    /// The patches for the file at `path`. An unreadable file gets none: its demuxer will report the error.
    pub fn of(path: &Path) -> Arc<Self> {
        let Ok((about, file)) = File::open(path).and_then(|file| Ok((file.metadata()?, file))) else {
            return Arc::default();
        };
        let version = (path.to_owned(), about.len(), about.modified().ok());
        let known = lock(&LATEST).clone().filter(|(known, _)| *known == version);
        let patches = known.map_or_else(|| Arc::new(Self::find(&file, about.len())), |(_, patches)| patches);
        *lock(&LATEST) = Some((version, patches.clone()));
        if let Some((code, text)) = patches.fault {
            notices::warn(code, format_args!("{}: {text}", path.display()));
        }
        patches
    }

    pub fn find(file: &File, length: u64) -> Self {
        if let Some(field) = mp4::misleading_duration(file, length) {
            let bytes = field.map(|offset| (offset, 0)).collect();
            return Self { bytes, ..Self::default() };
        }
        let Some(clock) = transport::read_clock(file) else { return Self::default() };
        let corrections = clock.corrections().filter(|_| clock.is_irregular && !clock.has_restarts);
        let mut bytes = Vec::from_iter(corrections.flat_map(|(offset, bytes)| (offset..).zip(bytes)));
        bytes.sort_unstable();
        let fault = clock.has_restarts.then_some(RESTARTS).or(clock.begins_late.then_some(BEGINS_LATE));
        Self { bytes, is_irregular: clock.is_irregular, fault }
    }

    /// Patches the buffers that come out of `source`, the element that reads the file.
    pub fn apply(self: Arc<Self>, source: &gst::Element) {
        let Some(pad) = source.static_pad("src").filter(|_| !self.bytes.is_empty()) else { return };
        pad.add_probe(PadProbeType::BUFFER, move |_, probe| {
            if let Some(buffer) = probe.buffer_mut() {
                let start = buffer.offset();
                let [first, end] = [start, start.saturating_add(buffer.size() as u64)]
                    .map(|edge| self.bytes.partition_point(|(offset, _)| *offset < edge));
                if let Ok(mut bytes) = buffer.make_mut().map_writable() {
                    for &(offset, byte) in &self.bytes[first..end] {
                        bytes[(offset - start) as usize] = byte;
                    }
                }
            }
            PadProbeReturn::Ok
        });
    }
}
