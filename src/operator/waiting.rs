//! Lets frames wait for any length of time in bounded memory.
//!
//! A frame that holds its packets waits in that form, and is decoded when read. Pixels that are already
//! decoded are kept too, within a small budget, to save decoding them again. Only frames with no packets,
//! such as live ones, go to disk.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use scanpath_engine::data::{Frame, Layout, OnGpu, Orientation, OwnedPixels, Picture, Pixels, Size};
use scanpath_engine::engine::{Output, Processor};
use scanpath_engine::error::{Error, Result};
use scanpath_models::compute::Compute;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Each node's memory budget. A lower limit for the disk lowers this too.
const MEMORY_BYTES: usize = 64 << 20;
const USUAL_DISK_MEGABYTES: usize = 4000;
const DISK_VARIABLE: &str = "SCANPATH_SPOOL_MB";
/// A new temporary file is begun after this many bytes. Each has no name, and goes with the last of its
/// frames.
const FILE_BYTES: u64 = 48 << 20;

fn failed(cause: std::io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::failed(format!(
        "cannot keep frames in {}: {cause}; TMPDIR can name another folder",
        folder.display()
    ))
}

/// Takes `bytes` of `room` until the result is dropped.
fn reserve(room: &Arc<Semaphore>, bytes: usize) -> Option<OwnedSemaphorePermit> {
    room.clone().try_acquire_many_owned(bytes.try_into().ok()?).ok()
}

struct InMemory {
    picture: Picture,
    /// Set if a scaled copy would save little room. It is then made only if the picture is read, and few are.
    scaling: Option<(Size, Arc<dyn Compute>)>,
    _room: OwnedSemaphorePermit,
}

impl Pixels for InMemory {
    fn size(&self) -> Size {
        if self.scaling.is_some() { self.picture.size() } else { self.picture.whole }
    }

    fn bytes(&self) -> usize {
        self.picture.bytes()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        match &self.scaling {
            Some((size, compute)) => compute.scaled(&self.picture, *size)?.read(reader),
            None => self.picture.read(reader),
        }
    }

    fn load(&self) -> Result<Arc<dyn Pixels>> {
        match &self.scaling {
            Some((size, compute)) => compute.scaled(&self.picture, *size).map(Arc::from),
            None => Ok(Arc::new(self.picture.read(OwnedPixels::copy_of)?)),
        }
    }

    fn on_gpu(&self) -> Option<OnGpu> {
        self.picture.on_gpu().filter(|_| self.scaling.is_none())
    }
}

struct OnDisk {
    file: Arc<File>,
    offset: u64,
    layout: Layout,
    /// The length of each plane.
    planes: Vec<usize>,
    size: Size,
    _room: OwnedSemaphorePermit,
}

impl Pixels for OnDisk {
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

/// Maps a frame's size to the size of its scaled copy.
type CopySize = Box<dyn Fn(Size) -> Size + Send>;

/// The stage before a node whose frames may have to wait.
pub struct Waiting {
    scaling: Option<(CopySize, Arc<dyn Compute>)>,
    memory: Arc<Semaphore>,
    disk: Arc<Semaphore>,
    disk_megabytes: usize,
    file: Option<Arc<File>>,
    written: u64,
}

impl Waiting {
    /// Replaces each frame's picture with an RGB copy. `size` maps the frame's size to the copy's.
    pub fn scaled(size: impl Fn(Size) -> Size + Send + 'static, compute: Arc<dyn Compute>) -> Result<Self> {
        Ok(Self { scaling: Some((Box::new(size), compute)), ..Self::whole()? })
    }

    /// Leaves the pixels as they are decoded.
    pub fn whole() -> Result<Self> {
        let disk_megabytes = match std::env::var(DISK_VARIABLE) {
            Ok(text) => text.trim().parse::<u32>().map_err(|_| {
                Error::input(format!("{DISK_VARIABLE} must be a whole number of megabytes, not `{text}`"))
            })? as usize,
            Err(_) => USUAL_DISK_MEGABYTES,
        };
        Ok(Self {
            scaling: None,
            memory: Arc::new(Semaphore::new(MEMORY_BYTES.min(disk_megabytes * 1_000_000))),
            disk: Arc::new(Semaphore::new(disk_megabytes * 1_000_000)),
            disk_megabytes,
            file: None,
            written: 0,
        })
    }

    /// What the node is to read in place of `picture`.
    fn copy_of(&self, picture: &Picture) -> Result<Picture> {
        let Some((size, compute)) = &self.scaling else { return Ok(picture.clone()) };
        let size = size(picture.size());
        let compute = compute.clone();
        picture.derived(picture.size(), move |picture| compute.scaled(picture, size))
    }

    /// Returns `picture` in a form that can wait: undecoded, in memory or on disk.
    pub fn keep(&mut self, picture: &Picture) -> Result<Picture> {
        if picture.is_lazy() {
            return self.copy_of(picture);
        }
        let scaling = self.scaling.as_ref().map(|(size, compute)| (size(picture.size()), compute.clone()));
        let copy_bytes = scaling.as_ref().map(|(size, _)| 3 * size.area());
        let unloaded = picture.unloaded();
        // Room matters more to a frame that would otherwise go to disk.
        let least_saving = if unloaded.is_some() { 2 } else { 1 };
        let small_copy = copy_bytes.filter(|bytes| least_saving * bytes < picture.bytes());
        match (reserve(&self.memory, small_copy.unwrap_or(picture.bytes())), unloaded) {
            (Some(room), _) if small_copy.is_some() => {
                let copy = self.copy_of(picture)?;
                Ok(copy.stored_in(InMemory { picture: copy.clone(), scaling: None, _room: room }))
            }
            (Some(room), _) => {
                // The kept picture must hold none of the decoder's own buffers.
                let kept = InMemory { picture: picture.detach()?, scaling, _room: room };
                Ok(if kept.scaling.is_some() {
                    Picture::new(kept, Orientation::default())
                } else {
                    picture.stored_in(kept)
                })
            }
            (None, Some(lazy)) => self.copy_of(&lazy),
            (None, None) => {
                let copy = self.copy_of(picture)?;
                Ok(copy.stored_in(copy.read(|&layout, planes| self.write(layout, planes, copy.whole))??))
            }
        }
    }

    fn write(&mut self, layout: Layout, planes: &[&[u8]], size: Size) -> Result<OnDisk> {
        let lengths = Vec::from_iter(planes.iter().map(|plane| plane.len()));
        let room = reserve(&self.disk, lengths.iter().sum()).ok_or_else(|| {
            Error::failed(format!(
                "the frames that wait for it are over the limit of {} MB of temporary files; give any Python node \
                 before it a `lookback`, or raise the limit with {DISK_VARIABLE}",
                self.disk_megabytes
            ))
        })?;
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
        Ok(OnDisk { file, offset, layout, planes: lengths, size, _room: room })
    }
}

impl Processor for Waiting {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        out.emit(frame.kept_as(self.keep(&frame.picture)?));
        Ok(())
    }
}

/// Stands in for [`Waiting`] where nothing will read the pixels.
pub struct WithoutPixels;

impl Processor for WithoutPixels {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        out.emit(frame.kept_as(frame.picture.without_pixels()));
        Ok(())
    }
}
