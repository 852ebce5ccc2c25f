//! Video as it was compressed. Times here are the decoder's own, in nanoseconds.

#[derive(Debug, Clone)]
pub struct Packet {
    pub data: Vec<u8>,
    pub pts: Option<u64>,
    pub dts: Option<u64>,
    pub duration: Option<u64>,
    pub is_key: bool,
    /// GStreamer's caps. They are set on the first packet and wherever they change.
    pub caps: Option<String>,
    /// Whether it needs a new decoder, because it does not depend on the packets before it.
    pub restarts: bool,
}

/// What a decoder needs to go on from one frame to the next.
#[derive(Debug, Clone)]
pub struct Coded {
    /// In decoding order. A frame whose packet came with an earlier one has none.
    pub packets: Vec<Packet>,
    /// The presentation timestamp, which identifies this frame among the decoder's output.
    pub pts: Option<u64>,
    /// The frame's index in the decoder's output, for packets without timestamps, where the decoder invents
    /// them.
    pub ordinal: Option<u64>,
}
