//! Puts the pictures of a video, which may be in several files, on the recording clock.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use scanpath_engine::clock::judge::Verdict;
use scanpath_engine::clock::mapping::Mapping;
use scanpath_engine::data::{Picture, Rect, Size, Time, covered};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;
use tokio::sync::watch;

use super::pictures::Pictures;
use super::stored_video::StoredVideo;
use crate::formats::Tally;
use crate::formats::log::Channel;
use crate::formats::stamps::JudgedStamps;
use crate::media::{Decoded, Input};
use crate::recording::folder::video_parts;
use crate::recording::settings::hiding::Hiding;
use crate::recording::settings::keys::StreamKeys;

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
    /// The first frame's time in the first file.
    pub file_origin: Time,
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

    /// When its last frame ends, if its files tell. It opens the last of them.
    pub fn end(&self) -> Option<Time> {
        let (input, start) = self.parts.last()?;
        let length = notices::quietly(|| StoredVideo::open(input, false).ok()?.length())?;
        Some(self.mapping.apply(length.after(*start)))
    }

    /// When its first frame is shown.
    pub fn start(&self) -> Time {
        self.mapping.apply(Time::ZERO)
    }
}

struct Part {
    input: Input,
    stamps: Option<PathBuf>,
    select: Option<String>,
}

impl Part {
    fn all(input: &Input, keys: &StreamKeys, is_main: bool) -> Result<VecDeque<Self>> {
        let part = |input, stamps| Self { input, stamps, select: keys.select.clone() };
        let Input::File(path) = input else {
            return Ok([part(input.clone(), keys.timestamps.clone())].into());
        };
        let files = video_parts(path, keys.timestamps.as_deref(), is_main)?;
        Ok(files.into_iter().map(|file| part(Input::File(file.path), file.stamps)).collect())
    }

    fn stamps(&self) -> Result<Option<JudgedStamps>> {
        self.stamps.as_deref().map(|path| JudgedStamps::open(path, self.select.as_deref())).transpose()
    }

    fn first_stamp(&self) -> Result<Option<Time>> {
        let none =
            || Error::in_file(self.stamps.as_deref().unwrap_or(Path::new("")), "it holds no frame times");
        self.stamps()?.map(|stamps| stamps.origin()?.ok_or_else(none)).transpose()
    }

    /// `origin` is the first stamp of the first part.
    fn open(&self, origin: Option<Time>, with_packets: bool) -> Result<Pictures> {
        Pictures::open(&self.input, self.stamps()?.zip(origin), with_packets)
    }
}

/// The clock of the stamps of the recording's own video, found without decoding it.
pub fn main_clock(input: &Input, keys: &StreamKeys) -> Result<Option<TrackerClock>> {
    let origin = Part::all(input, keys, true)?[0].first_stamp()?;
    Ok(origin.map(|origin| TrackerClock {
        origin,
        mapping: Mapping::shift(origin, Time::ZERO).then(&keys.timing.mapping(Time::ZERO)),
    }))
}

/// How a span of the recording falls on one camera's frames.
pub struct Narrowed {
    /// When the frame began that is shown at the part's start.
    pub shown_at_start: Time,
    /// Where the last frame in the part ends.
    pub end: Time,
    /// The time of the last frame, if the part begins after it.
    pub missed: Option<Time>,
}

#[derive(Clone, Copy)]
pub enum CameraRole {
    /// The recording's own video.
    Main,
    /// Another camera, with the tracker clock of the recording's own video if that has one.
    Beside(Option<TrackerClock>),
}

pub struct CameraReader {
    pub camera: Arc<Camera>,
    /// The part being read, and those after it.
    parts: VecDeque<Part>,
    pictures: Pictures,
    /// Whether only the frames' times are wanted, which packets can often tell.
    only_lists: bool,
    first_stamp: Option<Time>,
    with_packets: bool,
}

impl CameraReader {
    pub fn open(input: &Input, keys: &StreamKeys, role: CameraRole, with_packets: bool) -> Result<Self> {
        let parts = Part::all(input, keys, matches!(role, CameraRole::Main))?;
        let main = if let CameraRole::Beside(clock) = role { clock } else { None };
        let first_stamp = parts[0].first_stamp()?;
        let pictures = parts[0].open(first_stamp, with_packets)?;
        let mut mapping = keys.timing.mapping(Time::ZERO);
        match first_stamp.zip(main).filter(|_| !keys.timing.has_sync()) {
            Some((stamp, main)) if stamp.distance(main.origin) <= SAME_CLOCK => {
                mapping = mapping.then(&Mapping::shift(Time::ZERO, stamp)).then(&main.mapping);
            }
            Some(_) if keys.timing.offset.is_none() => notices::warn(
                "clock-assumed",
                format_args!(
                    "{input}: its frame times are not on the clock of the recording's own video, so its \
                     first frame is put at 0; `offset` or `sync` says otherwise"
                ),
            ),
            _ => {}
        }
        let own =
            |origin| TrackerClock { origin, mapping: Mapping::shift(origin, Time::ZERO).then(&mapping) };
        let start = |part: &Part| {
            let start = part.first_stamp()?.unwrap_or_default().counted_from(first_stamp.unwrap_or_default());
            Ok((part.input.clone(), start))
        };
        let camera = Camera {
            mapping,
            tracker: first_stamp.map(own).or(main),
            has_stamps: first_stamp.is_some(),
            parts: parts.iter().map(start).collect::<Result<_>>()?,
            file_origin: pictures.video.origin(),
            hiding: keys.hiding.clone(),
            stated_region: pictures.video.region(),
            ..Camera::default()
        };
        camera.show_size(pictures.video.size());
        Ok(Self { camera: camera.into(), parts, pictures, only_lists: false, first_stamp, with_packets })
    }

