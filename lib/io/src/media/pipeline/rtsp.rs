//! Sets up RTSP sources, and reads the times that their servers report.

use std::time::Duration;

use gst::prelude::*;
use gstreamer as gst;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

/// How long a source waits for UDP packets that are out of order, in milliseconds.
const LATENCY: u32 = 200;
const NTP_TO_UNIX: Duration = Duration::from_secs(2_208_988_800);
const ADD_STAMPS: &str = "add-reference-timestamp-meta";

/// With `is_stamped`, packets come over TCP, wait for nothing, and carry their sender's time.
pub fn configure(decoder: &gst::Element, is_stamped: bool) -> Result<()> {
    if is_stamped && crate::media::element("rtspsrc")?.find_property(ADD_STAMPS).is_none() {
        return Err(Error::failed("reading a device's own clock over RTSP needs GStreamer 1.22 or later"));
    }
    let Some(bin) = decoder.downcast_ref::<gst::Bin>() else { return Ok(()) };
    bin.connect("source-setup", false, move |arguments| {
        let source =
            arguments[1].get::<gst::Element>().ok().filter(|source| source.type_().name() == "GstRTSPSrc")?;
        source.set_property("latency", if is_stamped { 0 } else { LATENCY });
        if is_stamped {
            source.set_property_from_str("protocols", "tcp");
            source.set_property(ADD_STAMPS, true);
        }
        None
    });
    // After a lost packet, a decoder would show parts of older pictures until the next key frame.
    bin.connect_deep_element_added(move |_, _, element| {
        if is_stamped && element.find_property("wait-for-keyframe").is_some() {
            element.set_property("wait-for-keyframe", true);
        }
    });
    Ok(())
}

/// When `sample` was captured, since 1970 by its sender's clock. `None` before the sender's first report.
pub fn sender_time(sample: &gst::Sample) -> Option<Time> {
    let stamp = sample.buffer()?.meta::<gst::ReferenceTimestampMeta>()?.timestamp();
    Some(Time::ZERO + Duration::from(stamp) - NTP_TO_UNIX)
}
