//! The frames, gaze and annotations that Pupil Capture publishes.

use std::time::Duration;

use rmpv::Value;
use scanpath_engine::data::{Channel, Colour, Event, Layout, Orientation, OwnedPixels, Picture, Size, Time};

use crate::devices::reading::Reading;
pub use crate::formats::gaze::pupil_core_sample as gaze;
use crate::formats::pictures::jpeg;
use crate::media::Decoded;

/// Follows the frames' indices, which begin again when Pupil Capture does.
#[derive(Default)]
pub struct Frames(Option<u64>);

impl Frames {
    pub fn skipped_before(&mut self, header: &Value) -> usize {
        let index = header["index"].as_u64();
        let last = self.0;
        self.0 = index;
        index.zip(last).map_or(0, |(index, last)| index.saturating_sub(last).saturating_sub(1) as usize)
    }
}

/// Any client can change the format, so each frame's header is read.
pub fn picture(header: &Value, bytes: &[u8]) -> Option<Reading> {
    let picture = match header["format"].as_str()? {
        "jpeg" => jpeg::decode(bytes)?,
        format => {
            let side = |name: &str| u32::try_from(header[name].as_u64()?).ok();
            let layout =
                layout(format, Size::new(side("width")?, side("height")?).checked().ok()?, bytes.len())?;
            Picture::new(OwnedPixels { layout, planes: vec![bytes.to_vec()] }, Orientation::default())
        }
    };
    Some(Reading::Picture(Decoded::of(picture)))
}

/// `None` unless `length` bytes fit the format.
fn layout(format: &str, size: Size, length: usize) -> Option<Layout> {
    let width = size.width as usize;
    let area = size.area();
    let channel = |offset, step, stride, shift| Channel { plane: 0, offset, step, stride, shift };
    let luma = channel(0, 1, width, [0, 0]);
    let (channels, colour) = match format {
        "bgr" if length == 3 * area => {
            ([2, 1, 0].map(|offset| channel(offset, 3, 3 * width, [0, 0])), Colour::RGB)
        }
        "gray" if length == area => ([luma; 3], Colour::RGB),
        "yuv" => {
            // The planes of colour are as the camera's JPEG had them.
            let plane = |[across, down]: [u32; 2]| {
                Size::new(size.width.div_ceil(1 << across), size.height.div_ceil(1 << down))
            };
            let shift = [[1, 0], [1, 1], [0, 0]]
                .into_iter()
                .find(|&shift| length == area + 2 * plane(shift).area())?;
            let chroma = |offset| channel(offset, 1, plane(shift).width as usize, shift);
            ([luma, chroma(area), chroma(area + plane(shift).area())], Colour::yuv(0.299, 0.114, true))
        }
        _ => return None,
    };
    Some(Layout { size, channels, colour })
}

pub fn annotation(header: &Value) -> Option<Reading> {
    let length = Duration::try_from_secs_f64(header["duration"].as_f64().unwrap_or(0.0)).unwrap_or_default();
    Some(Reading::Event(Event::new(Time::ZERO..Time::ZERO + length, header["label"].as_str()?.to_owned())))
}