    /// How many frames of the camera's files come before the next, whether or not they were given out.
    pub fn frames_passed(&self) -> u64 {
        self.pictures.number
    }

    fn restart_part(&mut self, first_number: u64) -> Result<()> {
        self.pictures = self.parts[0].open(self.first_stamp, self.with_packets)?;
        self.pictures.number = first_number;
        if self.only_lists {
            self.pictures.video.list_only();
        }
        Ok(())
    }

    /// The times of each part's frames, found without decoding, with `None` for one that is dropped. They go
    /// at least as far as `until`.
    fn listed_times(&self, until: Time) -> Result<Option<Vec<Vec<Option<Time>>>>> {
        let mapping = self.camera.mapping;
        let Some(origin) = self.first_stamp else {
            let times = self.pictures.video.index(|_, time| mapping.apply(time) >= until);
            return Ok(
                times.map(|times| vec![times.into_iter().map(|time| Some(mapping.apply(time))).collect()])
            );
        };
        let placed = |(stamp, verdict): (Time, Verdict)| {
            (verdict == Verdict::Kept).then(|| mapping.apply(stamp.counted_from(origin)))
        };
        let of = |part: &Part| part.stamps()?.into_iter().flatten().map(|stamp| stamp.map(placed)).collect();
        self.parts.iter().map(of).collect::<Result<_>>().map(Some)
    }

    /// The times of the frames that a run would get, found without decoding if the packets are sound.
    pub fn frame_times(mut self, tally: &mut Tally) -> Result<Vec<Time>> {
        self.only_lists = true;
        self.pictures.video.list_only();
        let next = || self.next_frame(tally).map(|frame| frame.map(|(time, _)| time)).transpose();
        std::iter::from_fn(next).collect()
    }

    /// Skips what it can of the frames before `span`.
    pub fn narrow(&mut self, span: &Range<Time>) -> Result<Narrowed> {
        let mut narrowed = Narrowed { shown_at_start: span.start, end: span.end, missed: None };
        let furthest = if span.end == Time::MAX { span.start } else { span.end };
        if furthest <= self.camera.start() {
            return Ok(narrowed);
        }
        let in_order = |parts: &Vec<Vec<Option<Time>>>| parts.iter().flatten().flatten().is_sorted();
        if let Some(parts) = self.listed_times(furthest)?.filter(in_order) {
            let times = || parts.iter().flatten().flatten().copied();
            let last = times().next_back().unwrap_or_default();
            narrowed = Narrowed {
                shown_at_start: times().rfind(|&time| time <= span.start).unwrap_or(span.start),
                end: times().find(|&time| time >= span.end).unwrap_or(span.end),
                missed: (last < span.start).then_some(last),
            };
            self.skip_before(span.start.min(last), &parts)?;
        }
        if self.frames_passed() == 0 && span.start > self.camera.start() + Duration::from_secs(2) {
            let input = &self.parts[0].input;
            notices::note(
                "no-seek",
                format_args!("{input} cannot be sought in exactly, so it is decoded from its start"),
            );
        }
        Ok(narrowed)
    }

    fn skip_before(&mut self, from: Time, parts: &[Vec<Option<Time>>]) -> Result<()> {
        let part = parts.iter().position(|times| times.iter().max() >= Some(&Some(from))).unwrap_or(0);
        let first_number = parts[..part].iter().map(Vec::len).sum::<usize>() as u64;
        if part > 0 {
            self.parts.drain(..part);
            self.restart_part(first_number)?;
        }
        // One frame early, since the last frame of all lasts as long as the one before it.
        let early = parts[part].iter().rposition(|time| time.is_some_and(|time| time < from));
        let Some(count @ 1..) = early else { return Ok(()) };
        let video = &mut self.pictures.video;
        let in_file = match self.first_stamp {
            Some(_) => video.index(|seen, _| seen > count).and_then(|times| times.get(count).copied()),
            None => parts[0][count].map(|time| self.camera.mapping.reverse().apply(time)),
        };
        if !in_file.is_some_and(|time| video.seek(time)) {
            return self.restart_part(first_number);
        }
        self.pictures.pass(count);
        Ok(())
    }

    /// The next picture with its time on the recording clock, or `None` at the end.
    pub fn next_frame(&mut self, tally: &mut Tally) -> Result<Option<(Time, Decoded)>> {
        loop {
            if let Some((time, decoded)) = self.pictures.next(tally)? {
                return Ok(Some((self.camera.mapping.apply(time), decoded)));
            } else if self.parts.len() == 1 {
                return Ok(None);
            }
            self.parts.pop_front();
            self.restart_part(self.frames_passed())?;
        }
    }
}
