//! Mends the segments of GStreamer's demuxers, so that a file has the frames and times that FFmpeg shows.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use gst::prelude::*;
use gst::{ClockTime, PadProbeData, PadProbeReturn, PadProbeType};
use gstreamer as gst;
use scanpath_engine::data::Time;
use scanpath_engine::locks::lock;

#[derive(Clone, Default)]
pub struct Segments {
    /// The nanoseconds that have been added to the demuxer's own times.
    added: Arc<AtomicI64>,
}

impl Segments {
    /// Watches the pads of whichever demuxer `bin` comes to hold.
    pub fn mend(bin: &gst::Bin, is_a_file: bool) -> Self {
        let segments = Self::default();
        let shared = segments.clone();
        bin.connect_deep_element_added(move |_, _, element| {
            let shared = shared.clone();
            match element.factory().map(|factory| factory.name()).as_deref() {
                Some("qtdemux") => _ = element.connect_pad_added(|_, pad| keep_last_frames(pad)),
                Some("matroskademux" | "tsdemux") if is_a_file => {
                    element.connect_pad_added(move |_, pad| shared.count_from_the_files_zero(pad));
                }
                _ => {}
            }
        });
        segments
    }

    /// What to ask the demuxer for, to get to `time`.
    pub fn demuxers_time(&self, time: Time) -> Time {
        time.counted_from(Time::from_nanos(self.added.load(Relaxed)))
    }

    /// Matroska's and MPEG-TS's demuxers count from the earliest timestamp that they have met so far. That
    /// changes as they read on, and so differs between tracks.
    fn count_from_the_files_zero(&self, pad: &gst::Pad) {
        let added = self.added.clone();
        pad.add_probe(PadProbeType::EVENT_DOWNSTREAM, move |_, probe| {
            if let Some(PadProbeData::Event(event)) = &mut probe.data
                && let gst::EventView::Segment(view) = event.view()
                && let Ok(mut segment) = view.segment().clone().downcast::<ClockTime>()
                && let Some((start, time)) = segment.start().zip(segment.time())
            {
                added.store(start.nseconds().wrapping_sub(time.nseconds()) as i64, Relaxed);
                segment.set_time(start);
                *event = gst::event::Segment::builder(&segment).seqnum(event.seqnum()).build();
            }
            PadProbeReturn::Ok
        });
    }
}

/// In an MP4 file with no edit list, B-frames delay every frame but not the end, which would cut off the last
/// ones. A fragmented file that is cut short gets a new end with each fragment.
fn keep_last_frames(pad: &gst::Pad) {
    if !pad.name().starts_with("video") {
        return;
    }
    let delay = OnceLock::new();
    let proper_stop = Mutex::new(None);
    pad.add_probe(PadProbeType::BUFFER, move |pad, probe| {
        let event = pad.sticky_event::<gst::event::Segment>(0);
        let segment = event.as_ref().and_then(|event| event.segment().downcast_ref::<ClockTime>());
        let (Some(segment), Some(time)) = (segment, probe.buffer().and_then(|buffer| buffer.pts())) else {
            return PadProbeReturn::Ok;
        };
        let delay = *delay.get_or_init(|| time.saturating_sub(segment.start().unwrap_or_default()));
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
