//! Reads a table of words or phrases with their times.

use std::path::Path;
use std::time::Duration;

use scanpath_engine::data::{Time, Word};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::{doubt, note};

use super::TranscriptSettings;
use super::cue::{Cue, MAX_WORDS, too_long};
use crate::formats::Tally;
use crate::formats::text::lines::Text;
use crate::formats::text::table::Header;
use crate::formats::text::times::{END_NAMES, SECOND, START_NAMES, TimeColumn, time_in};

/// If most words seem to last this long, their times are not in seconds.
const TOO_SLOW: Duration = Duration::from_secs(20);

struct CueColumns {
    times: [TimeColumn; 2],
    said: usize,
    speaker: Option<usize>,
}

impl CueColumns {
    fn find(header: &Header, layout: &TranscriptSettings) -> Option<Self> {
        let [start, end, word, speaker] = layout.columns.clone().unwrap_or_default();
        let time = |name: Option<String>, usual| TimeColumn::chosen(header, name.as_deref(), usual);
        let usual_word = || header.find(&["word", "text", "token", "written"]);
        Some(Self {
            times: [time(start, START_NAMES)?, time(end, END_NAMES)?],
            said: word.map_or_else(usual_word, |name| header.named(&name))?,
            speaker: match speaker {
                Some(name) => Some(header.named(&name)?),
                None => header.find(&["speaker", "speakerid"]),
            },
        })
    }
}

pub fn read(text: Text, layout: &TranscriptSettings, tally: &mut Tally) -> Result<Vec<Word>> {
    let Some((columns, header)) =
        text.headers().find_map(|header| Some((CueColumns::find(&header, layout)?, header)))
    else {
        let fault = match layout.columns {
            Some(_) => "it lacks a column that `columns` names, or one of `start`, `end` and `word`",
            None => {
                "it is no subtitle, Whisper, Praat or ELAN file, nor a table with `start`, `end` and `word`, \
                 whose other names the key `columns` can give"
            }
        };
        return Err(Error::in_file(&text.path, format!("{fault}; {}", text.describe_columns())));
    };
    let path = text.path.clone();
    let file = header.find(&["file"]);
    let is_like_whisper = header.keys == ["start", "end", "text"];
    let mut table = text.into_table(header)?;
    let mut cues = Vec::new();
    let mut first_file = None;
    table.has_text_in(columns.said);
    while table.next_row(tally)? {
        let [start, end] = columns.times.map(|column| {
            time_in(&mut table, (column.index, layout.time_unit.or(column.unit).unwrap_or(SECOND)))
        });
        let Some((start, end)) = start?.zip(end?) else {
            tally.add("no-time", "words with no time");
            continue;
        };
        if end < start {
            return Err(table.fault("the word ends before it starts"));
        } else if cues.len() == MAX_WORDS {
            return Err(table.fault(too_long()));
        }
        let file = file.map(|column| table.cell(column));
        if file.is_some_and(|file| first_file.get_or_insert_with(|| file.to_vec()) != file) {
            return Err(table.fault(
                "the column `file` shows that the table is of several recordings; keep the rows of one",
            ));
        }
        let speaker = columns.speaker.map(|column| table.text(column)).transpose()?;
        let speaker = speaker.filter(|name| !name.is_empty()).map(str::to_owned);
        cues.push(Cue::new(start, end, speaker).saying(table.text(columns.said)?));
    }
    if layout.time_unit.or(columns.times[0].unit).is_none() {
        check_time_unit(&path, &mut cues, is_like_whisper)?;
    }
    let mut words = Vec::new();
    cues.into_iter()
        .try_for_each(|cue| cue.finish(&mut words))
        .map_err(|fault| Error::in_file(&path, fault))?;
    Ok(words)
}

/// Whisper's TSV has whole milliseconds, and its header does not say so.
fn check_time_unit(path: &Path, cues: &mut [Cue], is_like_whisper: bool) -> Result<()> {
    let spoken = || cues.iter().filter(|cue| cue.word_count() > 0);
    let slow = spoken().filter(|cue| cue.end.since(cue.start) / cue.word_count() as u32 >= TOO_SLOW);
    if 2 * slow.count() <= spoken().count() {
        return Ok(());
    }
    let is_whole = |cue: &Cue| cue.start.nanos() % SECOND == 0 && cue.end.nanos() % SECOND == 0;
    if is_like_whisper && cues.iter().all(is_whole) {
        let text = "its times are read as milliseconds, as Whisper writes them; `units.time` says otherwise";
        note("unit-assumed", format_args!("{}: {text}", path.display()));
        for time in cues.iter_mut().flat_map(|cue| [&mut cue.start, &mut cue.end]) {
            *time = Time::from_nanos(time.nanos() / 1000);
        }
        Ok(())
    } else {
        let text = format!(
            "{}: read as seconds, most of its words last over {} s; give their unit, as in `units: {{ time: ms }}`",
            path.display(),
            TOO_SLOW.as_secs()
        );
        doubt("unit-assumed", text)
    }
}
