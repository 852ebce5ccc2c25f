//! Marks each video packet of a file with its time, and tracks the packets that produced no frame.

use std::collections::BTreeSet;
use std::ops::{Bound, Range};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use gst::prelude::*;
use gst::{ClockTime, PadProbeReturn, PadProbeType};
use gstreamer as gst;
use scanpath_engine::data::Time;
use scanpath_engine::locks::lock;

use super::marks::Mark;
use super::times::stream_time;

#[derive(Default)]
struct Entries {
    /// Whether packets are tracked at all, which is only so for a file.
    is_on: bool,
    /// Whether they are entered as they leave the demuxer, before a parser can discard a damaged one.
    is_listed: bool,
    /// Whether the container stores times only in decoding order, as AVI and MPEG-PS do. See [`Mark::Place`].
    has_places: bool,
    /// The delay from a packet's DTS to its PTS, if there are no B-frames.
    delay: Option<ClockTime>,
    waiting: BTreeSet<Time>,
    /// With `has_places`: the time that the last picture was given.
    taken: Option<Time>,
}

#[derive(Clone, Default)]
pub struct Ledger(Arc<Mutex<Entries>>);

fn own_time_of(buffer: &gst::BufferRef, segment: &gst::Segment) -> Option<Mark> {
    let played = segment.downcast_ref::<ClockTime>()?;
    let stamp = buffer.pts()?;
    // Either may have been rounded.
    let is_from =
        |edge: Option<ClockTime>| edge.is_some_and(|edge| stamp.saturating_add(ClockTime::USECOND) > edge);
    let is_shown = is_from(played.start()) && !is_from(played.stop());
    Some(if is_shown { Mark::Shown(stream_time(segment, stamp)?) } else { Mark::Hidden })
}

impl Entries {
    fn place_of(&mut self, buffer: &gst::BufferRef, segment: &gst::Segment) -> Option<Mark> {
        let decoded = buffer.dts_or_pts()?;
        let delay =
            *self.delay.get_or_insert_with(|| buffer.pts().unwrap_or(decoded).saturating_sub(decoded));
        let time = stream_time(segment, decoded.saturating_add(delay))?;
        Some(Mark::Place { time, is_key: !buffer.flags().contains(gst::BufferFlags::DELTA_UNIT) })
    }

    fn enter(&mut self, buffer: &mut gst::Buffer, segment: &gst::Segment) {
        let mark =
            if self.has_places { self.place_of(buffer, segment) } else { own_time_of(buffer, segment) };
        let Some(mark) = mark.filter(|_| buffer.size() > 0) else { return };
        if let Mark::Shown(time) | Mark::Place { time, .. } = mark {
            self.waiting.insert(time.max(Time::ZERO));
        }
        mark.put_on(buffer.make_mut());
    }

    fn clear(&mut self) {
        self.waiting.clear();
        self.taken = None;
    }
}

impl Ledger {
    /// Creates the ledger of the file that `bin` reads. MP4 and AVI have an index of their frames, so their
    /// packets are entered as they leave the demuxer.
    pub fn of(bin: &gst::Bin) -> Self {
        let ledger = Self(Arc::new(Mutex::new(Entries { is_on: true, ..Entries::default() })));
        let shared = ledger.clone();
        bin.connect_deep_element_added(move |_, _, element| {
            let name = element.factory().map(|factory| factory.name());
            lock(&shared.0).has_places |= matches!(name.as_deref(), Some("mpegpsdemux" | "avidemux"));
            if matches!(name.as_deref(), Some("qtdemux" | "avidemux")) {
                lock(&shared.0).is_listed = true;
                let ledger = shared.clone();
                let has_video = AtomicBool::new(false);
                element.connect_pad_added(move |_, pad| {
                    if pad.name().starts_with("video") && !has_video.swap(true, Relaxed) {
                        ledger.watch(pad);
                    }
                });
            }
        });
        ledger
    }

    fn watch(&self, pad: &gst::Pad) {
        let entries = self.0.clone();
        pad.add_probe(PadProbeType::BUFFER | PadProbeType::EVENT_FLUSH, move |pad, probe| {
            match (probe.buffer_mut(), pad.sticky_event::<gst::event::Segment>(0)) {
                (Some(buffer), Some(event)) => lock(&entries).enter(buffer, event.segment()),
                (Some(_), None) => {}
                (None, _) => lock(&entries).clear(),
            }
            PadProbeReturn::Ok
        });
    }

    /// Enters a packet that has reached the end of the pipeline, unless it was entered at the demuxer.
    pub fn enter_unless_listed(&self, buffer: &mut gst::Buffer, segment: &gst::Segment) {
        let mut entries = lock(&self.0);
        if entries.is_on && !entries.is_listed {
            entries.enter(buffer, segment);
        }
    }

    /// Forgets the packets from before a seek. If packets are entered at the demuxer, its flush has done that
    /// already, and new ones may have been entered since.
    pub fn after_a_seek(&self) {
        let mut entries = lock(&self.0);
        if !entries.is_listed {
            entries.clear();
        }
    }

    /// Removes the packet of the decoded picture that has this `mark` and `stamp`, and returns the picture's
    /// time.
    pub fn settle(&self, mark: Option<Mark>, stamp: Option<Time>) -> Option<Time> {
        let mut entries = lock(&self.0);
        let time = match mark {
            // Pictures come in the order of their times. A key frame is never shown before its own place.
            Some(Mark::Place { time, is_key }) => {
                let free = (entries.taken.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
                entries.taken = entries.waiting.range(free).next().copied().max(is_key.then_some(time));
                entries.taken?
            }
            _ => stamp?,
        };
        entries.waiting.remove(&time);
        Some(time)
    }

    /// How many of the packets that are not struck off have their times in `span`. `None` unless the
    /// container lists its frames.
    pub fn count_in(&self, span: Range<Time>) -> Option<usize> {
        let entries = lock(&self.0);
        entries.is_listed.then(|| entries.waiting.range(span).count())
    }

    pub fn take_before(&self, time: Time) -> Vec<Time> {
        let waiting = &mut lock(&self.0).waiting;
        let mut taken = Vec::new();
        while waiting.first().is_some_and(|&first| first < time) {
            taken.extend(waiting.pop_first());
        }
        taken
    }
}

#[test]
fn pictures_take_the_places_of_an_avi_file_in_turn_and_a_key_frame_shows_what_was_lost() {
    let ledger = Ledger::default();
    let at = Time::from_millis;
    lock(&ledger.0).waiting.extend([0, 40, 80, 120, 160, 200].map(at));
    // The second packet is a P-frame that is shown third, and the fourth and fifth give no picture.
    let pictures = [(0, true), (80, false), (40, false), (200, true)];
    let times =
        pictures.map(|(place, is_key)| ledger.settle(Some(Mark::Place { time: at(place), is_key }), None));
    assert_eq!(times, [0, 40, 80, 200].map(|millis| Some(at(millis))));
    assert_eq!(ledger.take_before(Time::MAX), [at(120), at(160)]);
}
