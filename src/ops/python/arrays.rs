//! The memory that is shared with Python. Python lays it out, and asks for an array when the user's code
//! reads it.

use std::fs::File;
use std::sync::{Arc, Mutex};

use memmap2::{Mmap, MmapMut};
use scanpath_engine::data::{Frame, Layout, Message, Pixels, Size};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;
use serde_json::{Value, json};

use super::process::{Array, out_of_turn};
use crate::operator::setup::Imaging;

pub struct Arrays {
    file: File,
    memory: Option<MmapMut>,
    /// The same memory, for pictures that Python lends.
    view: Option<Arc<Mmap>>,
    /// The offsets of the lent arrays that have been dropped, which Python may reuse.
    returned: Arc<Mutex<Vec<usize>>>,
    size: Option<Size>,
    imaging: Imaging,
}

/// An array that Python leaves alone until it hears that this has been dropped.
pub struct Lent {
    view: Arc<Mmap>,
    offset: usize,
    /// Sound has one axis, of floats. Pictures are RGB bytes.
    shape: Vec<u32>,
    returned: Arc<Mutex<Vec<usize>>>,
}

fn bytes_of(shape: &[u32]) -> usize {
    shape.iter().fold(if shape.len() == 1 { 4 } else { 1 }, |bytes: usize, &length| {
        bytes.saturating_mul(length as usize)
    })
}

impl Lent {
    pub fn data(&self) -> &[u8] {
        &self.view[self.offset..][..self.bytes()]
    }

    pub fn picture_size(&self) -> Result<Size> {
        self.size().checked().map_err(|error| error.within("a picture"))
    }
}

impl Pixels for Lent {
    fn size(&self) -> Size {
        let sides = &self.shape[self.shape.len().saturating_sub(3)..];
        Size::new(sides.get(1).copied().unwrap_or(0), sides[0])
    }

    fn bytes(&self) -> usize {
        bytes_of(&self.shape)
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        reader(&Layout::rgb(self.size()), &[self.data()]);
        Ok(())
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        lock(&self.returned).push(self.offset);
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("cannot share memory with Python: {cause}"))
}

/// Makes the shared memory file. It has no name, so it cannot be left behind, and a container's small
/// /dev/shm does not limit it. It is sealed against shrinking, which would crash a reader of the lost part.
#[cfg(target_os = "linux")]
fn nameless_file() -> std::io::Result<File> {
    use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
    let file = memfd_create("scanpath", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::SEAL)?;
    Ok(file.into())
}

#[cfg(not(target_os = "linux"))]
use tempfile::tempfile as nameless_file;

impl Arrays {
    pub fn new(size: Option<Size>, imaging: Imaging) -> Result<Self> {
        Ok(Self {
            file: nameless_file().map_err(failed)?,
            memory: None,
            view: None,
            returned: Arc::default(),
            size,
            imaging,
        })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    fn bytes(&mut self, offset: usize, length: usize) -> Result<&mut [u8]> {
        let end = offset.saturating_add(length);
        if self.memory.as_ref().is_none_or(|memory| memory.len() < end) {
            // SAFETY: the file only grows, and Python leaves alone a part that it has asked us to fill.
            self.memory = Some(unsafe { MmapMut::map_mut(&self.file) }.map_err(failed)?);
        }
        self.memory
            .as_mut()
            .and_then(|memory| memory.get_mut(offset..end))
            .ok_or_else(|| failed("it is too short"))
    }

    /// The shape of each array of `message`, or `null` for a map that it lacks.
    pub fn shapes(&self, message: &Message) -> Value {
        match message {
            Message::Frame(frame) => {
                let size = self.size.unwrap_or(frame.picture.size());
                let map = frame.attention.as_ref().filter(|map| !map.marks.is_empty());
                let map = map.map(|map| [map.size.height, map.size.width]);
                json!({ "pixels": [size.height, size.width, 3], "map": map })
            }
            Message::Window(window) => {
                let count = window.frames.len();
                let Size { width, height } = self.size.unwrap_or(window.size);
                json!({ "pixels": [count, height, width, 3], "maps": [count, height, width] })
            }
            Message::Audio(chunk) => json!({ "sound": [chunk.samples.len()] }),
            _ => json!({}),
        }
    }

    /// The same for the pixels of each other camera's frame that `message` carries.
    pub fn view_shapes(&self, message: &Message) -> Value {
        let frame = if let Message::Frame(frame) = message { Some(&**frame) } else { None };
        let views = frame.into_iter().flat_map(|frame: &Frame| frame.attached("views"));
        views.map(|(stream, view)| (stream.unwrap_or_default(), self.shapes(view)["pixels"].take())).collect()
    }

    /// Writes an array of `message`, or of the frame that it carries from the camera `view`.
    pub fn fill(&mut self, message: &Message, array: Array, view: Option<&str>, offset: usize) -> Result<()> {
        let compute = self.imaging.0.clone();
        let values = match (message, array) {
            (Message::Frame(frame), _) if let Some(name) = view => {
                let (_, view) = frame
                    .attached("views")
                    .find(|(stream, _)| *stream == Some(name))
                    .ok_or_else(out_of_turn)?;
                return self.fill(view, array, None, offset);
            }
            (Message::Frame(frame), Array::Pixels) => {
                let size = self.size.unwrap_or(frame.picture.size());
                return compute.rgb_into(&frame.picture, size, self.bytes(offset, 3 * size.area())?);
            }
            (Message::Window(window), Array::Pixels) => {
                let size = self.size.unwrap_or(window.size);
                let pictures =
                    self.bytes(offset, window.frames.len() * 3 * size.area())?.chunks_mut(3 * size.area());
                return window
                    .frames
                    .iter()
                    .zip(pictures)
                    .try_for_each(|(frame, out)| compute.rgb_into(&frame.picture, size, out));
            }
            (Message::Frame(frame), Array::Map) if let Some(map) = &frame.attention => {
                let mut values = vec![0.0; map.size.area()];
                compute.attention(&[map], &mut values)?;
                values
            }
            (Message::Window(window), Array::Maps) => {
                self.imaging.window_maps(window, self.size.unwrap_or(window.size))?
            }
            (Message::Audio(chunk), Array::Sound) => chunk.samples.to_vec(),
            _ => return Err(out_of_turn()),
        };
        self.bytes(offset, size_of_val(&*values))?.copy_from_slice(bytemuck::cast_slice(&values));
        Ok(())
    }

    pub fn take_returned(&self) -> Vec<usize> {
        std::mem::take(&mut lock(&self.returned))
    }

    /// The array that Python has put at `offset`.
    pub fn lent(&mut self, offset: usize, shape: Vec<u32>) -> Result<Lent> {
        let end = offset.saturating_add(bytes_of(&shape));
        if self.view.as_ref().is_none_or(|view| view.len() < end) {
            // SAFETY: the file only grows, and only lent parts are read, which nobody writes to.
            self.view = Some(unsafe { Mmap::map(&self.file) }.map_err(failed)?.into());
        }
        let view =
            self.view.clone().filter(|view| end <= view.len()).ok_or_else(|| failed("it is too short"))?;
        Ok(Lent { view, offset, shape, returned: self.returned.clone() })
    }
}
