//! Reads the pictures of one video, with their times.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gstreamer as gst;

use super::connection::Arrival;
use super::decoding::Wanted;
use super::input::Input;
use super::pixels::{decoded_pixels, orientation_at};
use super::skipping::{Demand, Next, Planned, Planner};
use super::tap::PacketTap;
use super::times::{USUAL_LENGTH, counted, is_before_stop, time_of};
use super::track::{Pulled, Track};
use crate::data::{Coded, Layout, Orientation, Picture, Pixels, Size, Time};
use crate::error::Result;
use crate::sync::lock;

/// No codec shows a picture more than this many packets after a later one.
const REORDERING: usize = 32;
/// How far rounding can move a time.
const SLACK: Duration = Duration::from_nanos(4);

pub struct Decoded {
    /// As the container gives it.
    pub length: Duration,
    pub picture: Picture,
    pts: Option<u64>,
    ordinal: Option<u64>,
    packets: Option<PacketTap>,
}

impl Decoded {
    fn new(
        sample: &gst::Sample,
        input: &Input,
        orientation: Orientation,
        packets: Option<PacketTap>,
    ) -> Result<Self> {
        let pixels = decoded_pixels(sample, input)?;
        let (length, pts) = (
            pixels.buffer.duration().map_or(USUAL_LENGTH, Into::into),
            pixels.buffer.pts().map(gst::ClockTime::nseconds),
        );
        Ok(Self { length, picture: Picture::new(pixels, orientation), pts, ordinal: None, packets })
    }

    /// A picture that came from no decoder.
    pub fn of(picture: Picture) -> Self {
        Self { length: USUAL_LENGTH, picture, pts: None, ordinal: None, packets: None }
    }

    /// Its packets, with those of any pictures since the last that claimed its own.
    pub fn claim_packets(&self) -> Option<Coded> {
        self.packets.as_ref()?.claim(self.pts, self.ordinal)
    }
}

impl Arrival {
    pub fn picture(&self, input: &Input) -> Result<Decoded> {
        Decoded::new(&self.sample, input, self.orientation, self.packets.clone())
    }
}

pub struct VideoReader {
    track: Track,
    orientation: Orientation,
    /// Of the first picture, as displayed.
    pub size: Size,
    /// The first picture's time in the input.
    pub origin: Time,
    /// Where the last picture ends in the input.
    end: Time,
    /// How many pictures the decoder has given.
    count: u64,
    /// Only while pictures that nobody wants are left undecoded.
    planner: Option<Arc<Mutex<Planner>>>,
    /// The time of the last picture that the planner told of.
    planned: Option<Time>,
}

/// A picture that was not expected to be wanted. If it is after all, as when a run is stopped at it, it is
/// decoded then.
struct Undecoded {
    input: Input,
    time: Time,
    size: Size,
}

impl Pixels for Undecoded {
    fn size(&self) -> Size {
        self.size
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        let mut video = VideoReader::open(&self.input, false)?;
        if !video.seek(self.time) {
            video = VideoReader::open(&self.input, false)?;
        }
        let sample = video.sample_from(self.time).map(|(_, sample)| sample);
        let sample = sample
            .ok_or_else(|| self.input.fault(format!("the frame at {} cannot be decoded", self.time)))?;
        decoded_pixels(&sample, &self.input)?.read(reader)
    }
}

impl VideoReader {
    pub fn open(input: &Input, with_packets: bool) -> Result<Self> {
        let (track, first) = Track::open(input, Wanted::Pictures { with_packets })?
            .ok_or_else(|| input.fault("it has no video track"))?;
        let (origin, orientation) =
            (time_of(&first).unwrap_or_default(), orientation_at(&track.decoding.sinks[0]));
        let size = Decoded::new(&first, input, orientation, None)?.picture.size();
        Ok(Self { track, orientation, size, origin, end: origin, count: 0, planner: None, planned: None })
    }

    fn counted(&self, time: Time) -> Time {
        counted(time, self.origin)
    }

    /// From now on, decodes only what it takes to make the pictures that `demand` asks for, if the file
    /// allows.
    pub fn skip_all_but(&mut self, demand: Demand) {
        let first = self.track.ahead.as_ref().and_then(time_of).map(|time| self.counted(time));
        self.planner = first.and_then(|first| Planner::start(&self.track, self.origin, first, demand));
    }

