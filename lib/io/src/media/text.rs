//! Text that comes through GStreamer: a container's timed text track, or whatever a description yields.

use gstreamer as gst;
use scanpath_engine::data::Time;
use scanpath_engine::error::Result;

use super::containers::times::time_of;
use super::input::Input;
use super::live::connection::Arrival;
use super::pipeline::build::Wanted;
use super::pipeline::track::Track;

pub struct TextReader(Track);

pub struct TextPiece {
    pub bytes: Vec<u8>,
    /// The piece's time in the input, if it has one.
    pub time: Option<Time>,
    /// Whether it is a datagram or a cue, and not a stretch of a stream that may be cut anywhere.
    pub is_whole: bool,
}

fn piece(sample: &gst::Sample) -> TextPiece {
    let buffer = sample.buffer();
    let bytes = buffer.and_then(|buffer| buffer.map_readable().ok()).map(|bytes| bytes.to_vec());
    let has_sender = |buffer: &gst::BufferRef| {
        buffer.iter_meta::<gst::Meta>().any(|meta| meta.api().name() == "GstNetAddressMetaAPI")
    };
    let is_whole = buffer.is_some_and(|buffer| buffer.duration().is_some() || has_sender(buffer));
    TextPiece { bytes: bytes.unwrap_or_default(), time: time_of(sample), is_whole }
}

impl TextReader {
    /// The reader and its first piece, unless `input` has no text.
    pub fn open(input: &Input) -> Result<Option<(Self, TextPiece)>> {
        Ok(Track::open(input, Wanted::Text)?.map(|(track, first)| (Self(track), piece(&first))))
    }

    pub fn next_piece(&mut self) -> Option<TextPiece> {
        self.0.next_sample().as_ref().map(piece)
    }

    /// Warns if the text, whose last time was `end`, was cut short.
    pub fn report_end(&self, end: Time) {
        if self.0.decoding.seen().error.is_some() {
            self.0.report_end(Time::ZERO..end);
        }
    }
}

impl Arrival {
    pub fn text(&self) -> TextPiece {
        piece(&self.sample)
    }
}
