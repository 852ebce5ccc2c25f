//! Copies compressed video on its way into the decoder, for a run log.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use gst::prelude::*;
use gst::{ClockTime, PadProbeReturn, PadProbeType};
use gstreamer as gst;
use scanpath_engine::data::{Coded, Packet};
use scanpath_engine::locks::lock;

#[derive(Default)]
struct Tapped {
    waiting: VecDeque<Packet>,
    /// `None` at the start and after a seek.
    caps: Option<gst::Caps>,
    /// Whether there is a decoder at all.
    is_on: bool,
    /// Whether any packet has had no time.
    is_untimed: bool,
}

/// Keeps what goes into a pipeline's video decoder until a frame claims it.
#[derive(Clone, Default)]
pub struct PacketTap(Arc<Mutex<Tapped>>);

pub(crate) fn packet_of(buffer: &gst::BufferRef, caps: Option<String>, restarts: bool) -> Packet {
    Packet {
        data: buffer.map_readable().map(|bytes| bytes.to_vec()).unwrap_or_default(),
        pts: buffer.pts().map(ClockTime::nseconds),
        dts: buffer.dts().map(ClockTime::nseconds),
        duration: buffer.duration().map(ClockTime::nseconds),
        is_key: !buffer.flags().contains(gst::BufferFlags::DELTA_UNIT),
        caps,
        restarts,
    }
}

impl PacketTap {
    /// Taps the video decoder in `pipeline`, which is that of a live input.
    pub fn on(pipeline: &gst::Bin) -> Self {
        let tap = Self::default();
        let shared = tap.clone();
        pipeline.connect_deep_element_added(move |_, _, element| {
            if let Some(pad) =
                element.static_pad("sink").filter(|_| element.is::<gstreamer_video::VideoDecoder>())
            {
                let tap = shared.clone();
                pad.add_probe(PadProbeType::BUFFER | PadProbeType::EVENT_FLUSH, move |pad, probe| {
                    match probe.buffer() {
                        Some(buffer) => tap.add(buffer, pad.current_caps()),
                        None => *tap.lock() = Tapped::default(),
                    }
                    PadProbeReturn::Ok
                });
            }
        });
        tap
    }

    fn lock(&self) -> MutexGuard<'_, Tapped> {
        lock(&self.0)
    }

    pub fn add(&self, buffer: &gst::Buffer, caps: Option<gst::Caps>) {
        let mut tapped = self.lock();
        let restarts = tapped.caps.is_none();
        let described = caps.as_ref().filter(|_| caps != tapped.caps).map(ToString::to_string);
        tapped.caps = caps;
        tapped.is_on = true;
        tapped.is_untimed |= buffer.pts().is_none();
        tapped.waiting.push_back(packet_of(buffer, described, restarts));
    }

    /// The unclaimed packets up to that of the picture `pts`. `None` if the video was never compressed.
    pub fn claim(&self, pts: Option<u64>, ordinal: Option<u64>) -> Option<Coded> {
        let mut tapped = self.lock();
        let own = tapped.waiting.iter().position(|packet| packet.pts == pts);
        // If packets have no timestamps, all are taken, since the picture's own packet must be among them.
        tapped.is_untimed |= pts.is_none();
        let untimed = tapped.is_untimed;
        let count = if untimed { tapped.waiting.len() } else { own.map_or(0, |index| index + 1) };
        tapped.is_on.then(|| Coded {
            packets: tapped.waiting.drain(..count).collect(),
            pts,
            ordinal: ordinal.filter(|_| untimed),
        })
    }
}
