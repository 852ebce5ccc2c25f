//! Swaps each frame's pixels for a small copy on disk, so that frames can wait any time in flat memory.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::compute::Compute;
use crate::data::{Frame, Layout, Message, Orientation, OwnedPixels, Picture, Pixels, Size};
use crate::engine::{Operator, Output};
use crate::error::{Error, Result};

/// A file has no name, and is gone with the last of its frames.
const FRAMES_IN_A_FILE: u64 = 300;

fn failed(cause: std::io::Error) -> Error {
    Error::failed(format!(
        "cannot keep frames in {}: {cause}; TMPDIR can name another folder",
        std::env::temp_dir().display()
    ))
}

struct Spooled {
    file: Arc<File>,
    offset: u64,
    stored: Size,
    size: Size,
}

impl Pixels for Spooled {
    fn size(&self) -> Size {
        self.size
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        let mut bytes = vec![0; 3 * self.stored.area()];
        self.file.read_exact_at(&mut bytes, self.offset).map_err(failed)?;
        OwnedPixels::rgb(self.stored, bytes).read(reader)
    }
}

pub struct Spool {
    size: Size,
    compute: Arc<dyn Compute>,
    file: Option<Arc<File>>,
    count: u64,
}

impl Spool {
    pub fn new(size: Size, compute: Arc<dyn Compute>) -> Self {
        Self { size, compute, file: None, count: 0 }
    }
}

impl Operator for Spool {
    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let Message::Frame(frame) = message else { unreachable!("the graph check lets only frames in") };
        let place = self.count % FRAMES_IN_A_FILE;
        let file = match self.file.clone().filter(|_| place > 0) {
            Some(file) => file,
            None => self.file.insert(Arc::new(tempfile::tempfile().map_err(failed)?)).clone(),
        };
        let bytes = self.compute.rgb(&frame.picture, self.size)?;
        let offset = place * bytes.len() as u64;
        file.write_all_at(&bytes, offset).map_err(failed)?;
        self.count += 1;
        let picture = Picture::new(
            Spooled { file, offset, stored: self.size, size: frame.picture.size() },
            Orientation::default(),
        );
        out.emit(Frame { picture, coded: None, audio: None, ..Arc::unwrap_or_clone(frame) });
        Ok(())
    }

    fn blocks(&self) -> bool {
        true
    }
}
