//! Decodes the compressed video of a run log.

use std::str::FromStr;

use gstreamer::{self as gst, ClockTime};
use scanpath_engine::data::{self, Colour, Orientation, Picture, Time};
use scanpath_engine::error::{Error, Result};

use super::decoder::all_of_time;
use super::in_order::{InOrder, Shown};
use super::on_demand::OnDemand;
use crate::media::demux::{Grouper, Packet};
use crate::media::input::Input;

/// Decodes one run of a log's packets: from a packet with `restarts` set up to the next such packet.
pub struct LogDecoder {
    caps: gst::Caps,
    count: u64,
    grouper: Grouper,
    in_order: Option<InOrder>,
    decoders: OnDemand,
}

/// A decoded picture that has not been matched with its frame yet.
pub struct LoggedPicture {
    shown: Shown,
    decoders: OnDemand,
}

impl LoggedPicture {
    pub fn pts(&self) -> Option<u64> {
        self.shown.sample.buffer()?.pts().map(ClockTime::nseconds)
    }

    /// `colour` overrides the stream's own colorimetry.
    pub fn into_picture(
        self,
        time: Time,
        orientation: Orientation,
        colour: Option<Colour>,
    ) -> Result<Picture> {
        self.shown.picture(&Input::Log, &self.decoders, time, orientation, colour)
    }
}

impl LogDecoder {
    /// `first` must describe its codec.
    pub fn new(first: &data::Packet) -> Result<Self> {
        crate::media::init()?;
        Ok(Self {
            caps: caps_of(first.caps.as_deref().unwrap_or_default())?,
            count: 0,
            grouper: Grouper::default(),
            in_order: None,
            decoders: OnDemand::new(&Input::Log),
        })
    }

    pub fn push(&mut self, logged: &data::Packet) -> Result<()> {
        if let Some(caps) = &logged.caps {
            self.caps = caps_of(caps)?;
        }
        let time = |nanos: Option<u64>| nanos.filter(|&nanos| nanos < u64::MAX).map(ClockTime::from_nseconds);
        let mut buffer = gst::Buffer::from_slice(logged.data.clone());
        let fields = buffer.make_mut();
        fields.set_pts(time(logged.pts));
        fields.set_dts(time(logged.dts));
        fields.set_duration(time(logged.duration));
        if !logged.is_key {
            fields.set_flags(gst::BufferFlags::DELTA_UNIT);
        }
        let packet = Packet::new(buffer, self.caps.clone(), all_of_time(), self.count);
        self.count += 1;
        self.grouper.add(&packet);
        let group = self.grouper.current.as_ref().expect("it has just been given a packet");
        let in_order = match &mut self.in_order {
            Some(in_order) => in_order,
            None => self.in_order.insert(InOrder::new(&Input::Log, group, None)?),
        };
        in_order.push(packet, group, self.grouper.previous.as_ref());
        Ok(())
    }

    /// After this, [`Self::pull`] gives all that is left.
    pub fn end(&mut self) {
        if let Some(in_order) = &mut self.in_order {
            in_order.end();
        }
    }

    /// The next picture. `None` if the decoder needs more packets, or has given all its pictures.
    pub fn pull(&mut self) -> Result<Option<LoggedPicture>> {
        let Some(in_order) = &mut self.in_order else { return Ok(None) };
        Ok(in_order.pull()?.map(|shown| LoggedPicture { shown, decoders: self.decoders.clone() }))
    }
}

fn caps_of(text: &str) -> Result<gst::Caps> {
    let is_video = text.starts_with("video/") || text.starts_with("image/");
    gst::Caps::from_str(text)
        .ok()
        .filter(|caps| is_video && caps.is_fixed())
        .ok_or_else(|| Error::input("the run log is damaged: its video names no codec"))
}
