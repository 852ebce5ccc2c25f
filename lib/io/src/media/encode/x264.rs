//! Encodes pictures as H.264 one at a time, each to one packet at once.

use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::{AppSink, AppSrc};
use gstreamer_video::{UpstreamForceKeyUnitEvent, VideoInfo};
use scanpath_engine::data::Packet;
use scanpath_engine::error::{Error, Result};

use crate::media::pipeline::tap::packet_of;
use crate::media::{Pipeline, element};

const FRAME_NANOS: u64 = 40_000_000;

pub struct X264 {
    profile: &'static str,
    properties: &'static [(&'static str, &'static str)],
    running: Option<Running>,
    count: u64,
}

struct Running {
    info: VideoInfo,
    source: AppSrc,
    sink: AppSink,
    _pipeline: Pipeline,
}

impl X264 {
    pub fn new(profile: &'static str, properties: &'static [(&'static str, &'static str)]) -> Self {
        Self { profile, properties, running: None, count: 0 }
    }

    fn start(&self, info: VideoInfo) -> Result<Running> {
        let source =
            AppSrc::builder().caps(&info.to_caps().map_err(Error::failed)?).format(gst::Format::Time).build();
        let caps = gst::Caps::builder("video/x-h264")
            .field("stream-format", "byte-stream")
            .field("profile", self.profile)
            .build();
        let encoder = element("x264enc")?;
        let sink = AppSink::builder().caps(&caps).sync(false).build();
        let at_once = [("speed-preset", "ultrafast"), ("tune", "zerolatency")];
        for (name, value) in at_once.iter().chain(self.properties) {
            encoder.set_property_from_str(name, value);
        }
        // Other formats must reach the encoder as they are.
        let converter = element(if info.is_rgb() { "videoconvert" } else { "identity" })?;
        let pipeline = Pipeline(gst::Pipeline::new());
        let elements = [source.upcast_ref(), &converter, &encoder, sink.upcast_ref()];
        pipeline
            .0
            .add_many(elements)
            .and_then(|()| gst::Element::link_many(elements))
            .map_err(Error::failed)?;
        pipeline.0.set_state(gst::State::Playing).map_err(Error::failed)?;
        Ok(Running { info, source, sink, _pipeline: pipeline })
    }

    pub fn ask_for_a_key_frame(&self) {
        if let Some(running) = &self.running {
            running.sink.send_event(UpstreamForceKeyUnitEvent::builder().all_headers(true).build());
        }
    }

    /// `info` describes `bytes`. When it changes, the stream starts anew.
    pub fn encode(&mut self, info: VideoInfo, bytes: Vec<u8>) -> Result<Packet> {
        let (width, height) = (info.width(), info.height());
        let kept = self.running.take().filter(|running| running.info == info);
        let restarts = kept.is_none();
        let running = kept.map_or_else(|| self.start(info), Ok)?;
        let running = self.running.insert(running);
        let mut buffer = gst::Buffer::from_mut_slice(bytes);
        buffer.make_mut().set_pts(gst::ClockTime::from_nseconds(self.count * FRAME_NANOS));
        self.count += 1;
        let pushed = running.source.push_buffer(buffer).ok();
        let sample = pushed.and_then(|_| running.sink.try_pull_sample(gst::ClockTime::from_seconds(10)));
        let Some((buffer, caps)) = sample.as_ref().and_then(|sample| sample.buffer().zip(sample.caps()))
        else {
            return Err(Error::failed(format!(
                "x264 cannot encode a picture of {width} × {height}; it needs at least 16 pixels a side"
            )));
        };
        Ok(packet_of(buffer, restarts.then(|| caps.to_string()), restarts))
    }
}
