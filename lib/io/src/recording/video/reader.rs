//! Puts the pictures of a video, which may be in several files, on the recording clock.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use scanpath_engine::clock::judge::Verdict;
use scanpath_engine::clock::mapping::Mapping;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::camera::{Camera, SAME_CLOCK, TrackerClock};
use super::pictures::Pictures;
use super::slides::Slides;
use super::stored_video::StoredVideo;
use crate::formats::files::signature;
use crate::formats::stamps::JudgedStamps;
use crate::formats::{Tally, unused_keys};
use crate::media::{Decoded, Input};
use crate::recording::Trials;
use crate::recording::folder::video_parts;
use crate::recording::settings::keys::StreamKeys;

struct Part {
    input: Input,
    stamps: Option<PathBuf>,
    select: Option<String>,
    /// For a file with no stamps: the time of its first frame since the camera's first.
    start: Time,
    slides: Option<Arc<Trials>>,
}

impl Part {
    fn all(input: &Input, keys: &StreamKeys, is_main: bool) -> Result<VecDeque<Self>> {
        let part = |input, stamps, start| Self {
            input,
            stamps,
            select: keys.select.clone(),
            start,
            slides: keys.slides.clone(),
        };
        if keys.slides.is_some() {
            let given = [("timestamps", keys.timestamps.is_some()), ("offset", keys.timing.is_placed())];
            unused_keys::refuse(input, "stimuli, which have their trials' times", &given, &[])?;
            return Ok([part(input.clone(), None, Time::ZERO)].into());
        }
        let Input::File(path) = input else {
            return Ok([part(input.clone(), keys.timestamps.clone(), Time::ZERO)].into());
        };
        let files = video_parts(path, keys.timestamps.as_deref(), is_main)?;
        let is_xdf = |stamps: &PathBuf| signature(stamps).is_ok_and(|start| start.starts_with(b"XDF:"));
        let is_unused = keys.select.is_some() && !files[0].stamps.as_ref().is_some_and(is_xdf);
        unused_keys::refuse(input, "with no XDF file of frame times", &[("select", is_unused)], &[])?;
        Ok(files.into_iter().map(|file| part(Input::File(file.path), file.stamps, file.start)).collect())
    }

    fn stamps(&self) -> Result<Option<JudgedStamps>> {
        self.stamps.as_deref().map(|path| JudgedStamps::open(path, self.select.as_deref())).transpose()
    }

    fn first_stamp(&self) -> Result<Option<Time>> {
        let none =
            || Error::in_file(self.stamps.as_deref().unwrap_or(Path::new("")), "it holds no frame times");
        self.stamps()?.map(|stamps| stamps.origin()?.ok_or_else(none)).transpose()
    }

    /// How long after `origin` its last frame ends, by its stamps.
    fn stamped_length(&self, origin: Option<Time>) -> Result<Option<Time>> {
        let kept = self
            .stamps()?
            .into_iter()
            .flatten()
            .map_while(Result::ok)
            .filter(|(_, verdict)| *verdict == Verdict::Kept);
        let last_two = notices::quietly(|| {
            kept.fold(None, |last: Option<[Time; 2]>, (stamp, _)| {
                Some([last.map_or(stamp, |last| last[1]), stamp])
            })
        });
        Ok(last_two
            .zip(origin)
            .map(|([before, last], origin)| (last + last.since(before)).counted_from(origin)))
    }

    /// `origin` is the first stamp of the first part.
    fn open(&self, origin: Option<Time>, with_packets: bool) -> Result<Pictures> {
        let video = match &self.slides {
            Some(trials) => StoredVideo::Slides(Slides::new(trials)?),
            None => StoredVideo::open(&self.input, with_packets)?,
        };
        Ok(Pictures::new(&self.input, video, self.stamps()?.zip(origin)))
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
            Some(_) if keys.timing.offset.is_none() => notices::doubt(
                "clock-assumed",
                format_args!(
                    "{input}: its frame times are not on the clock of the recording's own video; give it an \
                     `offset` or `sync`, which `scanpath sync` measures"
                ),
            )?,
            _ => {}
        }
        let own =
            |origin| TrackerClock { origin, mapping: Mapping::shift(origin, Time::ZERO).then(&mapping) };
        let start = |part: &Part| {
            let start = part.first_stamp()?.unwrap_or_default().counted_from(first_stamp.unwrap_or_default());
            Ok((part.input.clone(), start.after(part.start)))
        };
        let camera = Camera {
            mapping,
            tracker: first_stamp.map(own).or(main),
            has_stamps: first_stamp.is_some(),
            slides: keys.slides.clone(),
            parts: parts.iter().filter(|part| part.slides.is_none()).map(start).collect::<Result<_>>()?,
            file_origin: pictures.video.origin(),
            stated_length: parts[0].stamped_length(first_stamp)?.or(pictures.video.stated_length()),
            stated_aspect: Some(pictures.video.pixel_aspect()),
            still_for: (parts.len() == 1 && pictures.video.is_still(&parts[0].input))
                .then(AtomicI64::default),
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
            let listed = |video: &StoredVideo, start: Time| {
                let placed = |time: Time| mapping.apply(time.after(start));
                let times = video.index(|_, time| placed(time) >= until)?;
                Some(Vec::from_iter(times.into_iter().map(|time| Some(placed(time)))))
            };
            let later = |part: &Part| {
                listed(&notices::quietly(|| StoredVideo::open(&part.input, false)).ok()?, part.start)
            };
            let first = listed(&self.pictures.video, self.parts[0].start);
            return Ok([first].into_iter().chain(self.parts.iter().skip(1).map(later)).collect());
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
        if self.frames_passed() == 0
            && span.start > self.camera.start() + Duration::from_secs(2)
            && self.camera.slides.is_none()
        {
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
            None => parts[0][count]
                .map(|time| self.camera.mapping.reverse().apply(time).counted_from(self.parts[0].start)),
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
            if let Some((time, mut decoded)) = self.pictures.next(tally)? {
                decoded.length = decoded.length.max(self.camera.still_length().unwrap_or_default());
                return Ok(Some((self.camera.mapping.apply(time.after(self.parts[0].start)), decoded)));
            } else if self.parts.len() == 1 {
                return Ok(None);
            }
            self.parts.pop_front();
            self.restart_part(self.frames_passed())?;
        }
    }
}
