//! Attaches a packet's time to it as metadata, which the decoder copies to the picture. Decoders change a
//! picture's timestamp if it is missing, goes back or lies before an edit, and then often all later ones too.

use std::sync::LazyLock;

use gst::ClockTime;
use gstreamer as gst;
use scanpath_engine::data::Time;

static MARK_CAPS: LazyLock<gst::Caps> = LazyLock::new(|| gst::Caps::new_empty_simple("timestamp/x-scanpath"));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// An edit or a seek leaves its picture out.
    Hidden,
    Shown(Time),
    /// AVI and MPEG-PS only have a time for each place in the file, and B-frames are shown in another order.
    Place {
        time: Time,
        is_key: bool,
    },
}

impl Mark {
    pub fn put_on(self, buffer: &mut gst::BufferRef) {
        let (time, kind) = match self {
            Self::Hidden => (Time::ZERO, 0),
            Self::Shown(time) => (time, 1),
            Self::Place { time, is_key } => (time, 2 + u64::from(is_key)),
        };
        let [time, kind] = [time.nanos().max(0) as u64, kind].map(ClockTime::from_nseconds);
        gst::ReferenceTimestampMeta::add(buffer, &MARK_CAPS, time, kind);
    }

    pub fn on(buffer: &gst::BufferRef) -> Option<Self> {
        let meta = buffer
            .iter_meta::<gst::ReferenceTimestampMeta>()
            .find(|meta| *meta.reference() == **MARK_CAPS)?;
        let time = Time::from_nanos(meta.timestamp().nseconds() as i64);
        Some(match meta.duration()?.nseconds() {
            0 => Self::Hidden,
            1 => Self::Shown(time),
            kind => Self::Place { time, is_key: kind == 3 },
        })
    }
}
