//! Tells PyGaze's Tobii logs from Tobii Studio's exports, which have the same columns, by their values.

use std::path::Path;

use scanpath_engine::error::Result;

use super::vendors::{Format, PYGAZE_OLD_TOBII, PYGAZE_TOBII, TOBII_STUDIO_2};
use crate::formats::Tally;
use crate::formats::text::lines::Text;
use crate::formats::text::table::Header;

const SURVEYED_ROWS: usize = 5000;

pub fn format_of(path: &Path, header: &Header) -> Result<&'static Format> {
    let has = |key| header.find(&[key]).is_some();
    let columns = ["validityleft", "gazepointxleft", "gazepointx"].map(|key| header.find(&[key]));
    let mut table = Text::open(path)?.into_table(header.clone())?;
    let mut is_pygaze = has("leftpupil");
    let mut has_only_ones = true;
    for _ in 0..SURVEYED_ROWS {
        // A fault is reported when the rows are read.
        if !table.next_row(&mut Tally::default()).unwrap_or(false) {
            break;
        }
        let [code, eye, both] = columns.map(|column| table.float(column?).ok()?);
        let Some(code) = code else { continue };
        has_only_ones &= code == 1.0;
        match eye.or(both) {
            Some(-1.0) if code == 0.0 && both.is_none_or(|both| both == -1.0) => return Ok(&PYGAZE_TOBII),
            Some(-1.0) if code > 1.0 && both == Some(-1.0) => return Ok(&PYGAZE_OLD_TOBII),
            Some(eye) => is_pygaze |= eye > 50.0 && both.is_some_and(|both| both > 0.0 && both < 1.0),
            None => {}
        }
    }
    Ok(match () {
        // Studio gives 1 only to an eye that it is unsure of.
        () if has("pupilvalidityleft") || (has_only_ones && has("validityleft")) => &PYGAZE_TOBII,
        () if is_pygaze => &PYGAZE_OLD_TOBII,
        () => &TOBII_STUDIO_2,
    })
}
