//! The memory that is shared with Python. Python lays it out, and asks for an array when the user's code reads it.

use std::fs::File;
use std::sync::{Arc, Mutex};

use memmap2::{Mmap, MmapMut};
use serde_json::{Value, json};

use crate::compute::Compute;
use crate::data::{Layout, Message, Pixels, Size};
use crate::error::{Error, Result};
use crate::models::clip::window_maps;
use crate::sync::lock;

#[derive(Clone, Copy, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Array {
    Pixels,
    Map,
    Maps,
    Sound,
}

pub struct Arrays {
    file: File,
    memory: Option<MmapMut>,
    /// The same memory, for pictures that Python lends.
    view: Option<Arc<Mmap>>,
    /// The offsets of those that nothing looks at any more.
    returned: Arc<Mutex<Vec<usize>>>,
    size: Option<Size>,
    compute: Arc<dyn Compute>,
}

/// An RGB picture that Python leaves alone until it hears that this has been dropped.
pub struct Lent {
    view: Arc<Mmap>,
    offset: usize,
    size: Size,
    returned: Arc<Mutex<Vec<usize>>>,
}

impl Pixels for Lent {
    fn size(&self) -> Size {
        self.size
    }

    fn bytes(&self) -> usize {
        3 * self.size.area()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        reader(&Layout::rgb(self.size), &[&self.view[self.offset..][..self.bytes()]]);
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

/// It has no name, so it cannot be left behind, and a container's small /dev/shm does not limit it.
fn nameless_file() -> std::io::Result<File> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::memfd_create("scanpath", rustix::fs::MemfdFlags::CLOEXEC)?.into());
    #[cfg(not(target_os = "linux"))]
    tempfile::tempfile()
}

impl Arrays {
    pub fn new(size: Option<Size>, compute: Arc<dyn Compute>) -> Result<Self> {
        Ok(Self {
            file: nameless_file().map_err(failed)?,
            memory: None,
            view: None,
            returned: Arc::default(),
            size,
            compute,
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
                json!({ "pixels": [size.height, size.width, 3], "map": map.map(|map| [map.size.height, map.size.width]) })
            }
            Message::Window(window) => {
                let (count, Size { width, height }) = (window.frames.len(), self.size.unwrap_or(window.size));
                json!({ "pixels": [count, height, width, 3], "maps": [count, height, width] })
            }
            Message::Audio(chunk) => json!({ "sound": [chunk.samples.len()] }),
            _ => json!({}),
        }
    }

    pub fn fill(&mut self, message: &Message, array: Array, offset: usize) -> Result<()> {
        let compute = self.compute.clone();
        let values = match (message, array) {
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
                window_maps(window, self.size.unwrap_or(window.size), &*compute)?
            }
            (Message::Audio(chunk), Array::Sound) => chunk.samples.to_vec(),
            _ => return Err(super::out_of_turn()),
        };
        self.bytes(offset, size_of_val(&*values))?.copy_from_slice(bytemuck::cast_slice(&values));
        Ok(())
    }

    pub fn take_returned(&self) -> Vec<usize> {
        std::mem::take(&mut lock(&self.returned))
    }

    /// The RGB picture that Python has put at `offset`.
    pub fn picture(&mut self, offset: usize, width: usize, height: usize) -> Result<Lent> {
        if ![width, height].iter().all(|side| (1..=Size::MAX_SIDE as usize).contains(side)) {
            return Err(Error::failed(format!(
                "a picture must have from 1 to {} pixels a side",
                Size::MAX_SIDE
            )));
        }
        let end = offset.saturating_add(3 * width * height);
        if self.view.as_ref().is_none_or(|view| view.len() < end) {
            // SAFETY: the file only grows, and only lent parts are read, which nobody writes to.
            self.view = Some(unsafe { Mmap::map(&self.file) }.map_err(failed)?.into());
        }
        let view =
            self.view.clone().filter(|view| end <= view.len()).ok_or_else(|| failed("it is too short"))?;
        Ok(Lent {
            view,
            offset,
            size: Size::new(width as u32, height as u32),
            returned: self.returned.clone(),
        })
    }
}
