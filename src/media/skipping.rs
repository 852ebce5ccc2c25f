//! Keeps from the decoder those packets that no wanted picture needs.
//!
//! A second pipeline reads the packets one group of pictures ahead, which tells each frame's time and whether
//! any other refers to it. It knows H.264 as MP4 and Matroska hold it, and gives up at anything unusual.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gst::prelude::*;
use gstreamer as gst;

use super::decoding::Wanted;
use super::input::Input;
use super::times::{USUAL_LENGTH, counted, is_shown, time_in, time_of};
use super::track::Track;
use crate::data::Time;
use crate::sync::lock;

/// Whether the pixels are wanted of a frame that is shown for this time, and may be the last.
pub type Demand = Arc<dyn Fn(Range<Time>, bool) -> bool + Send + Sync>;

/// A longer group would be kept in memory for too little gain.
const LONGEST_GROUP: usize = 20_000;

#[derive(Clone, Copy)]
pub struct Planned {
    pub time: Time,
    pub length: Duration,
    pub is_wanted: bool,
}

#[derive(Clone, Copy)]
struct Coded {
    frame: Planned,
    is_shown: bool,
    units: Units,
}

/// What the units in a packet say of it.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
struct Units {
    /// Nothing after it refers to anything before it.
    is_idr: bool,
    is_reference: bool,
    /// It has parameter sets or an end mark, which outlast its group.
    is_lasting: bool,
}

impl Units {
    /// Each unit follows its length in `prefix` bytes. `None` unless they add up to one picture.
    fn read(mut packet: &[u8], prefix: usize) -> Option<Self> {
        let (mut units, mut pictures) = (Self::default(), 0);
        while !packet.is_empty() {
            let length =
                packet.split_off(..prefix)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
            let unit = packet.split_off(..length)?;
            match unit.first()? & 0x9f {
                kind @ (1 | 5) => {
                    units.is_idr |= kind == 5;
                    units.is_reference |= unit[0] & 0x60 != 0;
                    // A slice that begins at macroblock 0 begins a picture.
                    pictures += unit.get(1)? >> 7;
                }
                6 | 9 | 12 => {}
                7 | 8 | 10 | 11 => units.is_lasting = true,
                _ => return None,
            }
            pictures = pictures.min(2);
        }
        (pictures == 1).then_some(units)
    }
}

pub enum Next {
    Frame(Planned),
    End,
    /// From here on, only decoding can tell what the frames are.
    Unknown,
}

pub struct Planner {
    pub packets: Track,
    origin: Time,
    /// The time of the first frame that is of interest.
    pub first: Time,
    demand: Demand,
    /// The codec's own header, and the size of the pictures.
    format: Option<(Vec<u8>, [i32; 2])>,
    /// The packet that begins the next group.
    ahead: Option<Coded>,
    has_failed: bool,
    /// The latest frame of the groups so far.
    latest: Option<Time>,
    frames: VecDeque<Planned>,
    unneeded: HashSet<Time>,
}

impl Planner {
    /// Plans for `decoding`, whose times count from `origin` and whose next picture is at `first`.
    pub fn start(decoding: &Track, origin: Time, first: Time, demand: Demand) -> Option<Arc<Mutex<Self>>> {
        let mut elements = decoding.decoding.pipeline.0.iterate_recurse().into_iter().flatten();
        let pad =
            elements.find(|element| element.is::<gstreamer_video::VideoDecoder>())?.static_pad("sink")?;
        if !matches!(decoding.input, Input::File(_))
            || pad.current_caps()?.structure(0)?.name() != "video/x-h264"
        {
            return None;
        }
        let packets = Track::start(&decoding.input, Wanted::Packets).ok()?;
        let (format, ahead, latest, frames, unneeded) = Default::default();
        let mut planner = Self {
            packets,
            origin,
            first,
            demand,
            format,
            ahead,
            has_failed: false,
            latest,
            frames,
            unneeded,
        };
        planner.ahead = Some(planner.read()?.filter(|coded| coded.units.is_idr)?);

        let planner = Arc::new(Mutex::new(planner));
        let shared = Arc::downgrade(&planner);
        pad.add_probe(gst::PadProbeType::BUFFER, move |pad, probe| {
            let is_unneeded = || {
                let time = time_in(pad.sticky_event::<gst::event::Segment>(0)?.segment(), probe.buffer()?)?;
                Some(lock(&*shared.upgrade()?).is_unneeded(counted(time, origin)))
            };
            if is_unneeded() == Some(true) { gst::PadProbeReturn::Drop } else { gst::PadProbeReturn::Ok }
        });
        Some(planner)
    }

