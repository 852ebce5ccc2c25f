//! A stream as a text file. Only whole messages are written, and none waits while the node does.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use scanpath_io::formats::write::{BUFFER_BYTES, TextFormat};

use crate::operator::typed::*;

pub struct TextFile {
    file: File,
    path: PathBuf,
    format: Box<dyn TextFormat>,
    text: Vec<u8>,
    seq: u64,
}

impl TextFile {
    pub fn new(file: File, path: PathBuf, format: Box<dyn TextFormat>) -> Result<Self> {
        let mut file = Self { file, path, format, text: Vec::new(), seq: 0 };
        let begun = file.format.header(false, &mut file.text);
        file.write_after(begun).map(|()| file)
    }

    /// Writes out the text so far, even if `formatting` the latest message has failed.
    fn write_after(&mut self, formatting: io::Result<()>) -> Result<()> {
        let written = self.file.write_all(&self.text);
        self.text.clear();
        formatting.and(written).map_err(|cause| Error::writing(&self.path, cause))
    }
}

impl Processor for TextFile {
    type Input = Message;

    fn message(&mut self, input: usize, message: Message, _: &mut Output) -> Result<()> {
        self.format.turn_to(input);
        self.seq += 1;
        match self.format.message(self.seq, &message, &mut self.text) {
            Ok(()) if self.text.len() < BUFFER_BYTES => Ok(()),
            formatting => self.write_after(formatting),
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.write_after(Ok(()))
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
        let ended = self.format.header(true, &mut self.text);
        self.write_after(ended)
    }
}
