//! Finds the columns of a gaze table: a known format's, or those that the user names.

use std::path::Path;

use scanpath_engine::data::Size;
use scanpath_engine::error::{Error, Result};

use super::columns::{FoundColumns, all};
use super::companion::{EYE_STATES, PUPIL_POSITIONS, WithPupils};
use super::rows::Rows;
use super::sample::{GazeFile, Samples};
use super::scene_camera::{INVISIBLE_OR_NEON, NEON_OR_INVISIBLE};
use super::settings::GazeSettings;
use super::vendors::{PUPIL_CLOUD, PUPIL_CORE};
use crate::formats::Tally;
use crate::formats::text::lines::Text;
use crate::formats::text::table::{Header, simplified};
use crate::formats::text::times::{MICROSECOND, MILLISECOND};

pub fn is_known(text: &Text) -> bool {
    text.headers().any(|header| FoundColumns::any_known(&header).is_some())
}

pub fn open(text: Text, layout: &GazeSettings) -> Result<GazeFile> {
    let (found, header) = FoundColumns::search(&text, layout)?;
    let format = found.format;
    let mut space = found.space;
    let path = text.path.clone();
    if space.cameras == INVISIBLE_OR_NEON && is_from_neon(&path)? {
        space = space.of(NEON_OR_INVISIBLE);
    }
    let screen = screen_size(&text, &header)?;
    let unit = found.unit.map_or_else(|| guess_unit(&path, layout), Ok)?;
    let rows = Rows::new(FoundColumns { unit: Some(unit), ..found }, text.into_table(header)?, layout)?;
    let used_keys = rows.used_keys();
    let samples: Box<dyn Samples> = match format.name {
        name if name == PUPIL_CLOUD.name => WithPupils::from_table(Box::new(rows), &path, EYE_STATES)?,
        name if name == PUPIL_CORE.name => WithPupils::from_table(Box::new(rows), &path, PUPIL_POSITIONS)?,
        _ => Box::new(rows),
    };
    Ok(GazeFile {
        format: format.name,
        clock: format.clock,
        space,
        screen,
        start_events: format.start_events,
        used_keys,
        samples,
    })
}

/// Pupil Cloud gives both pixels and angles, and so tells where the middle of the picture is: at about 540
/// pixels for Invisible, and 800 for Neon. A degree is about 14 pixels for both.
fn is_from_neon(path: &Path) -> Result<bool> {
    let text = Text::open(path)?;
    let columns = |header: Header| Some((header.find(&["gazexpx"])?, header.find(&["azimuthdeg"])?, header));
    let Some((x, azimuth, header)) = text.headers().find_map(columns) else { return Ok(false) };
    let mut table = text.into_table(header)?;
    while table.next_row(&mut Tally::default())? {
        if let (Some(x), Some(azimuth)) = (table.float(x)?, table.float(azimuth)?) {
            return Ok(x - 14.0 * azimuth > 670.0);
        }
    }
    Ok(false)
}

/// Older Pro Lab exports do not say whether they count ms or µs.
/// The steps tell, since no tracker's samples are 200 ms or 200 µs apart.
pub(super) fn guess_unit(path: &Path, layout: &GazeSettings) -> Result<i64> {
    let mut samples =
        open(Text::open(path)?, &GazeSettings { time_unit: Some(MICROSECOND), ..layout.clone() })?.samples;
    let times: Vec<i64> = std::iter::from_fn(|| samples.next(&mut Tally::default()).ok()?)
        .take(100)
        .map(|sample| sample.time.nanos())
        .collect();
    if times.iter().any(|nanos| nanos % MICROSECOND != 0) {
        return Err(Error::in_file(
            path,
            "its time stamps name no unit and are not whole numbers; \
             remove any thousands separators, or give the gaze key `units`",
        ));
    }
    let long_steps =
        times.windows(2).filter(|pair| pair[1].saturating_sub(pair[0]) >= 200 * MICROSECOND).count();
    Ok(if 2 * long_steps >= times.len() { MICROSECOND } else { MILLISECOND })
}

/// Reads the screen's size from a line above the table, or from Tobii's columns.
fn screen_size(text: &Text, header: &Header) -> Result<Option<Size>> {
    let size = |text: &[u8]| {
        let text = String::from_utf8_lossy(text);
        let mut numbers =
            text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|number| number.parse().ok());
        numbers
            .next()
            .zip(numbers.next())
            .filter(|&(width, height)| width > 0 && height > 0)
            .map(|(width, height)| Size::new(width, height))
    };
    let labels = [
        "calibrationarea",
        "sizeofcalibrationarea",
        "recordingresolution",
        "displayresolution",
        "screenresolution",
    ];
    let states_it = |line: &&[u8]| {
        let line = simplified(&String::from_utf8_lossy(line));
        let is_number = |rest: &str| rest.starts_with(|first: char| first.is_ascii_digit());
        labels.iter().any(|label| line.strip_prefix(label).is_some_and(is_number))
    };
    if let Some(line) = text.lines_above(header).find(states_it) {
        return Ok(size(line));
    }
    let sides = all(
        header,
        &[
            "recordingresolution",
            "recordingresolutionwidth",
            "recordingresolutionwidthpx",
            "recordingresolutionheight",
            "recordingresolutionheightpx",
        ],
    );
    if sides.is_empty() {
        return Ok(None);
    }
    let mut table = Text::open(&text.path)?.into_table(header.clone())?;
    table.next_row(&mut Tally::default())?;
    Ok(size(&sides.iter().map(|&side| table.cell(side)).collect::<Vec<_>>().join(&b' ')))
}
