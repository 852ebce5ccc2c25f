//! Reads numeric channels, such as an IMU's or an ECG's, in their own clocks and units.

mod eyes;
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
use super::text::lines::Text;
use super::{neon, pupil_core, unused_keys};
use scanpath_engine::error::{Error, Result};

/// The sensors under which Pupil's phones store the IMU. A folder with both has the same samples in each.
const PUPIL_SENSORS: [&str; 2] = ["imu", "extimu"];

/// Opens a file of signals, or a sensor in a vendor's folder: the one that `select` names, or else the IMU.
pub fn open(path: &Path, layout: &SignalSettings) -> Result<SignalFile> {
    let (file, used) = read(path, layout)?;
    let given = [
        ("columns", layout.time_column.is_some()),
        ("units", layout.time_unit.is_some()),
        ("select", layout.select.is_some()),
    ];
    unused_keys::refuse(path.display(), file.format, &given, used).map(|()| file)
}

fn open_sensor(parts: Vec<PathBuf>, layout: &SignalSettings) -> Result<SignalFile> {
    if pupil_sensor(&parts).is_some() { pupil::open(parts, layout) } else { eyes::open_neon(parts, layout) }
}

/// The file, and those of the keys for some formats which apply to it.
fn read(path: &Path, layout: &SignalSettings) -> Result<(SignalFile, &'static [&'static str])> {
    if path.is_dir() {
        let files = files_in(path)?;
        let is_a_neons = files.iter().any(|file| neon::stream_of(file).is_some());
        let sensor =
            layout.select.as_deref().filter(|_| is_a_neons).or(pupil_sensor(&files).map(|(name, _)| name));
        return match (sensor, vendors_file(&files)) {
            (Some(sensor), _) => Ok((open_sensor(neon::parts(path, sensor)?, layout)?, &["select"])),
            (None, Some(file)) => read(&file, layout),
            (None, None) => {
                Err(Error::in_file(path, "this is a folder, and it holds no tracker's IMU; name a file"))
            }
        };
    }
    let signature = signature(path)?;
    if signature.starts_with(b"XDF:") {
        return Ok((xdf::open(path, layout)?, &["select"]));
    } else if neon::stream_of(path).is_some_and(|stream| stream != "video") {
        return Ok((open_sensor(vec![path.to_owned()], layout)?, &[]));
    } else if pupil_core::is_pldata(&signature) {
        return Ok((eyes::open_core(path, layout)?, &[]));
    }
    let text = Text::open(path)?;
    Ok(match glasses_version(&text) {
        Some(version) => (glasses::open(&text, version, layout)?, &[]),
        None => (table::open(&text, layout)?, &["columns", "units"]),
    })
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
