//! Pictures that hold only their packets, and are decoded when they are read.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex};

use scanpath_engine::data::{Colour, Layout, OwnedPixels, Pixels, Size, Time};
use scanpath_engine::error::Result;
use scanpath_engine::locks::lock;
use scanpath_engine::notices::warn;

use super::cursor::Cursor;
use super::decoder::is_corrupt;
use crate::media::demux::Location;
use crate::media::input::Input;
use crate::media::pixels::{DecodedPixels, decoded_pixels};

/// Nodes that read at different places in a video each keep a decoder there, up to this many.
const MOST_CURSORS: usize = 4;
/// With several readers, the latest pictures are cached up to this many bytes, since readers often want the
/// same ones.
const SHARED_BYTES: usize = 32 << 20;

/// The decoders of one video.
#[derive(Clone)]
pub struct OnDemand(Arc<Mutex<Decoders>>);

struct Decoders {
    input: Input,
    /// The most recently used cursor is last.
    cursors: Vec<Cursor>,
    /// The latest decoded pictures, newest first, each with its packet's serial number.
    latest: VecDeque<(u64, DecodedPixels)>,
    /// The groups whose damage has been reported.
    reported: BTreeSet<u64>,
}

impl Decoders {
    /// Prefers a cursor that can decode forward to `wanted`. Failing that, the nearest one behind `wanted`
    /// probably belongs to the same reader.
    fn take_cursor(&mut self, wanted: &Location) -> Result<Cursor> {
        let useful =
            self.cursors.iter().enumerate().filter(|(_, it)| it.can_go_on_to(wanted) || it.is_behind(wanted));
        match useful.max_by_key(|(_, cursor)| (cursor.can_go_on_to(wanted), cursor.next)) {
            Some((index, _)) => Ok(self.cursors.remove(index)),
            None if self.cursors.len() == MOST_CURSORS => Ok(self.cursors.remove(0)),
            None => Cursor::new(&self.input, &wanted.start),
        }
    }

    /// The picture if there is one, and whether the decoder met damage on the way.
    fn decode(&mut self, wanted: &Location) -> Result<(Option<DecodedPixels>, bool)> {
        let serial = wanted.packet.serial;
        if let Some((_, pixels)) = self.latest.iter().find(|(known, _)| *known == serial) {
            return Ok((Some(pixels.clone()), false));
        }
        let mut cursor = self.take_cursor(wanted)?;
        let picture = cursor.read(wanted);
        if picture.is_none() && cursor.decoder.gives_way_to_software() {
            self.cursors.clear();
            return self.decode(wanted);
        }
        let is_damaged = cursor.decoder.take_damage() > 0 || picture.as_ref().is_some_and(is_corrupt);
        if picture.is_some() {
            self.cursors.push(cursor);
        }
        let pixels = picture.map(|picture| decoded_pixels(&picture, &self.input)).transpose()?;
        if let Some(pixels) = &pixels {
            let room = if self.cursors.len() > 1 { SHARED_BYTES / pixels.bytes().max(1) } else { 0 };
            self.latest.push_front((serial, pixels.clone()));
            self.latest.truncate(room.clamp(1, 64));
        }
        Ok((pixels, is_damaged))
    }
}

impl OnDemand {
    pub fn new(input: &Input) -> Self {
        let decoders = Decoders {
            input: input.clone(),
            cursors: Vec::new(),
            latest: VecDeque::new(),
            reported: BTreeSet::new(),
        };
        Self(Arc::new(Mutex::new(decoders)))
    }

    /// The size of the picture at `location`, if that decodes without a fault.
    pub fn try_decoding(&self, location: &Location) -> Result<Option<Size>> {
        let (pixels, is_damaged) = lock(&self.0).decode(location)?;
        Ok(pixels.filter(|_| !is_damaged).map(|pixels| pixels.size()))
    }

    /// Pixels that are decoded when they are read. `time` is for warnings, and `colour` overrides the
    /// stream's own colorimetry.
    pub fn pixels(&self, location: Location, size: Size, time: Time, colour: Option<Colour>) -> Compressed {
        Compressed { decoders: self.clone(), location, size, time, colour }
    }
}

pub struct Compressed {
    decoders: OnDemand,
    location: Location,
    size: Size,
    time: Time,
    colour: Option<Colour>,
}

impl Pixels for Compressed {
    fn size(&self) -> Size {
        self.size
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.location.packet.buffer.size()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        self.load()?.read(reader)
    }

    fn is_lazy(&self) -> bool {
        true
    }

    fn load(&self) -> Result<Arc<dyn Pixels>> {
        let mut decoders = lock(&self.decoders.0);
        let (pixels, is_damaged) = decoders.decode(&self.location)?;
        let Decoders { input, reported, .. } = &mut *decoders;
        let time = self.time;
        let Some(pixels) = pixels.filter(|pixels| pixels.size() == self.size) else {
            warn(
                "damaged",
                format_args!("{input}: the frame at {time} could not be decoded, so it is black"),
            );
            return Ok(Arc::new(OwnedPixels::rgb(self.size, vec![0; 3 * self.size.area()])));
        };
        if is_damaged && reported.insert(self.location.group.first.serial) {
            warn("damaged", format_args!("{input}: the picture at {time} is only partly right"));
        }
        Ok(Arc::new(DecodedPixels { colour: self.colour, ..pixels }))
    }
}
