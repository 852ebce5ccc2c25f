//! Swaps each frame's pixels for a small copy on disk, so that frames can wait any time in flat memory.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::compute::Compute;
use crate::data::{Frame, Layout, Orientation, OwnedPixels, Picture, Pixels, Size};
use crate::engine::{Output, Processor};
use crate::error::{Error, Result};

/// A file has no name, and is gone with the last of its frames.
const FILE_BYTES: u64 = 48 << 20;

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

pub struct Spool<F> {
    /// The size of the copy of a frame of some size.
    size: F,
    compute: Arc<dyn Compute>,
    file: Option<Arc<File>>,
    written: u64,
}

impl<F: Fn(Size) -> Size> Spool<F> {
    pub fn new(size: F, compute: Arc<dyn Compute>) -> Self {
        Self { size, compute, file: None, written: 0 }
    }
}

impl<F: Fn(Size) -> Size + Send + 'static> Processor for Spool<F> {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        let file = match self.file.clone().filter(|_| self.written < FILE_BYTES) {
            Some(file) => file,
            None => {
                self.written = 0;
                self.file.insert(Arc::new(tempfile::tempfile().map_err(failed)?)).clone()
            }
        };
        let (size, offset) = (frame.picture.size(), self.written);
        let stored = (self.size)(size);
        let bytes = self.compute.rgb(&frame.picture, stored)?;
        file.write_all_at(&bytes, offset).map_err(failed)?;
        self.written += bytes.len() as u64;
        let picture = Picture::new(Spooled { file, offset, stored, size }, Orientation::default());
        out.emit(frame.kept_as(picture));
        Ok(())
    }
}
