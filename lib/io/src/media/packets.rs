//! Decodes the compressed video of a run log.

use std::str::FromStr;
use std::time::Duration;

use gstreamer::{self as gst, ClockTime};
use gstreamer_app::AppSrc;
use scanpath_engine::data::{Colour, Orientation, Packet, Picture};
use scanpath_engine::error::{Error, Result};

use super::input::Input;
use super::pipeline::build::Wanted;
use super::pipeline::track::{Pulled, Track};
use super::pixels::decoded_pixels;

/// A decoder that gives nothing for this long needs more packets first.
const HUNGRY_AFTER: Duration = Duration::from_millis(20);

pub struct PacketDecoder {
    source: AppSrc,
    track: Track,
}

impl PacketDecoder {
    /// `first` must describe its codec.
    pub fn new(first: &Packet) -> Result<Self> {
        super::init()?;
        let source = AppSrc::builder()
            .format(gst::Format::Time)
            .caps(&caps_of(first.caps.as_deref().unwrap_or_default())?)
            .build();
        let track = Track::start(&Input::Packets(source.clone()), Wanted::Pictures { with_packets: false })?;
        Ok(Self { source, track })
    }

    pub fn push(&self, packet: &Packet) -> Result<()> {
        if let Some(caps) = &packet.caps {
            self.source.set_caps(Some(&caps_of(caps)?));
        }
        let time = |nanos: Option<u64>| nanos.filter(|&nanos| nanos < u64::MAX).map(ClockTime::from_nseconds);
        let mut buffer = gst::Buffer::from_slice(packet.data.clone());
        let fields = buffer.make_mut();
        fields.set_pts(time(packet.pts));
        fields.set_dts(time(packet.dts));
        fields.set_duration(time(packet.duration));
        fields.set_flags(if packet.is_key {
            gst::BufferFlags::empty()
        } else {
            gst::BufferFlags::DELTA_UNIT
        });
        // A decoder that has failed ends its track, which is where that is counted.
        let _ = self.source.push_buffer(buffer);
        Ok(())
    }

    pub fn end(&self) {
        let _ = self.source.end_of_stream();
    }

    /// The next picture with its `pts`. `colour` overrides what the stream says of itself.
    pub fn pull(
        &mut self,
        orientation: Orientation,
        colour: Option<Colour>,
    ) -> Result<Pulled<(Option<u64>, Picture)>> {
        Ok(match self.track.pull_within(HUNGRY_AFTER).unwrap_or(Pulled::Idle) {
            Pulled::Item(sample) => {
                let mut pixels = decoded_pixels(&sample, &self.track.input)?;
                pixels.colour = colour;
                Pulled::Item((
                    pixels.buffer.pts().map(ClockTime::nseconds),
                    Picture::new(pixels, orientation),
                ))
            }
            Pulled::Idle => Pulled::Idle,
            Pulled::End => Pulled::End,
        })
    }
}

fn caps_of(text: &str) -> Result<gst::Caps> {
    let is_video = text.starts_with("video/") || text.starts_with("image/");
    gst::Caps::from_str(text)
        .ok()
        .filter(|caps| is_video && caps.is_fixed())
        .ok_or_else(|| Error::input("the run log is damaged: its video names no codec"))
}
