//! Maps, windows, sound or a signal as a NumPy array.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytemuck::cast_slice;
use scanpath_engine::data::{Attention, Audio, Kind, Message, Time};
use scanpath_engine::engine::{Output, Processor};
use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::write::Npy;
use scanpath_models::captions::clip::window_maps;
use scanpath_models::compute::Compute;

/// Maps are drawn this many at a time, which on a GPU is one launch...
const BATCH: usize = 12;
/// ...unless that would be more values than this.
const BATCH_VALUES: usize = 1 << 20;
/// A shorter step between chunks of sound is the rounding of their times.
const SHORTEST_GAP: Duration = Duration::from_millis(10);

/// Draws attention maps in batches.
pub struct MapBatch {
    compute: Arc<dyn Compute>,
    waiting: Vec<Attention>,
    values: Vec<f32>,
}

impl MapBatch {
    pub fn new(compute: Arc<dyn Compute>) -> Self {
        Self { compute, waiting: Vec::new(), values: Vec::new() }
    }

    /// Adds a map, and says whether the batch should now be drawn.
    pub fn push(&mut self, map: Attention) -> bool {
        let area = map.size.area();
        self.waiting.push(map);
        self.waiting.len() >= BATCH || self.waiting.len() * area >= BATCH_VALUES
    }

    /// Draws the waiting maps, if there are any. It gives their count, height and width, and their values.
    pub fn draw(&mut self) -> Result<Option<([usize; 3], &[f32])>> {
        let maps = std::mem::take(&mut self.waiting);
        let Some(size) = maps.first().map(|map| map.size) else { return Ok(None) };
        self.values.resize(maps.len() * size.area(), 0.0);
        self.compute.attention(&maps.iter().collect::<Vec<_>>(), &mut self.values)?;
        Ok(Some(([maps.len(), size.height as usize, size.width as usize], &self.values)))
    }
}

pub struct Array {
    path: PathBuf,
    npy: Npy,
    compute: Arc<dyn Compute>,
    maps: MapBatch,
    /// Whether windows' maps are written instead of their frames.
    of_maps: bool,
    /// A signal's rows that are not written yet, each its time and its channels, and the length of one.
    rows: Vec<f64>,
    width: usize,
    /// From the first sample of sound to the end of the last.
    heard: Option<Range<Time>>,
}

impl Array {
    pub fn new(
        file: File,
        path: PathBuf,
        kind: Kind,
        of_maps: bool,
        compute: Arc<dyn Compute>,
    ) -> Result<Self> {
        let (dtype, axes) = match kind {
            Kind::Windows if of_maps => ("<f4", 4),
            Kind::Windows => ("|u1", 5),
            Kind::Audio => ("<f4", 1),
            Kind::Signal => ("<f8", 2),
            _ => ("<f4", 3),
        };
        let npy = Npy::new(file, dtype, axes).map_err(|cause| Error::writing(&path, cause))?;
        Ok(Self {
            path,
            npy,
            maps: MapBatch::new(compute.clone()),
            of_maps,
            compute,
            rows: Vec::new(),
            width: 0,
            heard: None,
        })
    }

    /// A gap becomes silence, so that a sample's index tells its time.
    fn write_sound(&mut self, chunk: &Audio) -> std::io::Result<()> {
        let heard = self.heard.get_or_insert(chunk.time..chunk.time);
        if chunk.time > heard.end + SHORTEST_GAP {
            let index = chunk.time.since(heard.start).as_secs_f64() * f64::from(chunk.rate);
            self.npy.pad_to(index.round() as usize, size_of::<f32>())?;
        }
        heard.end = chunk.end();
        self.npy.append(&[chunk.samples.len()], cast_slice(&chunk.samples))
    }

    fn write_maps(&mut self) -> Result<()> {
        let Some((shape, values)) = self.maps.draw()? else { return Ok(()) };
        self.npy.append(&shape, cast_slice(values)).map_err(|cause| Error::writing(&self.path, cause))
    }
}

impl Processor for Array {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        let written = match message {
            Message::Frame(frame) => {
                let is_full = self.maps.push(frame.attention.clone().expect("the graph check asks for maps"));
                return if is_full { self.write_maps() } else { Ok(()) };
            }
            Message::Window(window) if self.of_maps => {
                let shape = [1, window.frames.len(), window.size.height as usize, window.size.width as usize];
                self.npy.append(&shape, cast_slice(&window_maps(&window, window.size, &*self.compute)?))
            }
            Message::Window(window) => {
                let pictures =
                    window.frames.iter().map(|frame| self.compute.rgb(&frame.picture, window.size));
                let shape =
                    [1, window.frames.len(), window.size.height as usize, window.size.width as usize, 3];
                self.npy.append(&shape, &pictures.collect::<Result<Vec<_>>>()?.concat())
            }
            Message::Audio(chunk) => self.write_sound(&chunk),
            Message::Signal(sample) => {
                if self.width != 1 + sample.values.len() || self.rows.len() >= BATCH_VALUES / 16 {
                    self.flush()?;
                }
                self.width = 1 + sample.values.len();
                self.rows.push(sample.time.seconds());
                self.rows.extend(&*sample.values);
                Ok(())
            }
            _ => unreachable!("the graph check lets nothing else in"),
        };
        written.map_err(|cause| Error::writing(&self.path, cause))
    }

    fn flush(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.rows);
        if rows.is_empty() {
            return Ok(());
        }
        let shape = [rows.len() / self.width, self.width];
        self.npy.append(&shape, cast_slice(&rows)).map_err(|cause| Error::writing(&self.path, cause))
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
        self.write_maps()
    }
}
