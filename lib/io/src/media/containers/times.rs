//! The times of GStreamer's buffers.

use std::time::Duration;

use gstreamer as gst;
use scanpath_engine::data::Time;

use super::marks::Mark;

/// The duration of a frame whose container states none.
pub const USUAL_LENGTH: Duration = Duration::from_millis(40);

/// Converts a buffer's timestamp to stream time. The raw timestamp is off with edit lists or B-frames.
pub fn stream_time(segment: &gst::Segment, stamp: gst::ClockTime) -> Option<Time> {
    let nanos = match segment.downcast_ref::<gst::ClockTime>()?.to_stream_time_full(stamp)? {
        gst::Signed::Positive(time) => i64::try_from(time.nseconds()).ok()?,
        gst::Signed::Negative(time) => -i64::try_from(time.nseconds()).ok()?,
    };
    Some(Time::from_nanos(nanos))
}

pub fn time_of(sample: &gst::Sample) -> Option<Time> {
    time_in(sample.segment()?, sample.buffer()?)
}

pub fn time_in(segment: &gst::Segment, buffer: &gst::BufferRef) -> Option<Time> {
    match Mark::on(buffer) {
        Some(Mark::Shown(time)) => Some(time),
        _ => stream_time(segment, buffer.pts()?),
    }
}

/// Makes a file's `time` relative to its first picture, which is at `origin`.
pub fn counted(time: Time, origin: Time) -> Time {
    mend_rounding(time.counted_from(origin).nanos())
}

/// GStreamer rounds each of several terms down, which can leave 0.1 s as 99,999,999 ns, and so a gaze
/// sample of that instant with the wrong frame. The usual frame rates all fall on ticks of 9 MHz.
fn mend_rounding(nanos: i64) -> Time {
    let ticks = (i128::from(nanos) * 9 + 500).div_euclid(1000);
    let exact = (ticks * 1000 + 4).div_euclid(9) as i64;
    Time::from_nanos(if exact.abs_diff(nanos) <= 2 { exact } else { nanos })
}
