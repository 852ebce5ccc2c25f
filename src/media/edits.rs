//! Mends two ways in which GStreamer shows other frames of an MP4 file than players and FFmpeg do.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use crate::sync::lock;
use gst::prelude::*;
use gst::{ClockTime, PadProbeReturn, PadProbeType};
use gstreamer as gst;

#[derive(Clone, Default)]
pub struct Edits {
    /// For each edit that hides frames, by its start: whether a frame begins exactly there.
    starts: Arc<Mutex<HashMap<ClockTime, bool>>>,
}

impl Edits {
    /// Watches the packets of whichever MP4 demuxer `bin` comes to hold.
    pub fn watch(bin: &gst::Bin) -> Self {
        let edits = Self::default();
        let shared = edits.clone();
        bin.connect_deep_element_added(move |_, _, element| {
            if element.factory().is_some_and(|factory| factory.name() == "qtdemux") {
                let shared = shared.clone();
                element.connect_pad_added(move |_, pad| {
                    if pad.name().starts_with("video") {
                        shared.watch_pad(pad);
                    }
                });
            }
        });
        edits
    }

    fn watch_pad(&self, pad: &gst::Pad) {
        let (starts, delay, proper_stop) = (self.starts.clone(), OnceLock::new(), Mutex::new(None));
        pad.add_probe(PadProbeType::BUFFER, move |pad, probe| {
            let event = pad.sticky_event::<gst::event::Segment>(0);
            let segment = event.as_ref().and_then(|event| event.segment().downcast_ref::<ClockTime>());
            let (Some(segment), Some(time)) = (segment, probe.buffer().and_then(|buffer| buffer.pts()))
            else {
                return PadProbeReturn::Ok;
            };
            let start = segment.start().unwrap_or_default();
            if time < start + ClockTime::USECOND {
                *lock(&starts).entry(start).or_default() |= time + ClockTime::USECOND > start;
            }
            // B-frames with no edit list delay every frame but not the end, which would cut off the last
            // ones. A fragmented file that is cut short gets a new end with each fragment.
            let delay = *delay.get_or_init(|| time.saturating_sub(start));
            if !delay.is_zero() && segment.stop() != *lock(&proper_stop) {
                let stop = segment.stop().map(|stop| stop.saturating_add(delay));
                *lock(&proper_stop) = stop;
                let mut longer = segment.clone();
                longer.set_stop(stop);
                pad.push_event(gst::event::Segment::new(&longer));
            }
            PadProbeReturn::Ok
        });
    }

    /// Whether `sample` began before its edit, and has only been moved to the edit's start by the decoder.
    pub fn hides(&self, sample: &gst::Sample) -> bool {
        let start = sample.segment().and_then(|segment| segment.downcast_ref::<ClockTime>()?.start());
        let moved = start.filter(|&start| sample.buffer().and_then(|buffer| buffer.pts()) == Some(start));
        moved.is_some_and(|start| lock(&self.starts).get(&start) == Some(&false))
    }
}
