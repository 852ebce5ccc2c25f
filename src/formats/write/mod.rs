//! Writers of results. Each leaves a file that opens however early the run is cut off.

mod json;
mod npy;
mod picture;
mod subtitles;
mod table;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

pub use json::{fields as json_fields, json_line};
pub use npy::{Npy, npy_header};
pub use picture::{jpeg, write_png};
pub use subtitles::{Subtitles, clock_time};
pub use table::CsvTable;

use crate::data::Message;

/// Creates or empties the file at `path`, and the folders above it.
pub fn create(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    File::create(path)
}

/// Writes each message of a stream as text, straight through to the file.
pub trait TextWriter: Send {
    /// `seq` counts the stream's messages from 1.
    fn write(&mut self, seq: u64, message: &Message) -> io::Result<()>;

    fn finish(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct JsonLines {
    pub file: File,
    pub stream: String,
}

impl TextWriter for JsonLines {
    fn write(&mut self, seq: u64, message: &Message) -> io::Result<()> {
        self.file.write_all(json_line(&self.stream, seq, message).as_bytes())
    }
}
