//! Reads the pictures of one video file, with their times.

use std::path::Path;
use std::time::Duration;

use gstreamer as gst;
use gstreamer_video::VideoInfo;

use super::pixels::DecodedPixels;
use super::track::{Pulled, Track, TrackKind, stream_time};
use crate::data::{Orientation, Picture, Size, Time};
use crate::error::{Error, Result};

/// How long a picture lasts if nothing says.
const USUAL_LENGTH: Duration = Duration::from_millis(40);

pub struct Decoded {
    /// Counted from the first picture.
    pub time: Time,
    /// As the container gives it.
    pub length: Duration,
    pub picture: Picture,
}

pub struct VideoReader {
    track: Track,
    first: Option<gst::Sample>,
    orientation: Orientation,
    /// Of the first picture, as displayed.
    pub size: Size,
    /// The first picture's time in the file.
    pub origin: Time,
    /// Where the last picture ends in the file.
    end: Time,
}

impl VideoReader {
    pub fn open(path: &Path) -> Result<Self> {
        super::init()?;
        let caps = gst::Caps::new_empty_simple("video/x-raw");
        let (track, first) = Track::open(path, TrackKind::Video, &[], &caps)?
            .ok_or_else(|| Error::in_file(path, "it has no video track"))?;
        let origin = first
            .segment()
            .zip(first.buffer())
            .and_then(|(segment, buffer)| stream_time(segment, buffer))
            .unwrap_or_default();
        let orientation = orientation(track.tag("image-orientation").as_deref().unwrap_or_default());
        let mut reader = Self { track, first: None, orientation, size: Size::new(0, 0), origin, end: origin };
        reader.size = reader.decoded(&first)?.picture.size();
        reader.end = origin;
        reader.first = Some(first);
        Ok(reader)
    }

    pub fn pull(&mut self) -> Result<Pulled<Decoded>> {
        Ok(match self.first.take().map_or_else(|| self.track.pull(), Pulled::Item) {
            Pulled::Item(sample) => Pulled::Item(self.decoded(&sample)?),
            Pulled::Idle => Pulled::Idle,
            Pulled::End => {
                self.track.report_end(self.end);
                Pulled::End
            }
        })
    }

    fn decoded(&mut self, sample: &gst::Sample) -> Result<Decoded> {
        let info = sample.caps().and_then(|caps| VideoInfo::from_caps(caps).ok());
        let Some((buffer, info)) = sample.buffer_owned().zip(info) else {
            return Err(Error::in_file(&self.track.path, "the decoder gave a frame with no format"));
        };
        if info.width().max(info.height()) > Size::MAX_SIDE {
            return Err(Error::in_file(
                &self.track.path,
                format!("its frames are over the limit of {} pixels a side", Size::MAX_SIDE),
            ));
        }
        // Only a bare stream, outside any container, has pictures with no time.
        let time = sample.segment().and_then(|segment| stream_time(segment, &buffer)).unwrap_or(self.end);
        let length = buffer.duration().map_or(USUAL_LENGTH, Into::into);
        self.end = time + length;
        let picture = Picture::new(DecodedPixels { buffer, info }, self.orientation);
        Ok(Decoded { time: mend_rounding(time.counted_from(self.origin).nanos()), length, picture })
    }
}

/// GStreamer rounds each of several terms down, which can leave 0.1 s as 99,999,999 ns, and so a gaze
/// sample of that instant with the wrong frame. The usual frame rates all fall on ticks of 9 MHz.
fn mend_rounding(nanos: i64) -> Time {
    let ticks = (i128::from(nanos) * 9 + 500).div_euclid(1000);
    let exact = (ticks * 1000 + 4).div_euclid(9) as i64;
    Time::from_nanos(if exact.abs_diff(nanos) <= 2 { exact } else { nanos })
}

fn orientation(tag: &str) -> Orientation {
    let (mirror_x, mirror_y, transpose) = match tag {
        "rotate-90" => (false, true, true),
        "rotate-180" => (true, true, false),
        "rotate-270" => (true, false, true),
        "flip-rotate-0" => (true, false, false),
        "flip-rotate-90" => (false, false, true),
        "flip-rotate-180" => (false, true, false),
        "flip-rotate-270" => (true, true, true),
        _ => (false, false, false),
    };
    Orientation { mirror_x, mirror_y, transpose }
}
