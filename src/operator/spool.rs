//! Swaps each frame's pixels for a copy on disk, so that frames can wait any time in flat memory.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use scanpath_engine::data::{Frame, Layout, Orientation, OwnedPixels, Picture, Pixels, Size};
use scanpath_engine::engine::{Output, Processor};
use scanpath_engine::error::{Error, Result};
use scanpath_models::compute::Compute;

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
    layout: Layout,
    /// The length of each plane.
    planes: Vec<usize>,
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
        let mut bytes = vec![0; self.planes.iter().sum()];
        self.file.read_exact_at(&mut bytes, self.offset).map_err(failed)?;
        let mut rest = &bytes[..];
        let planes = self.planes.iter().filter_map(|&length| rest.split_off(..length));
        reader(&self.layout, &Vec::from_iter(planes));
        Ok(())
    }
}

/// The size of the copy of a frame of some size.
type CopySize = Box<dyn Fn(Size) -> Size + Send>;

pub struct Spool {
    shrinking: Option<(CopySize, Arc<dyn Compute>)>,
    file: Option<Arc<File>>,
    written: u64,
}

impl Spool {
    /// Keeps RGB copies. `size` gives that of the copy of a frame of some size.
    pub fn new(size: impl Fn(Size) -> Size + Send + 'static, compute: Arc<dyn Compute>) -> Self {
        Self { shrinking: Some((Box::new(size), compute)), ..Self::whole() }
    }

    /// Keeps the pixels as they were decoded.
    pub fn whole() -> Self {
        Self { shrinking: None, file: None, written: 0 }
    }

    fn keep(&mut self, layout: Layout, planes: &[&[u8]], size: Size) -> Result<Spooled> {
        let file = match self.file.clone().filter(|_| self.written < FILE_BYTES) {
            Some(file) => file,
            None => {
                self.written = 0;
                self.file.insert(Arc::new(tempfile::tempfile().map_err(failed)?)).clone()
            }
        };
        let offset = self.written;
        for plane in planes {
            file.write_all_at(plane, self.written).map_err(failed)?;
            self.written += plane.len() as u64;
        }
        Ok(Spooled { file, offset, layout, planes: planes.iter().map(|plane| plane.len()).collect(), size })
    }
}

impl Processor for Spool {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        let picture = &frame.picture;
        let copy = match &self.shrinking {
            Some((size, compute)) if picture.is_put_off() => {
                let (original, stored, compute) = (picture.clone(), size(picture.size()), compute.clone());
                Picture::put_off(picture.size(), move || {
                    Ok(OwnedPixels::rgb(stored, compute.rgb(&original, stored)?))
                })
            }
            None if picture.is_put_off() => picture.clone(),
            Some((size, compute)) => {
                let stored = size(picture.size());
                let bytes = compute.rgb(picture, stored)?;
                Picture::new(
                    self.keep(Layout::rgb(stored), &[&bytes], picture.size())?,
                    Orientation::default(),
                )
            }
            None => {
                picture.stored_in(picture.read(|&layout, planes| self.keep(layout, planes, picture.whole))??)
            }
        };
        out.emit(frame.kept_as(copy));
        Ok(())
    }
}

/// Stands in for a spool where nothing will read the pixels.
pub struct WithoutPixels;

impl Processor for WithoutPixels {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        out.emit(frame.kept_as(frame.picture.without_pixels()));
        Ok(())
    }
}
