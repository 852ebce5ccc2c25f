//! Keeps from the decoder those packets that no wanted picture needs.
//!
//! A second pipeline reads the packets at least one group of pictures ahead, which tells each frame's time and whether
//! any other refers to it. It gives up at anything unusual.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gst::prelude::*;
use gstreamer as gst;
use scanpath_engine::data::Time;
use scanpath_engine::locks::lock;

use super::containers::times::{USUAL_LENGTH, counted, is_shown, time_in, time_of};
use super::input::Input;
use super::pipeline::build::Wanted;
use super::pipeline::track::Track;
use super::stills::{FORESIGHT, Still, Stills};
use super::undecoded::SpareDecoder;
use super::units::{Framing, Units};

/// What is known of a frame before it is decoded.
#[derive(Clone)]
pub struct Foreseen<'a> {
    pub shown: Range<Time>,
    /// Whether it may be the last.
    pub is_last: bool,
    /// Where the picture seems to stand still, counted from this frame's start.
    pub stills: &'a [Still],
    /// From the last frame that nobody had asked for, but was needed after all.
    pub since_a_miss: Option<Duration>,
}

/// Whether the pixels of a frame are wanted. It is asked once about each frame, in their order.
pub type Demand = Arc<dyn Fn(&Foreseen) -> bool + Send + Sync>;

/// The packets that are read ahead to find stills, at most.
const MOST_FORESEEN: usize = 2000;
/// A longer group would be kept in memory for too little gain.
const LONGEST_GROUP: usize = 20_000;

#[derive(Clone, Copy)]
pub struct Planned {
    pub time: Time,
    pub length: Duration,
    pub is_wanted: bool,
    /// The time of the first frame of its group.
    pub group: Time,
}

#[derive(Clone, Copy)]
struct Coded {
    frame: Planned,
    is_shown: bool,
    /// Whether an edit leaves it out.
    is_hidden: bool,
    units: Units,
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
    stills: Stills,
    spare: Arc<SpareDecoder>,
    /// The codec's own header, and the size of the pictures.
    format: Option<(Vec<u8>, [i32; 2])>,
    /// The packets that have been read of the next groups.
    ahead: VecDeque<Coded>,
    /// When the first frame of that group is shown, if there is such a group.
    next_group: Option<Time>,
    has_failed: bool,
    /// The latest frame of the groups so far.
    latest: Option<Time>,
    frames: VecDeque<Planned>,
    unneeded: HashSet<Time>,
}

impl Planner {
    /// Plans for `decoding`, whose times count from `origin` and whose next picture is at `first`.
    pub fn start(
        decoding: &Track,
        origin: Time,
        first: Time,
        demand: Demand,
        spare: Arc<SpareDecoder>,
    ) -> Option<Arc<Mutex<Self>>> {
        let mut elements = decoding.decoding.pipeline.0.iterate_recurse().into_iter().flatten();
        let pad =
            elements.find(|element| element.is::<gstreamer_video::VideoDecoder>())?.static_pad("sink")?;
        if !matches!(decoding.input, Input::File(_))
            || !["video/x-h264", "video/x-h265"].contains(&pad.current_caps()?.structure(0)?.name().as_str())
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
            stills: Stills::default(),
            spare,
            format,
            ahead,
            next_group: Some(Time::MIN),
            has_failed: false,
            latest,
            frames,
            unneeded,
        };
        planner.peek(0)?.filter(|coded| coded.units.is_key)?;

