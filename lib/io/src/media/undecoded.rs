//! Pictures that were not expected to be wanted. If one is after all, as when a run is stopped at it or a
//! subscriber begins to watch, a second decoder makes it then.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gstreamer as gst;
use scanpath_engine::data::{Layout, Pixels, Size, Time};
use scanpath_engine::error::Result;
use scanpath_engine::locks::lock;

use super::input::Input;
use super::pixels::decoded_pixels;
use super::video::VideoReader;

/// To decode on for this long is quicker than to seek.
const NEAR: Duration = Duration::from_secs(2);

/// It is kept from one picture to the next, so that a row of them is not decoded from its key frame for each.
pub struct SpareDecoder {
    input: Input,
    /// With the last picture that it made, and that one's time.
    open: Mutex<Option<(VideoReader, gst::Sample, Time)>>,
    /// That time again, to be read without waiting for the decoder.
    last_used: Mutex<Option<Time>>,
}

impl SpareDecoder {
    pub fn new(input: &Input) -> Arc<Self> {
        Arc::new(Self { input: input.clone(), open: Mutex::default(), last_used: Mutex::default() })
    }

    pub fn last_used(&self) -> Option<Time> {
        *lock(&self.last_used)
    }

    fn sample(&self, time: Time, group: Time) -> Result<gst::Sample> {
        *lock(&self.last_used) = Some(time);
        let mut open = lock(&self.open);
        let mut video = match open.take_if(|(.., last)| *last != time) {
            None if let Some((_, sample, _)) = &*open => return Ok(sample.clone()),
            Some((video, _, last)) if (group.min(time - NEAR)..time).contains(&last) => video,
            _ => self.open_at(time)?,
        };
        let missing = || self.input.fault(format!("the frame at {time} cannot be decoded"));
        let (_, sample) = video.sample_from(time).ok_or_else(missing)?;
        *open = Some((video, sample.clone(), time));
        Ok(sample)
    }

    fn open_at(&self, time: Time) -> Result<VideoReader> {
        let mut video = VideoReader::open(&self.input, false)?;
        if video.seek(time) { Ok(video) } else { VideoReader::open(&self.input, false) }
    }
}

pub struct Undecoded {
    pub decoder: Arc<SpareDecoder>,
    pub time: Time,
    /// The time of the first frame of its group of pictures.
    pub group: Time,
    pub size: Size,
}

impl Pixels for Undecoded {
    fn size(&self) -> Size {
        self.size
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        decoded_pixels(&self.decoder.sample(self.time, self.group)?, &self.decoder.input)?.read(reader)
    }

    fn is_put_off(&self) -> bool {
        true
    }
}
