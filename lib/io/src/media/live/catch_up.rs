//! Lets a live decoder that has fallen behind skip to the next key frame. Otherwise it would stay behind, and
//! all of its frames would come too late.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gst::prelude::*;
use gstreamer as gst;

const FURTHEST_BEHIND: gst::ClockTime = gst::ClockTime::SECOND;

/// How long ago `buffer` reached the pipeline.
fn lag(pad: &gst::Pad, buffer: &gst::BufferRef) -> Option<gst::ClockTime> {
    let segment = pad.sticky_event::<gst::event::Segment>(0)?;
    let arrived = segment.segment().downcast_ref::<gst::ClockTime>()?.to_running_time(buffer.pts()?)?;
    pad.parent_element()?.current_running_time()?.checked_sub(arrived)
}

/// `count` is called for each frame that is skipped.
pub fn allow(pipeline: &gst::Pipeline, count: impl Fn() + Send + Sync + 'static) {
    let count = Arc::new(count);
    pipeline.connect_deep_element_added(move |_, _, element| {
        let Some(pad) = element.static_pad("sink").filter(|_| element.is::<gstreamer_video::VideoDecoder>())
        else {
            return;
        };
        let count = count.clone();
        let is_skipping = AtomicBool::new(false);
        pad.add_probe(gst::PadProbeType::BUFFER, move |pad, probe| {
            let skips = probe.buffer().is_some_and(|buffer| {
                buffer.flags().contains(gst::BufferFlags::DELTA_UNIT)
                    && (is_skipping.load(Relaxed) || lag(pad, buffer) > Some(FURTHEST_BEHIND))
            });
            is_skipping.store(skips, Relaxed);
            if skips {
                count();
            }
            if skips { crate::media::discard(probe) } else { gst::PadProbeReturn::Ok }
        });
    });
}
