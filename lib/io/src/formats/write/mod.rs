//! Writers of results. Where the format allows, each leaves a file that opens however early the run ends.

mod claim;
pub mod edits;
mod elan;
pub mod label_table;
mod npy;
mod parquet;
mod picture;
mod story;
mod subtitles;
mod table;
mod text_grid;
mod tier;
mod tiers;

use std::fs::File;
use std::io;
use std::path::Path;

pub use self::parquet::ParquetTable;
pub use claim::{Replacement, claim_folder, unfinished_name};
pub use elan::Media;
pub use npy::{Npy, npy_header};
pub use picture::{write_indexed_png, write_png};
pub use story::Story;
pub use subtitles::{Subtitles, clock_time};
pub use table::{CsvTable, with_formula_guard, without_formula_guard};
pub use tiers::{Program, Tiers};

use scanpath_engine::data::Message;

/// How much text may be gathered for one write, while more messages are waiting.
pub const BUFFER_BYTES: usize = 64 << 10;

/// Creates or empties the file at `path`, and the folders above it.
pub fn create(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    File::create(path)
}

/// Turns the messages of one stream into text.
pub trait TextFormat: Send {
    /// Appends the message that is number `seq` of its stream, counting from 1.
    fn message(&mut self, seq: u64, message: &Message, text: &mut Vec<u8>) -> io::Result<()>;

    /// Says which of its streams the next messages are from, to a format that takes several.
    fn turn_to(&mut self, _stream: usize) {}

    /// Appends what the file begins with, if that is known and has not been appended yet. It is called before
    /// the first message, and again after the last with `is_last`.
    fn header(&mut self, _is_last: bool, _text: &mut Vec<u8>) -> io::Result<()> {
        Ok(())
    }
}

/// Writes one JSON object to a line. The field is the stream's name.
pub struct JsonLines(pub String);

impl TextFormat for JsonLines {
    fn message(&mut self, seq: u64, message: &Message, text: &mut Vec<u8>) -> io::Result<()> {
        message.numbered(&self.0, seq).write_line(text);
        Ok(())
    }
}
