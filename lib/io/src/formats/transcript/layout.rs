//! What a user can say about a transcript that does not explain itself.

use scanpath_engine::config::Keys;

use crate::formats::text::times::TimeUnit;

#[derive(Debug, Clone, Default)]
pub struct TranscriptSettings {
    /// The names of the columns of the start, the end, the word and the speaker.
    pub(super) columns: Option<[Option<String>; 4]>,
    /// The length of the file's time unit, in nanoseconds.
    pub(super) time_unit: Option<i64>,
    pub(super) select: Option<String>,
}

impl TranscriptSettings {
    pub fn read(keys: &mut Keys) -> Self {
        Self {
            columns: keys.section("columns", "{ start: from, end: to, word: said }", |columns| {
                Some([
                    columns.optional("start", "The column of the start, if it is not `start` or `onset`."),
                    columns.optional("end", "The column of the end, if it is not `end` or `offset`."),
                    columns.optional("word", "The column of the words, if it is not `word` or `text`."),
                    columns.optional("speaker", "The column of the speaker, if it is not `speaker`."),
                ])
            }),
            time_unit: keys.section("units", "{ time: ms }", |units| {
                let about = "`s`, `ms`, `us` or `ns`. Without it, the column's name says, or else seconds.";
                units.optional("time", about).map(|TimeUnit(nanos)| nanos)
            }),
            select: keys
                .optional("select", "The tier of a TextGrid or ELAN file, if it is not called `words`."),
        }
    }

    /// This layout, with `fallback` for whatever it leaves open.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            columns: self.columns.or(fallback.columns),
            time_unit: self.time_unit.or(fallback.time_unit),
            select: self.select.or(fallback.select),
        }
    }
}
