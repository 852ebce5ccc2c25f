//! Reads words from subtitles, tables, Whisper's files, Praat and ELAN, and speakers from RTTM.

mod cue;
mod elan;
mod layout;
mod subtitles;
mod table;
mod text_grid;
mod tiers;
mod turns;
pub mod utterances;
mod whisper;

use std::path::Path;

pub use layout::TranscriptSettings;
pub use turns::Turns;

use super::Tally;
use super::text::lines::Text;
use scanpath_engine::data::Word;
use scanpath_engine::error::Result;

pub struct Transcript {
    pub format: &'static str,
    /// In order of their starts.
    pub words: Vec<Word>,
}

pub fn read(path: &Path, layout: &TranscriptSettings, tally: &mut Tally) -> Result<Transcript> {
    let text = Text::open(path)?;
    let begins = |start: &str| text.head.trim_ascii_start().starts_with(start.as_bytes());
    let has_arrow = |line: &[u8]| line.windows(3).any(|three| three == b"-->");
    let select = layout.select.as_deref();
    let (format, mut words) = if begins("WEBVTT") {
        ("WebVTT", subtitles::read(text.into_lines(), true, tally)?)
    } else if begins("{") {
        ("Whisper JSON", whisper::read(text, tally)?)
    } else if begins("File type = \"ooTextFile") {
        ("Praat TextGrid", tiers::words(path, text_grid::read(text)?, select)?)
    } else if begins("<?xml") || begins("<ANNOTATION_DOCUMENT") {
        ("ELAN", tiers::words(path, elan::read(text)?, select)?)
    } else if text.first_lines().take(10).any(has_arrow) {
        ("SubRip", subtitles::read(text.into_lines(), false, tally)?)
    } else {
        ("word table", table::read(text, layout, tally)?)
    };
    words.sort_by_key(|word| word.start);
    Ok(Transcript { format, words })
}
