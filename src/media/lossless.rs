//! Encodes exactly the pixels that a picture shows, and none that it has cropped away.

use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::{AppSink, AppSrc};
use gstreamer_video::{VideoFormat, VideoInfo};

use super::tap::packet_of;
use super::{Pipeline, element};
use crate::data::{Coded, Colour, Layout, Picture, Rect};
use crate::error::{Error, Result};

const FRAME_NANOS: u64 = 40_000_000;

#[derive(Default)]
pub struct LosslessEncoder {
    running: Option<Running>,
    count: u64,
}

struct Running {
    info: VideoInfo,
    source: AppSrc,
    sink: AppSink,
    _pipeline: Pipeline,
}

impl Running {
    fn start(info: VideoInfo) -> Result<Self> {
        let source =
            AppSrc::builder().caps(&info.to_caps().map_err(Error::failed)?).format(gst::Format::Time).build();
        let caps = gst::Caps::builder("video/x-h264")
            .field("stream-format", "byte-stream")
            .field("profile", "high-4:4:4")
            .build();
        let (encoder, sink) = (element("x264enc")?, AppSink::builder().caps(&caps).sync(false).build());
        for (name, value) in [
            ("speed-preset", "ultrafast"),
            ("tune", "zerolatency"),
            ("pass", "quant"),
            ("quantizer", "0"),
            ("qp-min", "0"),
        ] {
            encoder.set_property_from_str(name, value);
        }
        let (pipeline, elements) =
            (Pipeline(gst::Pipeline::new()), [source.upcast_ref(), &encoder, sink.upcast_ref()]);
        pipeline
            .0
            .add_many(elements)
            .and_then(|()| gst::Element::link_many(elements))
            .map_err(Error::failed)?;
        pipeline.0.set_state(gst::State::Playing).map_err(Error::failed)?;
        Ok(Self { info, source, sink, _pipeline: pipeline })
    }
}

/// The three channels of `part` as planes, whatever they stand for. Halved colour stays halved if it can.
fn planes(layout: &Layout, from: &[&[u8]], part: Rect) -> Result<(VideoInfo, Vec<u8>)> {
    let is_even =
        [part.x, part.y, part.size.width, part.size.height].iter().all(|length| length.is_multiple_of(2));
    let is_halved = is_even && layout.channels.map(|channel| channel.shift) == [[0, 0], [1, 1], [1, 1]];
    let format = if is_halved { VideoFormat::I420 } else { VideoFormat::Y444 };
    let info = VideoInfo::builder(format, part.size.width, part.size.height)
        .fps((25, 1))
        .build()
        .map_err(Error::failed)?;
    let mut bytes = vec![0; info.size()];
    for (index, channel) in layout.channels.iter().enumerate() {
        let step = if is_halved && index > 0 { 2 } else { 1 };
        let rows = bytes[info.offset()[index]..].chunks_mut(info.stride()[index] as usize);
        for (row, y) in rows.zip((part.y..part.y + part.size.height).step_by(step)) {
            let line =
                &from[channel.plane][channel.offset + (y >> channel.shift[1]) as usize * channel.stride..];
            if channel.step == 1 && 1 << channel.shift[0] == step {
                let width = part.size.width as usize / step;
                row[..width].copy_from_slice(&line[part.x as usize / step..][..width]);
            } else {
                let columns = (part.x..part.x + part.size.width).step_by(step);
                row.iter_mut()
                    .zip(columns)
                    .for_each(|(value, x)| *value = line[(x >> channel.shift[0]) as usize * channel.step]);
            }
        }
    }
    Ok((info, bytes))
}

impl LosslessEncoder {
    /// The picture, not yet turned, and what its channels mean.
    pub fn encode(&mut self, picture: &Picture) -> Result<(Coded, Colour)> {
        super::init()?;
        let part = picture.stored_rect(picture.size().into());
        let (made, colour) = picture.read(|layout, from| (planes(layout, from, part), layout.colour))?;
        let (info, bytes) = made?;
        let restarts = self.running.as_ref().is_none_or(|running| running.info != info);
        let running = match self.running.take().filter(|_| !restarts) {
            Some(running) => self.running.insert(running),
            None => self.running.insert(Running::start(info)?),
        };
        let mut buffer = gst::Buffer::from_mut_slice(bytes);
        buffer.make_mut().set_pts(gst::ClockTime::from_nseconds(self.count * FRAME_NANOS));
        self.count += 1;
        let sample = running
            .source
            .push_buffer(buffer)
            .ok()
            .and_then(|_| running.sink.try_pull_sample(gst::ClockTime::from_seconds(10)));
        let Some((buffer, caps)) = sample.as_ref().and_then(|sample| sample.buffer().zip(sample.caps()))
        else {
            return Err(Error::failed(format!(
                "x264 cannot encode a picture of {}; it needs at least 16 pixels a side",
                part.size
            )));
        };
        let packet = packet_of(buffer, restarts.then(|| caps.to_string()), restarts);
        Ok((Coded { pts: packet.pts, ordinal: None, packets: vec![packet] }, colour))
    }
}
