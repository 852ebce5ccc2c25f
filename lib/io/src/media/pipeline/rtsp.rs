//! Sets up RTSP sources, and reads the times that their servers report.

use std::time::Duration;

use gst::prelude::*;
use gstreamer as gst;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

/// How long a source waits for UDP packets that are out of order, in milliseconds.
const LATENCY: u32 = 200;
/// The same for a tracker on the local network, whose gaze must not wait long.
const TRACKER_LATENCY: u32 = 40;
/// The name of the reference of our own stamps, which hold a packet's RTP time.
const RTP_CLOCK: &str = "timestamp/x-rtp";
const NTP_TO_UNIX: Duration = Duration::from_secs(2_208_988_800);
const ADD_STAMPS: &str = "add-reference-timestamp-meta";

/// With `is_stamped`, the source is a Neon's phone, and packets carry their sender's time.
pub fn configure(decoder: &gst::Element, is_stamped: bool) -> Result<()> {
    if is_stamped && crate::media::element("rtspsrc")?.find_property(ADD_STAMPS).is_none() {
        return Err(Error::failed("reading a device's own clock over RTSP needs GStreamer 1.22 or later"));
    }
    let Some(bin) = decoder.downcast_ref::<gst::Bin>() else { return Ok(()) };
    bin.connect("source-setup", false, move |arguments| {
        let source =
            arguments[1].get::<gst::Element>().ok().filter(|source| source.type_().name() == "GstRTSPSrc")?;
        source.set_property("latency", if is_stamped { TRACKER_LATENCY } else { LATENCY });
        source.set_property("udp-buffer-size", crate::media::live::udp::BUFFER_BYTES);
        if is_stamped {
            // Over TCP the phone names no channels, so GStreamer would get nothing, and it answers a receiver's
            // report with an error in the middle of a frame.
            source.set_property_from_str("protocols", "udp+tcp");
            source.set_property("do-rtcp", false);
            source.set_property("udp-reconnect", false);
            source.set_property(ADD_STAMPS, true);
        }
        None
    });
    // After a lost packet, a decoder would show parts of older pictures until the next key frame.
    bin.connect_deep_element_added(move |_, _, element| {
        if is_stamped && element.find_property("wait-for-keyframe").is_some() {
            element.set_property("wait-for-keyframe", true);
        }
        let is_a_jitter_buffer = element.type_().name() == "GstRtpJitterBuffer";
        if let Some(pad) = element.static_pad("src").filter(|_| is_stamped && is_a_jitter_buffer) {
            pad.add_probe(gst::PadProbeType::BUFFER, |pad, info| {
                info.buffer_mut().and_then(|packet| add_rtp_time(pad, packet));
                gst::PadProbeReturn::Ok
            });
        }
    });
    Ok(())
}

/// Notes an RTP packet's ticks, and how many make a second, in a way that its decoded picture inherits.
fn add_rtp_time(pad: &gst::Pad, packet: &mut gst::Buffer) -> Option<()> {
    let rate = pad.current_caps()?.structure(0)?.get::<i32>("clock-rate").ok().filter(|&rate| rate > 0)?;
    let mut ticks = [0; 4];
    packet.copy_to_slice(4, &mut ticks).ok()?;
    let [ticks, rate] =
        [u32::from_be_bytes(ticks), rate.unsigned_abs()].map(|it| gst::ClockTime::from_nseconds(it.into()));
    gst::ReferenceTimestampMeta::add(packet.make_mut(), &gst::Caps::new_empty_simple(RTP_CLOCK), ticks, rate);
    Some(())
}

/// The timestamp and the duration of our own stamp on `sample`, or else of GStreamer's.
fn stamp(sample: &gst::Sample, is_rtp: bool) -> Option<(gst::ClockTime, Option<gst::ClockTime>)> {
    let mut stamps = sample.buffer()?.iter_meta::<gst::ReferenceTimestampMeta>();
    let stamp = stamps
        .find(|stamp| stamp.reference().structure(0).is_some_and(|it| it.has_name(RTP_CLOCK)) == is_rtp)?;
    Some((stamp.timestamp(), stamp.duration()))
}

/// How long before `later` an `earlier` sample of the same track was captured.
pub fn lead(earlier: &gst::Sample, later: &gst::Sample) -> Option<Time> {
    let ((from, rate), (to, _)) = (stamp(earlier, true)?, stamp(later, true)?);
    let ticks = (to.nseconds() as u32).wrapping_sub(from.nseconds() as u32).cast_signed();
    Time::from_seconds(f64::from(ticks) / rate?.nseconds() as f64)
}

/// When `sample` was captured, since 1970 by its sender's clock. `None` before the sender's first report.
pub fn sender_time(sample: &gst::Sample) -> Option<Time> {
    Some(Time::ZERO + Duration::from(stamp(sample, false)?.0) - NTP_TO_UNIX)
}
