//! Reads gaze files, in their own clocks and units. A file's format is told from what it holds.

mod beside;
mod bids;
mod bids_space;
mod columns;
pub mod companion;
mod eyelink;
mod glasses;
mod neon;
pub mod order;
mod pldata;
mod presented;
mod rows;
mod sample;
pub mod scene_camera;
pub mod settings;
mod sidecars;
mod stated;
mod table;
mod tobii_logs;
mod trials;
mod vendors;
mod web;
mod xdf;

use std::path::Path;

pub use super::pupil_core::unpack;
pub use eyelink::EYELINK;
pub use glasses::{GlassesVersion, glasses_version};
pub use pldata::sample as pupil_core_sample;
pub use presented::{Presented, presented};
pub use sample::{GazeFile, Sample, Samples, Space, TimeBase, mean, mean_pupil};
pub use settings::GazeSettings;
pub use stated::Stated;
pub use xdf::{Channels, holds_gaze};

use super::Tally;
pub use super::files::signature;
use super::text::lines::Text;
pub use super::text::times::SECOND;
use scanpath_engine::data::Time;
use scanpath_engine::error::Result;

/// Opens a gaze file, or a Neon's folder.
pub fn open(path: &Path, layout: &GazeSettings) -> Result<GazeFile> {
    let mut file = if path.is_dir() {
        neon::open(super::neon::parts(path, "gaze")?, false)
    } else if path.extension().is_some_and(|extension| extension == "raw") {
        neon::open(vec![path.to_owned()], layout.is_alone)
    } else {
        match &signature(path)?[..] {
            [b'X', b'D', b'F', b':', ..] => xdf::open(path, layout),
            start if super::pupil_core::is_pldata(start) => pldata::open(path, layout.select.as_deref()),
            _ => open_text(Text::open(path)?, layout),
        }
    }?;
    file.space = layout.space(file.space);
    if let Some(position) = layout.lost_at {
        file.samples = Box::new(sample::LostAt(file.samples, position));
    }
    Ok(file)
}

fn open_text(text: Text, layout: &GazeSettings) -> Result<GazeFile> {
    if web::recognise(&text) {
        web::open(text, layout.trial)
    } else if layout.columns.is_some() {
        table::open(text, layout)
    } else if let Some(version) = glasses_version(&text) {
        Ok(glasses::open(text, version))
    } else if eyelink::recognise(&text) && !table::is_known(&text) {
        Ok(eyelink::open(text))
    } else if bids::recognise(&text) {
        bids::open(text, layout)
    } else {
        table::open(text, layout)
    }
}

/// Whether a tracker's own software wrote `path`. A plain table does not count: it may be a result.
pub fn is_a_trackers(path: &Path) -> bool {
    let layout = GazeSettings::default();
    scanpath_engine::notices::quietly(|| open(path, &layout))
        .is_ok_and(|file| file.format != vendors::PLAIN.name)
}

/// Whether `format` is a table that no tracker's software is known to write.
pub fn is_generic(format: &str) -> bool {
    [vendors::PLAIN.name, vendors::WITH_UNITS.name].contains(&format)
}

/// Whether `format` is a sequence of records, which may be of another sensor than the gaze's.
pub fn has_other_sensors(format: &str) -> bool {
    [glasses::THREE, super::pupil_core::FORMAT].contains(&format)
}

/// Whether the positions of `format` have been moved from the scene camera to a surface.
pub fn is_on_a_surface(format: &str) -> bool {
    format == vendors::PUPIL_CLOUD_SURFACE.name
}

/// Whether a text file of `format` can have the tracker's messages among its samples.
pub fn can_hold_messages(format: &str) -> bool {
    let has_event_rows = |table: &vendors::Format| {
        !table.events.is_empty() || table.row_type.is_some() || table.message_mark.is_some()
    };
    [EYELINK, glasses::TWO, vendors::PYGAZE_TOBII.name].contains(&format)
        || vendors::FORMATS.iter().any(|table| table.name == format && has_event_rows(table))
}

/// Reads the file again for the time of the first event that holds one of `texts`.
/// If there is none, the inner error lists some of the other events.
pub fn find_event(path: &Path, layout: &GazeSettings, texts: &[&str]) -> Result<Result<Time, Vec<String>>> {
    let mut samples = open(path, layout)?.samples;
    let mut tally = Tally::seeking(texts);
    order::read_events(&mut *samples, &mut tally)?;
    beside::search_events(path, &mut tally)?;
    Ok(tally.found.ok_or(tally.others))
}
