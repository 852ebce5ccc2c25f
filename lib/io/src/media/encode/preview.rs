//! Encodes a small copy of a video that a browser can decode frame by frame.

use gstreamer_video::{VideoFormat, VideoInfo};
use scanpath_engine::data::Size;
use scanpath_engine::error::{Error, Result};

use super::x264::X264;

pub struct PreviewEncoder {
    encoder: X264,
    largest: Size,
}

impl PreviewEncoder {
    pub fn for_a_log() -> Self {
        let properties = &[("pass", "quant"), ("quantizer", "30"), ("key-int-max", "30")];
        Self { encoder: X264::new("constrained-baseline", properties), largest: Size::new(640, 640) }
    }

    pub fn for_the_viewer() -> Self {
        let properties = &[("pass", "quant"), ("quantizer", "27"), ("threads", "1")];
        Self { encoder: X264::new("constrained-baseline", properties), largest: Size::new(960, 960) }
    }

    /// Makes the next picture a key frame.
    pub fn ask_for_a_key_frame(&self) {
        self.encoder.ask_for_a_key_frame();
    }

    /// Encodes a picture of `size`. `rgb_at` gives its pixels at the size of the copy.
    pub fn encode(&mut self, size: Size, rgb_at: impl FnOnce(Size) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        crate::media::init()?;
        let size = size.shrunk_for_encoding(self.largest);
        let info = VideoInfo::builder(VideoFormat::Rgb, size.width, size.height).fps((25, 1)).build();
        Ok(self.encoder.encode(info.map_err(Error::failed)?, rgb_at(size)?)?.data)
    }
}
