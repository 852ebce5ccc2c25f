//! Video as it was compressed. Times here are the decoder's own, in nanoseconds.

#[derive(Debug, Clone)]
pub struct Packet {
    pub data: Vec<u8>,
    pub pts: Option<u64>,
    pub dts: Option<u64>,
    pub duration: Option<u64>,
    pub is_key: bool,
    /// GStreamer's description of the codec, where that begins or changes.
    pub caps: Option<String>,
    /// Whether it needs a new decoder, because it owes nothing to the packets before it.
    pub restarts: bool,
}

/// What a decoder needs to go on from one frame to the next.
#[derive(Debug, Clone)]
pub struct Coded {
    /// In decoding order. A frame whose packet came with an earlier one has none.
    pub packets: Vec<Packet>,
    /// Which of the decoder's pictures this frame is.
    pub pts: Option<u64>,
    /// Where packets have no times, and a decoder makes them up: how many of its pictures came before.
    pub ordinal: Option<u64>,
}
