//! The stimuli that Tobii Pro Lab and Tobii Studio list in each row of an export.

use std::path::Path;

use scanpath_engine::data::{Point, Size, Time};
use scanpath_engine::error::Result;

use super::columns::{FoundColumns, all};
use super::settings::GazeSettings;
use super::stated::tobii_column;
use super::table::guess_unit;
use crate::formats::Tally;
use crate::formats::text::lines::Text;
use crate::formats::text::table::{Header, Table};

/// A run of rows with one stimulus, on the clock of the file's gaze.
pub struct Presented {
    pub start: Time,
    pub end: Time,
    pub stimulus: String,
    pub media: String,
    /// Its corner and size on the screen.
    pub place: Option<(Point, Size)>,
}

pub(super) fn place_columns(header: &Header) -> Option<[usize; 4]> {
    let column = |stems: &[&str]| tobii_column(header, stems, "px");
    Some([
        column(&["presentedmediapositionx", "mediaposx"])?,
        column(&["presentedmediapositiony", "mediaposy"])?,
        column(&["presentedmediawidth", "mediawidth"])?,
        column(&["presentedmediaheight", "mediaheight"])?,
    ])
}

pub(super) fn place_in(table: &mut Table, columns: [usize; 4]) -> Option<(Point, Size)> {
    let [Some(x), Some(y), Some(width @ 1.0..), Some(height @ 1.0..)] =
        columns.map(|at| table.float(at).ok()?)
    else {
        return None;
    };
    Some((Point { x, y }, Size::new(width as u32, height as u32)))
}

/// Empty if the table has no columns of stimuli.
pub fn presented(path: &Path, layout: &GazeSettings) -> Result<Vec<Presented>> {
    let text = Text::open(path)?;
    let (found, header) = FoundColumns::search(&text, layout)?;
    let media = header.find(&["presentedmedianame", "medianame", "stimuliname"]);
    let stimulus = header.find(&["presentedstimulusname"]).or(media);
    let (Some(time), Some(stimulus)) = (found.time, stimulus) else { return Ok(Vec::new()) };
    let unit = found.unit.map_or_else(|| guess_unit(path, layout), Ok)?;
    let recordings = all(&header, found.row_format.recordings);
    let events = all(&header, found.row_format.events);
    let place = place_columns(&header);
    let mut table = text.into_table(header)?;
    let mut all = Vec::<Presented>::new();
    let mut is_open = false;
    while table.next_row(&mut Tally::default())? {
        let is_meant =
            |name: &String| recordings.iter().any(|&at| table.cell(at).eq_ignore_ascii_case(name.as_bytes()));
        let is_event = events.iter().any(|&at| !table.cell(at).is_empty());
        if !layout.select.as_ref().is_none_or(is_meant) || (is_event && table.cell(stimulus).is_empty()) {
            continue;
        }
        let Some(now) = table.time(time, unit)? else { continue };
        let name = table.text(stimulus)?;
        if let Some(last) = all.last_mut().filter(|_| is_open) {
            last.end = now;
            if last.stimulus == name {
                continue;
            }
        }
        is_open = !name.is_empty() && name != "Eyetracker Calibration";
        if is_open {
            let stimulus = name.to_owned();
            let media = media.map_or(Ok(""), |column| table.text(column))?.to_owned();
            let place = place.and_then(|columns| place_in(&mut table, columns));
            all.push(Presented { start: now, end: now, stimulus, media, place });
        }
    }
    Ok(all)
}
