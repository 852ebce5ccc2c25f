//! Encodes a small copy of a video that a browser can decode frame by frame.

use gstreamer_video::{VideoFormat, VideoInfo};

use super::x264::X264;
use crate::compute::Compute;
use crate::data::{Picture, Size};
use crate::error::{Error, Result};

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

    /// Makes the next picture one that decoding can start from.
    pub fn ask_for_a_key_frame(&self) {
        self.encoder.ask_for_a_key_frame();
    }

    pub fn encode(&mut self, picture: &Picture, compute: &dyn Compute) -> Result<Vec<u8>> {
        super::init()?;
        let size = picture.size().shrunk_for_encoding(self.largest);
        let info = VideoInfo::builder(VideoFormat::Rgb, size.width, size.height).fps((25, 1)).build();
        Ok(self.encoder.encode(info.map_err(Error::failed)?, compute.rgb(picture, size)?)?.data)
    }
}
