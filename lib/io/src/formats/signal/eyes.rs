//! What Pupil's trackers measure of the eyes besides the gaze.

use std::path::{Path, PathBuf};

use scanpath_engine::error::Result;

use super::file::{Row, Selection, SignalFile, SignalSettings};
use crate::formats::Tally;
use crate::formats::gaze::{Samples, TimeBase};
use crate::formats::neon::{self, Sensor};
use crate::formats::pupil_core::{self, Pldata};

/// A row has one eye, by its `id`. Only Pupil's 3D model gives `diameter_3d`.
const CORE_CHANNELS: [&str; 4] = ["id", "confidence", "diameter", "diameter_3d"];

/// Any sensor of a Neon, with a channel for each field.
pub fn open_neon(parts: Vec<PathBuf>, layout: &SignalSettings) -> Result<SignalFile> {
    let first = parts[0].clone();
    let sensor = Sensor::open(parts)?;
    let selection =
        Selection::new(&first, &Vec::from_iter(sensor.fields.iter().map(|(name, _)| name)), layout)?;
    let channels = selection.names.clone();
    Ok(SignalFile {
        format: neon::model_of(&first),
        clock: TimeBase::Tracker,
        channels,
        rows: Box::new((sensor, selection)),
    })
}

impl Samples<Row> for (Sensor, Selection) {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Row>> {
        let (sensor, selection) = self;
        let Some(time) = sensor.next_time(tally)? else { return Ok(None) };
        Ok(Some(
            selection.row(time, &Vec::from_iter((0..sensor.fields.len()).map(|field| sensor.number(field)))),
        ))
    }
}

/// Pupil Core's `pupil.pldata`.
pub fn open_core(path: &Path, layout: &SignalSettings) -> Result<SignalFile> {
    let selection = Selection::new(path, &CORE_CHANNELS, layout)?;
    let channels = selection.names.clone();
    let rows = Box::new((Pldata::open(path)?, selection));
    Ok(SignalFile { format: pupil_core::FORMAT, clock: TimeBase::Tracker, channels, rows })
}

impl Samples<Row> for (Pldata, Selection) {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Row>> {
        let (data, selection) = self;
        let Some((time, datum)) = data.next_datum("pupil", tally)? else { return Ok(None) };
        Ok(Some(selection.row(time, &CORE_CHANNELS.map(|name| datum[name].as_f64().unwrap_or(f64::NAN)))))
    }
}