    /// The first sample that is not before `time`, with its own time.
    fn sample_from(&mut self, time: Time) -> Option<(Time, gst::Sample)> {
        loop {
            let sample = self.track.next_sample()?;
            let found = time_of(&sample).map_or(Time::MAX, |found| self.counted(found));
            if found >= time - SLACK {
                return Some((found, sample));
            }
        }
    }

    /// `None` if the decoder does not bear the plan out.
    fn as_planned(&mut self, Planned { time, length, is_wanted }: Planned) -> Option<Decoded> {
        if !is_wanted {
            let pixels =
                Undecoded { input: self.track.input.clone(), time, size: self.orientation.turn(self.size) };
            let picture = Picture::new(pixels, self.orientation);
            return Some(Decoded { length, ..Decoded::of(picture) });
        }
        let (found, sample) = self.sample_from(time)?;
        let is_sound = self.track.decoding.seen().damage == 0
            && !sample.buffer()?.flags().contains(gst::BufferFlags::CORRUPTED);
        Decoded::new(&sample, &self.track.input, self.orientation, None)
            .ok()
            .filter(|_| is_sound && found == time)
    }

    fn pull_planned(&mut self, planner: &Mutex<Planner>) -> Result<Pulled<(Time, Decoded)>> {
        let next = lock(planner).next();
        match next {
            Next::Frame(frame) if let Some(decoded) = self.as_planned(frame) => {
                (self.planned, self.end) = (Some(frame.time), frame.time.after(self.origin) + frame.length);
                Ok(Pulled::Item((frame.time, decoded)))
            }
            Next::End => {
                lock(planner).packets.report_end(self.end);
                Ok(Pulled::End)
            }
            // A new decoder goes through all of it, and what comes after the frames so far is passed on.
            Next::Frame(_) | Next::Unknown => {
                let resume = self.planned.unwrap_or(lock(planner).first - Duration::from_nanos(1));
                *self = Self { planned: Some(resume), ..Self::open(&self.track.input, false)? };
                Ok(Pulled::Idle)
            }
        }
    }

    /// The next picture, with its time from the first.
    pub fn pull(&mut self) -> Result<Pulled<(Time, Decoded)>> {
        if let Some(planner) = self.planner.clone() {
            return self.pull_planned(&planner);
        }
        Ok(match self.track.pull() {
            Pulled::Item(sample) => {
                let decoded = Decoded::new(
                    &sample,
                    &self.track.input,
                    self.orientation,
                    self.track.decoding.packets.clone(),
                )?;
                // Only a bare stream, outside any container, has pictures with no time.
                let time = time_of(&sample).unwrap_or(self.end);
                self.end = time + decoded.length;
                self.count += 1;
                if self.count > 2 && time == self.origin {
                    return Err(self
                        .track
                        .input
                        .fault("its frames all have the same time; convert it to MP4 or Matroska"));
                }
                if self.planned >= Some(self.counted(time)) {
                    return Ok(Pulled::Idle);
                }
                self.planned = None;
                Pulled::Item((self.counted(time), Decoded { ordinal: Some(self.count - 1), ..decoded }))
            }
            Pulled::Idle => Pulled::Idle,
            Pulled::End => {
                self.track.report_end(self.end);
                Pulled::End
            }
        })
    }

    /// The times of the pictures in order, read without decoding, at least until `enough` says so of a count
    /// and a time. `None` if the packets do not tell.
    pub fn index(&self, enough: impl Fn(usize, Time) -> bool) -> Option<Vec<Time>> {
        let Input::File(_) = self.track.input else { return None };
        let (mut packets, mut times, mut beyond) =
            (Track::start(&self.track.input, Wanted::Packets).ok()?, Vec::new(), 0);
        while beyond <= REORDERING
            && let Some(sample) = packets.next_sample()
        {
            let time = self.counted(time_of(&sample)?);
            if time >= Time::ZERO && is_before_stop(&sample)? {
                times.push(time);
                beyond += usize::from(enough(times.len(), time));
            }
        }
        times.sort_unstable();
        let is_sound = times.first() == Some(&Time::ZERO) && times.windows(2).all(|pair| pair[0] < pair[1]);
        is_sound.then_some(times)
    }

    /// Makes the picture at `time` the next, and says whether that worked. If not, the reader is of no more
    /// use.
    pub fn seek(&mut self, time: Time) -> bool {
        // From a little before, so that the decoder does not move a picture's time to the seek's.
        if !self.track.seek(time.after(self.origin) - Duration::from_millis(1)) {
            return false;
        }
        let Some((found, sample)) = self.sample_from(time) else { return false };
        self.track.ahead = Some(sample);
        found.since(time) <= SLACK
    }
}
