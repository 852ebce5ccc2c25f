//! Reads the pictures of one video, with their times.

use std::time::Duration;

use gstreamer as gst;
use scanpath_engine::data::{Orientation, Picture, Pixels, Size, Time};
use scanpath_engine::error::Result;
use scanpath_engine::notices::warn;

use super::containers::marks::Mark;
use super::containers::times::{counted, time_of};
use super::decode::Shown;
use super::decoded::Decoded;
use super::demux::index;
use super::input::Input;
use super::listing::{Listed, Listing};
use super::pixels::{decoded_pixels, orientation_at};

/// How far rounding can move a time.
const SLACK: Duration = Duration::from_nanos(4);

pub struct VideoReader {
    input: Input,
    listing: Listing,
    /// A picture that has been looked at and put back.
    ahead: Option<Listed>,
    orientation: Orientation,
    /// The size of the first picture, as displayed.
    pub size: Size,
    /// How many times as wide as high a pixel is shown.
    pub pixel_aspect: f64,
    /// The first picture's time in the input.
    pub origin: Time,
    /// Where the last picture ends in the input.
    end: Time,
    /// How many pictures have been returned.
    count: u64,
    was_corrupt: bool,
}

/// The picture's time in the input. Only an elementary stream, outside any container, has pictures with none.
fn stamp_of(picture: &Listed) -> Option<Time> {
    match picture {
        Listed::Compressed(time, ..) => Some(*time),
        Listed::Decoded(shown) => time_of(&shown.sample),
    }
}

impl VideoReader {
    /// With `with_packets`, the compressed packets are kept for a run log.
    pub fn open(input: &Input, with_packets: bool) -> Result<Self> {
        let mut listing = Listing::open(input, with_packets)?;
        let first = listing.next_picture()?.ok_or_else(|| listing.demuxer.track.unreadable())?;
        let stored_size = match &first {
            Listed::Compressed(.., size) => *size,
            Listed::Decoded(shown) => decoded_pixels(&shown.sample, input)?.size(),
        };
        let orientation = orientation_at(&listing.demuxer.track.decoding.sinks[0]);
        let origin = stamp_of(&first).unwrap_or_default();
        let caps = match &first {
            Listed::Compressed(_, location, _) => Some(location.packet.caps.clone()),
            Listed::Decoded(shown) => shown.sample.caps_owned(),
        };
        let stated = caps.and_then(|caps| caps.structure(0)?.get::<gst::Fraction>("pixel-aspect-ratio").ok());
        let stated = stated.filter(|ratio| ratio.numer() > 0).map(|ratio| (ratio.numer(), ratio.denom()));
        let (across, down) = stated.unwrap_or((1, 1));
        Ok(Self {
            input: input.clone(),
            listing,
            ahead: Some(first),
            orientation,
            size: orientation.turn(stored_size),
            pixel_aspect: orientation.turn(Size::new(across.unsigned_abs(), down.unsigned_abs())).shape(),
            origin,
            end: origin,
            count: 0,
            was_corrupt: false,
        })
    }

    fn counted(&self, time: Time) -> Time {
        counted(time, self.origin)
    }

    /// The times of the packets before `time` that produced no picture. Each is returned only once.
    pub fn take_lost_before(&mut self, time: Time) -> Vec<Time> {
        let lost = self.listing.demuxer.ledger().take_before(time.after(self.origin) - SLACK);
        lost.into_iter().map(|time| self.counted(time)).collect()
    }

    /// Turns a decoder's output into a picture, and returns it with its time in the input.
    fn decoded(&mut self, shown: Shown) -> Result<(Time, Decoded)> {
        let sample = shown.sample.clone();
        let mark = sample.buffer().and_then(Mark::on);
        let in_input = self.listing.demuxer.ledger().settle(mark, time_of(&sample)).unwrap_or(self.end);
        let time = self.counted(in_input);
        if shown.is_corrupt() && !self.was_corrupt {
            warn("damaged", format_args!("{}: the picture at {time} is only partly right", self.input));
        }
        self.was_corrupt = shown.is_corrupt();
        let picture = shown.picture(&self.input, &self.listing.decoders, time, self.orientation, None)?;
        Ok((in_input, Decoded::new(&sample, picture, self.listing.tap.clone())))
    }

    /// The next picture, with its time from the first.
    pub fn next_picture(&mut self) -> Result<Option<(Time, Decoded)>> {
        let next = if self.ahead.is_some() { self.ahead.take() } else { self.listing.next_picture()? };
        let (time, mut decoded) = match next {
            Some(Listed::Decoded(shown)) => self.decoded(shown)?,
            Some(Listed::Compressed(time, location, size)) => {
                self.listing.demuxer.ledger().settle(location.packet.mark, Some(time));
                self.was_corrupt = false;
                let length = location.packet.length();
                let pixels = self.listing.decoders.pixels(location, size, self.counted(time), None);
                (time, Decoded::lasting(length, Picture::new(pixels, self.orientation)))
            }
            None => {
                self.listing.demuxer.track.report_end(self.origin..self.end);
                return Ok(None);
            }
        };
        if self.count >= 2 && time == self.origin {
            return Err(self.input.fault("its frames all have the same time; convert it to MP4 or Matroska"));
        }
        decoded.ordinal = Some(self.count);
        self.count += 1;
        self.end = time + decoded.length;
        Ok(Some((self.counted(time), decoded)))
    }

    /// The times of the pictures in order, read without decoding, at least until `enough(count, time)` is
    /// true. `None` if the packets do not tell.
    pub fn index(&self, enough: impl Fn(usize, Time) -> bool) -> Option<Vec<Time>> {
        index::read(&self.input, self.origin, enough)
    }

    /// Where its last picture ends, by its packets if they tell, and else by what the file states.
    pub fn length(&self) -> Option<Time> {
        match self.index(|_, _| false).as_deref() {
            Some([.., before, last]) => Some(*last + last.since(*before)),
            _ => self.stated_length(),
        }
    }

    /// What the file says of its length, which takes no reading.
    pub fn stated_length(&self) -> Option<Time> {
        self.listing.demuxer.track.declared_length()
    }

    /// Makes the picture at `time` the next, and says whether that worked. If not, the reader is of no more
    /// use.
    pub fn seek(&mut self, time: Time) -> bool {
        // From a little before, so that a decoder does not move a picture's time to the seek's.
        if !self.listing.seek(time.after(self.origin) - Duration::from_millis(1)) {
            return false;
        }
        while let Ok(Some(picture)) = self.listing.next_picture() {
            let found = stamp_of(&picture).map_or(Time::MAX, |found| self.counted(found));
            if found >= time - SLACK {
                self.ahead = Some(picture);
                self.take_lost_before(found);
                return found.since(time) <= SLACK;
            }
        }
        false
    }
}