        let planner = Arc::new(Mutex::new(planner));
        let shared = Arc::downgrade(&planner);
        pad.add_probe(gst::PadProbeType::BUFFER, move |pad, probe| {
            let is_unneeded = || {
                let time = time_in(pad.sticky_event::<gst::event::Segment>(0)?.segment(), probe.buffer()?)?;
                Some(lock(&*shared.upgrade()?).is_unneeded(counted(time, origin)))
            };
            if is_unneeded() == Some(true) { super::discard(probe) } else { gst::PadProbeReturn::Ok }
        });
        Some(planner)
    }

    pub fn next(&mut self) -> Next {
        while self.frames.is_empty() && self.next_group.is_some() {
            self.plan();
        }
        self.frames.pop_front().map_or(if self.has_failed { Next::Unknown } else { Next::End }, Next::Frame)
    }

    fn is_unneeded(&mut self, time: Time) -> bool {
        while self.next_group.is_some_and(|next| next <= time) {
            self.plan();
        }
        self.unneeded.remove(&time)
    }

    /// The next packet, if there is one. `None` if it is not understood.
    fn read(&mut self) -> Option<Option<Coded>> {
        let Some(sample) = self.packets.next_sample() else { return Some(None) };
        let (caps, buffer) = (sample.caps()?.structure(0)?, sample.buffer()?);
        let header = caps.get::<gst::Buffer>("codec_data").ok()?.map_readable().ok()?.to_vec();
        let format = (header, [caps.get("width").ok()?, caps.get("height").ok()?]);
        let has_fields = caps.name() == "video/x-h264" && caps.get("coded-picture-structure") != Ok("frame");
        if has_fields || *self.format.get_or_insert_with(|| format.clone()) != format {
            return None;
        }
        let (time, length) =
            (counted(time_of(&sample)?, self.origin), buffer.duration().map_or(USUAL_LENGTH, Into::into));
        let (is_hidden, units) =
            (!is_shown(&sample)?, Framing::of(caps)?.read(&buffer.map_readable().ok()?)?);
        if !units.is_reference && !is_hidden {
            self.stills.see(time, buffer.size());
        }
        let frame = Planned { time, length, is_wanted: false, group: time };
        Some(Some(Coded { frame, is_shown: time >= self.first && !is_hidden, is_hidden, units }))
    }

    /// The packet at `index` of those ahead, as [`Self::read`] gives it.
    fn peek(&mut self, index: usize) -> Option<Option<Coded>> {
        (index <= LONGEST_GROUP).then_some(())?;
        while self.ahead.len() <= index
            && let Some(coded) = self.read()?
        {
            self.ahead.push_back(coded);
        }
        Some(self.ahead.get(index).copied())
    }

    /// Takes the packets up to the next key frame.
    fn take_group(&mut self) -> Option<Vec<Coded>> {
        let mut length = 1;
        while self.peek(length)?.is_some_and(|coded| !coded.units.is_key) {
            length += 1;
        }
        let group = Vec::from_iter(self.ahead.drain(..length));
        // The first packets after a key frame may be shown before it.
        let (key, mut index) = (self.ahead.front().map(|key| key.frame.time), 1);
        self.next_group = key;
        while key.is_some()
            && let Some(leading) = self.peek(index)?.filter(|coded| Some(coded.frame.time) < key)
        {
            (self.next_group, index) = (self.next_group.min(Some(leading.frame.time)), index + 1);
        }
        Some(group)
    }

    fn plan(&mut self) {
        if self.plan_group().is_none() {
            (self.has_failed, self.next_group) = (true, None);
        }
    }

    fn plan_group(&mut self) -> Option<()> {
        let mut group = self.take_group()?;
        // The hidden packets of a later edit have the times of frames that are shown.
        group.iter().all(|coded| !coded.is_hidden || Some(coded.frame.time) > self.latest).then_some(())?;
        let horizon = group.last()?.frame.time + FORESIGHT;
        for index in 0..MOST_FORESEEN {
            if self.peek(index)?.is_none_or(|coded| coded.frame.time > horizon) {
                break;
            }
        }
        let mut shown =
            Vec::from_iter(group.iter_mut().filter(|coded| coded.is_shown).map(|coded| &mut coded.frame));
        shown.sort_by_key(|frame| frame.time);
        let (begins, after) = (shown.first().map(|frame| frame.time), self.next_group);
        let ends = Vec::from_iter(shown.iter().skip(1).map(|frame| Some(frame.time)).chain([after]));
        for (frame, end) in shown.iter_mut().zip(ends) {
            let follows = self.latest.map_or(frame.time == self.first, |latest| latest < frame.time);
            (follows && end.is_none_or(|end| frame.time < end)).then_some(())?;
            // A run that begins late has its first frame among the first two.
            let is_early = self.latest.is_none_or(|latest| latest == self.first && latest > Time::ZERO);
            let foreseen = Foreseen {
                shown: frame.time..end.unwrap_or(frame.time + frame.length),
                is_last: end.is_none(),
                stills: &self.stills.around(frame.time),
                since_a_miss: self.spare.last_used().map(|miss| frame.time.since(miss)),
            };
            (frame.is_wanted, frame.group) = ((self.demand)(&foreseen) || is_early, begins?);
            self.latest = Some(frame.time);
        }
        self.frames.extend(shown.into_iter().map(|frame| *frame));
        if self.latest.is_some() {
            let is_kept = |coded: &Coded| coded.frame.is_wanted || coded.units.is_lasting;
            // Unless the next group begins afresh, it may refer to this one.
            let is_open = self.ahead.front().is_some_and(|key| !key.units.is_idr);
            let last = if is_open { Some(group.len()) } else { group.iter().rposition(is_kept) };
            let packets = group.iter().enumerate();
            let unneeded = packets.filter(|(index, coded)| {
                !(is_kept(coded) || (coded.units.is_reference && Some(*index) < last))
            });
            self.unneeded.extend(unneeded.map(|(_, coded)| coded.frame.time));
        }
        Some(())
    }
}
