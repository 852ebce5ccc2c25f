//! Marks each video packet of a file with its time, and keeps those that no picture has answered for.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use gst::prelude::*;
use gst::{ClockTime, PadProbeReturn, PadProbeType};
use gstreamer as gst;
use scanpath_engine::data::Time;
use scanpath_engine::locks::lock;

use super::marks::Mark;
use super::times::{stream_time, time_of};

#[derive(Default)]
struct Entries {
    waiting: BTreeSet<Time>,
    /// Where packets only have places: the one that the last picture took.
    taken: Option<Time>,
}

#[derive(Clone, Default)]
pub struct Ledger(Arc<Mutex<Entries>>);

/// `delay` is from a packet's decoding to its showing, if there are no B-frames.
fn place_of(buffer: &gst::BufferRef, segment: &gst::Segment, delay: &OnceLock<ClockTime>) -> Option<Mark> {
    let decoded = buffer.dts_or_pts()?;
    let delay = *delay.get_or_init(|| buffer.pts().unwrap_or(decoded).saturating_sub(decoded));
    let time = stream_time(segment, decoded.saturating_add(delay))?;
    Some(Mark::Place { time, is_key: !buffer.flags().contains(gst::BufferFlags::DELTA_UNIT) })
}

fn own_time_of(buffer: &gst::BufferRef, segment: &gst::Segment) -> Option<Mark> {
    let (played, stamp) = (segment.downcast_ref::<ClockTime>()?, buffer.pts()?);
    // Either may have been rounded.
    let is_from =
        |edge: Option<ClockTime>| edge.is_some_and(|edge| stamp.saturating_add(ClockTime::USECOND) > edge);
    let is_shown = is_from(played.start()) && !is_from(played.stop());
    Some(if is_shown { Mark::Shown(stream_time(segment, stamp)?) } else { Mark::Hidden })
}

impl Ledger {
    /// MP4 and AVI list their frames, so their packets are entered before a parser can discard a damaged one.
    /// Others' are entered as they go into the decoder.
    pub fn of(bin: &gst::Bin) -> Self {
        let (ledger, is_watched, has_places) =
            (Self::default(), AtomicBool::new(false), AtomicBool::new(false));
        let shared = ledger.clone();
        bin.connect_deep_element_added(move |_, _, element| {
            let (ledger, name) = (shared.clone(), element.factory().map(|factory| factory.name()));
            let has_places = has_places.fetch_or(matches!(name.as_deref(), Some("mpegpsdemux")), Relaxed);
            if let Some(name @ ("qtdemux" | "avidemux")) = name.as_deref() {
                let (is_avi, has_video) = (name == "avidemux", AtomicBool::new(false));
                is_watched.store(true, Relaxed);
                element.connect_pad_added(move |_, pad| {
                    if pad.name().starts_with("video") && !has_video.swap(true, Relaxed) {
                        ledger.watch(pad, is_avi);
                    }
                });
            } else if element.is::<gstreamer_video::VideoDecoder>() && !is_watched.swap(true, Relaxed) {
                element.static_pad("sink").inspect(|pad| ledger.watch(pad, has_places));
            }
        });
        ledger
    }

    fn watch(&self, pad: &gst::Pad, has_places: bool) {
        let (entries, delay) = (self.0.clone(), OnceLock::new());
        pad.add_probe(PadProbeType::BUFFER | PadProbeType::EVENT_FLUSH, move |pad, probe| {
            let Some(buffer) = probe.buffer_mut() else {
                *lock(&entries) = Entries::default();
                return PadProbeReturn::Ok;
            };
            let segment = pad.sticky_event::<gst::event::Segment>(0).filter(|_| buffer.size() > 0);
            let mark = segment.and_then(|event| match has_places {
                true => place_of(buffer, event.segment(), &delay),
                false => own_time_of(buffer, event.segment()),
            });
            if let Some(mark) = mark {
                if let Mark::Shown(time) | Mark::Place { time, .. } = mark {
                    lock(&entries).waiting.insert(time.max(Time::ZERO));
                }
                mark.put_on(buffer.make_mut());
            }
            PadProbeReturn::Ok
        });
    }

    /// Strikes off the packet of `sample`, and gives its time.
    pub fn settle(&self, sample: &gst::Sample) -> Option<Time> {
        let mut entries = lock(&self.0);
        let time = match sample.buffer().and_then(Mark::on) {
            // Pictures come in the order of their times. A key frame is never shown before its own place.
            Some(Mark::Place { time, is_key }) => {
                let free = (entries.taken.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
                entries.taken = entries.waiting.range(free).next().copied().max(is_key.then_some(time));
                entries.taken?
            }
            _ => time_of(sample)?,
        };
        entries.waiting.remove(&time);
        Some(time)
    }

    pub fn take_before(&self, time: Time) -> Vec<Time> {
        let waiting = &mut lock(&self.0).waiting;
        std::iter::from_fn(|| {
            waiting.first().is_some_and(|&first| first < time).then(|| waiting.pop_first())?
        })
        .collect()
    }
}
