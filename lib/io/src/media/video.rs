//! Reads the pictures of one video, with their times.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gstreamer as gst;
use scanpath_engine::data::{Coded, Orientation, Picture, Size, Time};
use scanpath_engine::error::Result;
use scanpath_engine::locks::lock;
use scanpath_engine::notices::warn;

use super::containers::marks::Mark;
use super::containers::times::{USUAL_LENGTH, counted, stream_time, time_of};
use super::index;
use super::input::Input;
use super::live::connection::Arrival;
use super::pipeline::build::Wanted;
use super::pipeline::tap::PacketTap;
use super::pipeline::track::{Pulled, Track};
use super::pixels::{decoded_pixels, orientation_at};
use super::skipping::{Demand, Next, Planned, Planner};
use super::undecoded::{SpareDecoder, Undecoded};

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
        let length = pixels.buffer.duration().map_or(USUAL_LENGTH, Into::into);
        // A stamp that the decoder has changed no longer tells which packet the picture came from.
        let is_own = |stamp: &gst::ClockTime| match Mark::on(&pixels.buffer) {
            Some(Mark::Shown(time)) => {
                let found = sample.segment().and_then(|segment| stream_time(segment, *stamp));
                found.is_some_and(|found| found.distance(time) <= Duration::from_micros(1))
            }
            _ => true,
        };
        let pts = pixels.buffer.pts().filter(is_own).map(gst::ClockTime::nseconds);
        Ok(Self { length, picture: Picture::new(pixels, orientation), pts, ordinal: None, packets })
    }

    /// The same with any `covered` copy of its picture. Its packets would show what was there, so that has none.
    pub fn or_covered(self, covered: Option<Picture>) -> Self {
        match covered {
            Some(picture) => Self { length: self.length, ..Self::of(picture) },
            None => self,
        }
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
    /// The time of the last picture that the planner told of, or that an earlier decoder gave.
    planned: Option<Time>,
    /// That of the last picture that this decoder gave.
    latest: Option<Time>,
    /// Only while nothing is decoded: the times of the pictures that are still to come.
    listed: Option<std::vec::IntoIter<Time>>,
    spare: Arc<SpareDecoder>,
    was_corrupt: bool,
}

fn is_corrupt(sample: &gst::Sample) -> bool {
    sample.buffer().is_some_and(|buffer| buffer.flags().contains(gst::BufferFlags::CORRUPTED))
}

impl VideoReader {
    pub fn open(input: &Input, with_packets: bool) -> Result<Self> {
        let (track, first) = Track::open(input, Wanted::Pictures { with_packets })?
            .ok_or_else(|| input.fault("it has no video track"))?;
        let (origin, orientation) =
            (time_of(&first).unwrap_or_default(), orientation_at(&track.decoding.sinks[0]));
        let size = Decoded::new(&first, input, orientation, None)?.picture.size();
        Ok(Self {
            track,
            orientation,
            size,
            origin,
            end: origin,
            count: 0,
            planner: None,
            planned: None,
            latest: None,
            listed: None,
            spare: SpareDecoder::new(input),
            was_corrupt: false,
        })
    }

    fn counted(&self, time: Time) -> Time {
        counted(time, self.origin)
    }

    /// From now on, decodes only what it takes to make the pictures that `demand` asks for, if the file
    /// allows.
    pub fn skip_all_but(&mut self, demand: Demand) {
        let first = self.track.ahead.as_ref().and_then(time_of).map(|time| self.counted(time));
        self.planner = first
            .and_then(|first| Planner::start(&self.track, self.origin, first, demand, self.spare.clone()));
    }

    /// The first sample that is not before `time`, with its own time.
    pub(super) fn sample_from(&mut self, time: Time) -> Option<(Time, gst::Sample)> {
        loop {
            let sample = self.track.next_sample()?;
            let found = time_of(&sample).map_or(Time::MAX, |found| self.counted(found));
            if found >= time - SLACK {
                return Some((found, sample));
            }
        }
    }

    /// From now on, decodes nothing, if the packets tell all that decoding would.
    pub fn list_only(&mut self) {
        self.listed = self.index(|_, _| false).map(Vec::into_iter);
    }

    fn undecoded(&self, time: Time, group: Time) -> Decoded {
        let pixels =
            Undecoded { decoder: self.spare.clone(), time, group, size: self.orientation.turn(self.size) };
        Decoded::of(Picture::new(pixels, self.orientation))
    }

    /// The times of the packets before the picture at `time` that have given none. Each is told of once.
    pub fn take_undecoded_before(&mut self, time: Time) -> Vec<Time> {
        let before = time.after(self.origin) - SLACK;
        let lost = self.track.decoding.ledger.take_before(before);
        if let Some(planner) = &self.planner {
            lock(planner).packets.decoding.ledger.take_before(before);
        }
        let is_decoding = self.planner.is_none() && self.listed.is_none();
        lost.into_iter().filter(|_| is_decoding).map(|time| self.counted(time)).collect()
    }

    /// `None` if the decoder does not bear the plan out.
    fn as_planned(&mut self, Planned { time, length, is_wanted, group }: Planned) -> Option<Decoded> {
        if !is_wanted {
            return Some(Decoded { length, ..self.undecoded(time, group) });
        }
        let (found, sample) = self.sample_from(time)?;
        let is_sound = self.track.decoding.seen().damage == 0 && !is_corrupt(&sample);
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
                lock(planner).packets.report_end(self.origin..self.end);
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
        if let Some(next) = self.listed.as_mut().map(Iterator::next) {
            return Ok(next.map_or(Pulled::End, |time| Pulled::Item((time, self.undecoded(time, time)))));
        } else if let Some(planner) = self.planner.clone() {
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
                let time = self.track.decoding.ledger.settle(&sample).unwrap_or(self.end);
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
                (self.planned, self.latest) = (None, Some(self.counted(time)));
                let is_corrupt = is_corrupt(&sample);
                if is_corrupt && !std::mem::replace(&mut self.was_corrupt, true) {
                    let (input, time) = (&self.track.input, self.counted(time));
                    warn("damaged", format_args!("{input}: the picture at {time} is only partly right"));
                }
                self.was_corrupt = is_corrupt;
                Pulled::Item((self.counted(time), Decoded { ordinal: Some(self.count - 1), ..decoded }))
            }
            Pulled::Idle => Pulled::Idle,
            // A log's packets are numbered by their decoder, so theirs cannot be changed.
            Pulled::End if self.track.decoding.packets.is_none() && self.track.card_has_failed() => {
                let planned = self.planned.max(self.latest);
                *self = Self { planned, ..Self::open(&self.track.input, false)? };
                Pulled::Idle
            }
            Pulled::End => {
                self.track.report_end(self.origin..self.end);
                Pulled::End
            }
        })
    }

    /// The times of the pictures in order, read without decoding, at least until `enough` says so of a count
    /// and a time. `None` if the packets do not tell.
    pub fn index(&self, enough: impl Fn(usize, Time) -> bool) -> Option<Vec<Time>> {
        index::read(&self.track.input, self.origin, enough)
    }

    /// Where its last picture ends, by its packets if they tell, and else by what the file states.
    pub fn length(&self) -> Option<Time> {
        match self.index(|_, _| false).as_deref() {
            Some([.., before, last]) => Some(*last + last.since(*before)),
            _ => self.track.declared_length(),
        }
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
        self.take_undecoded_before(found);
        self.latest = Some(found - SLACK);
        found.since(time) <= SLACK
    }
}
