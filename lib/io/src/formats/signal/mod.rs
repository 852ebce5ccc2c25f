//! Reads numeric channels, such as an IMU's or an ECG's, in their own clocks and units.

mod file;
mod glasses;
mod pupil;
mod table;
#[cfg(test)]
mod tests;
mod xdf;

use std::path::{Path, PathBuf};

pub use file::{MAX_CHANNELS, Selection, SignalFile, SignalSettings};
pub use pupil::{CHANNELS as NEON_IMU_CHANNELS, neon_packet};
pub use xdf::selection;

use super::files::{files_in, first_named, folder_of, signature};
use super::gaze::glasses_version;
use super::neon;
use super::text::lines::Text;
use scanpath_engine::error::{Error, Result};

/// The sensors under which Pupil's phones store the IMU. A folder with both has the same samples in each.
const PUPIL_SENSORS: [&str; 2] = ["imu", "extimu"];

/// Opens a file of signals, or the IMU in a vendor's folder.
pub fn open(path: &Path, layout: &SignalSettings) -> Result<SignalFile> {
    if path.is_dir() {
        let files = files_in(path)?;
        return match (pupil_sensor(&files), vendors_file(&files)) {
            (Some((sensor, _)), _) => pupil::open(neon::parts(path, sensor)?, layout),
            (None, Some(file)) => open(&file, layout),
            (None, None) => {
                Err(Error::in_file(path, "this is a folder, and it holds no tracker's IMU; name a file"))
            }
        };
    }
    if signature(path)?.starts_with(b"XDF:") {
        return xdf::open(path, layout);
    } else if pupil_sensor(&[path.to_owned()]).is_some() {
        return pupil::open(vec![path.to_owned()], layout);
    }
    let text = Text::open(path)?;
    match glasses_version(&text) {
        Some(version) => glasses::open(text, version, layout),
        None => table::open(&text, layout),
    }
}

/// The sensor of which `files` has parts, and one of those parts.
fn pupil_sensor(files: &[PathBuf]) -> Option<(&'static str, &PathBuf)> {
    PUPIL_SENSORS
        .into_iter()
        .find_map(|sensor| Some((sensor, files.iter().find(|file| neon::stream_of(file) == Some(sensor))?)))
}

/// The path to give [`open`] for the IMU among a folder's `files`. For one in parts, it is the folder.
pub fn vendors_file(files: &[PathBuf]) -> Option<PathBuf> {
    let in_parts = pupil_sensor(files).map(|(_, part)| folder_of(part).to_owned());
    in_parts.or_else(|| first_named(files, &["imu.csv", "imudata.gz", "livedata.json.gz"]))
}