    pub fn next(&mut self) -> Next {
        while self.frames.is_empty() && self.ahead.is_some() {
            self.plan();
        }
        self.frames.pop_front().map_or(if self.has_failed { Next::Unknown } else { Next::End }, Next::Frame)
    }

    fn is_unneeded(&mut self, time: Time) -> bool {
        while self.ahead.is_some_and(|ahead| ahead.frame.time <= time) {
            self.plan();
        }
        self.unneeded.remove(&time)
    }

    /// The next packet, if there is one. `None` if it is not understood.
    fn read(&mut self) -> Option<Option<Coded>> {
        let Some(sample) = self.packets.next_sample() else { return Some(None) };
        let (caps, buffer) = (sample.caps()?.structure(0)?, sample.buffer()?);
        let header = caps.get::<gst::Buffer>("codec_data").ok()?.map_readable().ok()?.to_vec();
        let (prefix, format) = (
            usize::from(header.get(4)? & 3) + 1,
            (header, [caps.get("width").ok()?, caps.get("height").ok()?]),
        );
        if *self.format.get_or_insert_with(|| format.clone()) != format
            || caps.get("coded-picture-structure") != Ok("frame")
        {
            return None;
        }
        let (time, length) =
            (counted(time_of(&sample)?, self.origin), buffer.duration().map_or(USUAL_LENGTH, Into::into));
        // The hidden packets of a later edit have the times of frames that are shown.
        (is_shown(&sample)? || self.latest.is_none_or(|latest| time > latest)).then_some(())?;
        Some(Some(Coded {
            frame: Planned { time, length, is_wanted: false },
            is_shown: time >= self.first && is_shown(&sample)?,
            units: Units::read(&buffer.map_readable().ok()?, prefix)?,
        }))
    }

    fn plan(&mut self) {
        if self.plan_group().is_none() {
            (self.has_failed, self.ahead) = (true, None);
        }
    }

    fn plan_group(&mut self) -> Option<()> {
        let mut group = vec![self.ahead.take()?];
        while let Some(coded) = self.read()? {
            if coded.units.is_idr {
                self.ahead = Some(coded);
                break;
            }
            group.push(coded);
            (group.len() <= LONGEST_GROUP).then_some(())?;
        }
        let mut shown =
            Vec::from_iter(group.iter_mut().filter(|coded| coded.is_shown).map(|coded| &mut coded.frame));
        shown.sort_by_key(|frame| frame.time);
        let after = self.ahead.map(|ahead| ahead.frame.time);
        let ends = Vec::from_iter(shown.iter().skip(1).map(|frame| Some(frame.time)).chain([after]));
        for (frame, end) in shown.iter_mut().zip(ends) {
            let follows = self.latest.map_or(frame.time == self.first, |latest| latest < frame.time);
            (follows && end.is_none_or(|end| frame.time < end)).then_some(())?;
            // A run that begins late has its first frame among the first two.
            let is_early = self.latest.is_none_or(|latest| latest == self.first && latest > Time::ZERO);
            frame.is_wanted = is_early
                || (self.demand)(frame.time..end.unwrap_or(frame.time + frame.length), end.is_none());
            self.latest = Some(frame.time);
        }
        self.frames.extend(shown.into_iter().map(|frame| *frame));
        if self.latest.is_some() {
            let is_kept = |coded: &Coded| coded.frame.is_wanted || coded.units.is_lasting;
            let last = group.iter().rposition(is_kept);
            let packets = group.iter().enumerate();
            let unneeded = packets.filter(|(index, coded)| {
                !(is_kept(coded) || (coded.units.is_reference && Some(*index) < last))
            });
            self.unneeded.extend(unneeded.map(|(_, coded)| coded.frame.time));
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_is_understood_only_if_it_holds_one_whole_picture() {
        let read = |packet: &[u8]| {
            Units::read(packet, 1).map(|units| [units.is_idr, units.is_reference, units.is_lasting])
        };
        assert_eq!(read(&[1, 0x67, 2, 0x65, 0x88, 2, 0x65, 0x40]), Some([true, true, true]));
        assert_eq!(read(&[1, 0x06, 2, 0x41, 0x9a]), Some([false, true, false]));
        assert_eq!(read(&[2, 0x01, 0x9e]), Some([false, false, false]));
        for faulty in
            [&[3, 0x01, 0x9e][..], &[0], &[1, 0x06], &[2, 0x81, 0x9e], &[2, 0x01, 0x9e, 2, 0x01, 0x9e]]
        {
            assert_eq!(read(faulty), None, "{faulty:?}");
        }
    }
}
