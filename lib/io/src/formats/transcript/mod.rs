//! Reads words from subtitles, tables, Whisper's files, Praat and ELAN, and speakers from RTTM.

mod cue;
mod elan;
mod layout;
mod subtitles;
mod table;
mod text_grid;
pub(super) mod tiers;
mod turns;
pub mod utterances;
mod whisper;

use std::path::Path;

pub use layout::TranscriptSettings;
pub use turns::Turns;

use super::text::lines::Text;
use super::{Tally, unused_keys};
use scanpath_engine::data::Word;
use scanpath_engine::error::Result;

pub struct Transcript {
    pub format: &'static str,
    /// In order of their starts.
    pub words: Vec<Word>,
}

pub fn read(path: &Path, layout: &TranscriptSettings, tally: &mut Tally) -> Result<Transcript> {
    let select = layout.select.as_deref();
    let (format, used, mut words): (_, &[&str], _) = match tiers::read(Text::open(path)?)? {
        Ok((format, tiers)) => (format, &["select"], tiers::words(path, tiers, select)?),
        Err(text) => {
            let begins = |start: &str| text.head.trim_ascii_start().starts_with(start.as_bytes());
            let has_arrow = |line: &[u8]| line.windows(3).any(|three| three == b"-->");
            if begins("WEBVTT") {
                ("WebVTT", &[], subtitles::read(text.into_lines(), true, tally)?)
            } else if begins("{") {
                ("Whisper JSON", &[], whisper::read(text, tally)?)
            } else if text.first_lines().take(10).any(has_arrow) {
                ("SubRip", &[], subtitles::read(text.into_lines(), false, tally)?)
            } else {
                ("word table", &["columns", "units"], table::read(text, layout, tally)?)
            }
        }
    };
    let given = [
        ("columns", layout.columns.is_some()),
        ("units", layout.time_unit.is_some()),
        ("select", select.is_some()),
    ];
    unused_keys::refuse(path.display(), format, &given, used)?;
    words.sort_by_key(|word| word.start);
    Ok(Transcript { format, words })
}
