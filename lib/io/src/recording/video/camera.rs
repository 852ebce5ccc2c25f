//! What a run's nodes know of a source of frames.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use scanpath_engine::clock::mapping::Mapping;
use scanpath_engine::data::{Picture, Point, Rect, Size, Time, covered};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;
use tokio::sync::watch;

use super::stored_video::StoredVideo;
use crate::formats::log::Channel;
use crate::media::Input;
use crate::recording::Trials;
use crate::recording::settings::hiding::Hiding;

/// Two times that are further apart than this are not on one clock.
pub const SAME_CLOCK: Duration = Duration::from_secs(24 * 3600);

/// The clock of a tracker that has stamped a camera's frames.
#[derive(Clone, Copy)]
pub struct TrackerClock {
    /// The first stamp.
    pub origin: Time,
    /// From that clock to the recording's.
    pub mapping: Mapping,
}

/// What other nodes need to know of a source of frames.
#[derive(Default)]
pub struct Camera {
    /// `None` until a live camera has shown a frame.
    pub(crate) size: watch::Sender<Option<Size>>,
    /// From the time since its first frame to the recording clock.
    pub mapping: Mapping,
    /// The clock of this camera's own timestamps, or else that of the recording's own video.
    pub tracker: Option<TrackerClock>,
    pub has_stamps: bool,
    /// Each file, with the time of its first frame since the camera's first.
    pub parts: Vec<(Input, Time)>,
    /// The trials whose stimuli it shows. It then has no `parts`, and no frames between trials.
    pub slides: Option<Arc<Trials>>,
    /// The first frame's time in the first file.
    pub file_origin: Time,
    /// What its first file says of its length, and of how many times as wide as high a pixel is shown.
    pub(crate) stated_length: Option<Time>,
    pub(crate) stated_aspect: Option<f64>,
    /// For a single picture: how long its gaze goes on, in nanoseconds from the picture's start.
    pub(crate) still_for: Option<AtomicI64>,
    /// The screen that its gaze is on, and its own corner and size there.
    pub on_screen: OnceLock<(Size, (Point, Size))>,
    /// Whether the run uses its frames, as opposed to only its clock and its size.
    pub(crate) is_read: AtomicBool,
    /// Its input, if that is live.
    pub live: Option<Input>,
    pub hiding: Hiding,
    /// What its DICOM file says is the ultrasound picture.
    pub stated_region: Option<Rect>,
    /// Its channel, if it is replayed from a run log.
    pub logged: Option<Channel>,
    /// For the cropped frames of a run log that does not give the whole frame's size: what they show.
    pub logged_crop: Option<Rect>,
    /// Nodes set these two as they open, before any frame is read.
    pub(crate) is_decoded_ahead: AtomicBool,
    pub(crate) is_head_worn: AtomicBool,
}

impl Camera {
    /// Has its source decode every frame, since a node will read them all.
    pub fn decode_ahead(&self) {
        self.is_decoded_ahead.store(true, Relaxed);
    }

    pub fn is_decoded_ahead(&self) -> bool {
        self.is_decoded_ahead.load(Relaxed)
    }

    /// Notes that a file of its gaze is from a tracker on the head.
    pub fn set_head_worn(&self) {
        self.is_head_worn.store(true, Relaxed);
    }

    pub fn is_head_worn(&self) -> bool {
        self.is_head_worn.load(Relaxed)
    }

    /// Only the first size counts.
    pub fn show_size(&self, size: Size) {
        if self.known_size().is_none() {
            self.size.send_replace(Some(size));
        }
    }

    pub fn known_size(&self) -> Option<Size> {
        *self.size.borrow()
    }

    /// A copy of one of its pictures with its regions black, unless that shows none of them.
    pub fn redacted(&self, picture: &Picture) -> Result<Option<Picture>> {
        if self.hiding.regions.is_empty() {
            return Ok(None);
        }
        let parts = self.hiding.regions_in(picture, self.first_size(picture))?;
        if parts.is_empty() { Ok(None) } else { covered(picture, &parts).map(Some) }
    }

    /// What one of its pictures shows of `crop`, which is in the pixels of its first frame.
    pub fn part_of(&self, picture: &Picture, crop: Rect) -> Result<Rect> {
        let first = self.first_size(picture);
        let shown = picture.place.shown(crop.scaled(first, picture.place.frame), picture.size());
        let Rect { x, y, size } = crop;
        match shown {
            _ if !crop.fits_in(first) => Err(Error::input(format!(
                "the region of {size} at [{x}, {y}] does not fit in the frame of {first}"
            ))),
            Some(part) => Ok(part),
            None => Err(Error::input(format!(
                "the recording's crop of {size} at [{x}, {y}] lies outside what an earlier crop has left"
            ))),
        }
    }

    /// The size of the camera's first frame. If none is known yet, `picture` counts as the first.
    pub fn first_size(&self, picture: &Picture) -> Size {
        self.show_size(picture.place.frame);
        self.known_size().unwrap_or(picture.place.frame)
    }

    /// Waits for its first frame, if need be.
    pub async fn size(&self) -> Size {
        let mut size = self.size.subscribe();
        size.wait_for(Option::is_some).await.ok().and_then(|size| *size).expect("it holds the sender")
    }

    /// How many times as wide as high a pixel is shown.
    pub fn pixel_aspect(&self) -> f64 {
        self.stated_aspect.unwrap_or(1.0)
    }

    pub fn is_read(&self) -> bool {
        self.is_read.load(Relaxed)
    }

    /// Has a single picture shown until `end` at least.
    pub(crate) fn show_still_until(&self, end: Time) {
        if let Some(length) = &self.still_for {
            length.fetch_max(end.counted_from(self.start()).nanos(), Relaxed);
        }
    }

    /// How long it shows its picture, if it is a single one that has gaze.
    pub fn still_length(&self) -> Option<Duration> {
        let nanos = self.still_for.as_ref()?.load(Relaxed);
        (nanos > 0).then(|| Time::from_nanos(nanos).since(Time::ZERO))
    }

    /// About when it shows frames, if its files tell.
    pub fn span(&self) -> Option<Range<Time>> {
        let is_plain = self.parts.len() == 1 && self.still_for.is_none();
        let end =
            if is_plain { self.stated_length.map(|length| self.mapping.apply(length)) } else { self.end() };
        Some(self.start()..end?)
    }

    /// When its last frame ends, if its files tell. It may open the last of them.
    pub fn end(&self) -> Option<Time> {
        if self.slides.is_some() {
            return self.stated_length;
        } else if self.still_for.is_some() {
            return Some(self.start() + self.still_length()?);
        }
        let (input, start) = self.parts.last()?;
        let length = notices::quietly(|| StoredVideo::open(input, false).ok()?.length())?;
        Some(self.mapping.apply(length.after(*start)))
    }

    /// When its first frame is shown.
    pub fn start(&self) -> Time {
        self.mapping.apply(Time::ZERO)
    }
}
