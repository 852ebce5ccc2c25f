//! Encodes a small copy of a video that a browser can decode frame by frame.

use gstreamer_video::{VideoFormat, VideoInfo};

use super::x264::X264;
use crate::compute::Compute;
use crate::data::{Picture, Size};
use crate::error::{Error, Result};

const LARGEST: Size = Size::new(640, 640);

pub struct PreviewEncoder(X264);

impl Default for PreviewEncoder {
    fn default() -> Self {
        Self(X264::new(
            "constrained-baseline",
            &[("pass", "quant"), ("quantizer", "30"), ("key-int-max", "30")],
        ))
    }
}

impl PreviewEncoder {
    pub fn encode(&mut self, picture: &Picture, compute: &dyn Compute) -> Result<Vec<u8>> {
        super::init()?;
        let Size { width, height } = picture.size().shrunk_to_fit(LARGEST);
        // GStreamer's rows of RGB are multiples of four bytes.
        let size = Size::new((width / 4 * 4).max(16), (height / 2 * 2).max(16));
        let info = VideoInfo::builder(VideoFormat::Rgb, size.width, size.height).fps((25, 1)).build();
        Ok(self.0.encode(info.map_err(Error::failed)?, compute.rgb(picture, size)?)?.data)
    }
}
