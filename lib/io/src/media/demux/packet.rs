//! One packet of video, with what can be known of it without decoding.

use std::sync::LazyLock;
use std::time::Duration;

use gstreamer as gst;
use scanpath_engine::data::Time;

use super::nal::{Framing, NalInfo};
use crate::media::containers::marks::Mark;
use crate::media::containers::times::USUAL_LENGTH;

static SERIAL: LazyLock<gst::Caps> =
    LazyLock::new(|| gst::Caps::new_empty_simple("timestamp/x-scanpath-serial"));

#[derive(Clone)]
pub struct Packet {
    pub buffer: gst::Buffer,
    pub caps: gst::Caps,
    pub segment: gst::Segment,
    /// Its number in decoding order, which a decoder hands on to its picture.
    pub serial: u64,
    pub mark: Option<Mark>,
    /// Whether its own bytes show that it is damaged.
    pub is_damaged: bool,
    /// Whether decoding can begin with it.
    pub is_entry: bool,
    /// Only for H.264 and H.265.
    pub nal: Option<NalInfo>,
    /// Whether it is known to give exactly one picture.
    pub is_one_picture: bool,
}

/// The serial number of the packet that `picture` came from.
pub fn serial_on(picture: &gst::Sample) -> Option<u64> {
    let mut stamps = picture.buffer()?.iter_meta::<gst::ReferenceTimestampMeta>();
    stamps.find(|meta| *meta.reference() == **SERIAL).map(|meta| meta.timestamp().nseconds())
}

impl Packet {
    pub fn new(mut buffer: gst::Buffer, caps: gst::Caps, segment: gst::Segment, serial: u64) -> Self {
        gst::ReferenceTimestampMeta::add(
            buffer.make_mut(),
            &SERIAL,
            gst::ClockTime::from_nseconds(serial),
            None,
        );
        let format = caps.structure(0);
        let codec = format.map_or("", |format| format.name().as_str());
        let framing = format.and_then(Framing::of);
        let mapped = buffer.map_readable().ok();
        let bytes = mapped.as_deref().unwrap_or_default();
        let nal = framing.and_then(|framing| framing.read(bytes));
        let is_damaged = match codec {
            _ if framing.is_some() => nal.is_none(),
            "image/jpeg" => !bytes.starts_with(b"\xff\xd8"),
            "video/x-raw" => false,
            _ => bytes.starts_with(&[0; 8]),
        };
        drop(mapped);

        let is_key = !buffer.flags().contains(gst::BufferFlags::DELTA_UNIT);
        let is_entry = match nal {
            _ if codec == "video/x-raw" => true,
            Some(nal) => nal.is_idr || (is_key && !nal.is_predicted),
            None => is_key && !is_damaged,
        };
        let has_fields = codec == "video/x-h264"
            && format.is_some_and(|format| format.get("coded-picture-structure") != Ok("frame"));
        // A stream with start codes can lose a piece without any sign in its packets.
        let has_lengths = framing.is_some_and(|framing| framing.length_bytes.is_some());
        let is_one_picture =
            has_lengths && !has_fields && nal.is_some_and(|nal| nal.pictures == 1 && !nal.is_unusual);
        Self {
            mark: Mark::on(&buffer),
            buffer,
            caps,
            segment,
            serial,
            is_damaged,
            is_entry,
            nal,
            is_one_picture,
        }
    }

    /// When its picture is shown, if the container says so.
    pub fn shown_at(&self) -> Option<Time> {
        if let Some(Mark::Shown(time)) = self.mark { Some(time) } else { None }
    }

    pub fn length(&self) -> Duration {
        self.buffer.duration().map_or(USUAL_LENGTH, Into::into)
    }

    /// Whether this packet, shown at `own`, can follow one shown at `previous`: it goes back in time by no
    /// more than B-frame reordering explains.
    pub fn may_follow(&self, own: Time, previous: Time) -> bool {
        own + Duration::from_secs(1).max(8 * self.length()) >= previous
    }

    /// Whether no other picture needs it.
    pub fn is_disposable(&self) -> bool {
        self.is_one_picture && self.nal.is_some_and(|nal| !nal.is_reference && !nal.has_headers)
    }

    pub fn is_raw(&self) -> bool {
        self.caps.structure(0).is_some_and(|format| format.name() == "video/x-raw")
    }
}
