//! Writes pictures and sound as H.264 and AAC in a fragmented MP4, which plays however early it is cut off.

use std::path::Path;
use std::time::Duration;

use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::AppSrc;
use gstreamer_audio::{AUDIO_FORMAT_F32, AudioCapsBuilder};
use gstreamer_video::{VideoCapsBuilder, VideoFormat};
use scanpath_engine::data::Size;
use scanpath_engine::error::Result;

use super::Encoding;
use crate::media::element;

pub struct Film {
    encoding: Encoding,
    pictures: AppSrc,
    /// The audio source, and the sample rate that its caps were last set to.
    sound: Option<(AppSrc, u32)>,
}

fn element_with(name: &str, properties: &[(&str, &str)]) -> Result<gst::Element> {
    let element = element(name)?;
    for (name, value) in properties {
        element.set_property_from_str(name, value);
    }
    Ok(element)
}

/// A queue with no limit, so the muxer's wait for one track never blocks the other. It holds compressed data.
fn queue() -> Result<gst::Element> {
    element_with("queue", &[("max-size-buffers", "0"), ("max-size-bytes", "0"), ("max-size-time", "0")])
}

impl Film {
    /// The width of `size` is a multiple of 4, and its height is even.
    pub fn create(path: &Path, size: Size, has_sound: bool) -> Result<Self> {
        crate::media::init()?;
        let caps = VideoCapsBuilder::new()
            .format(VideoFormat::Rgb)
            .width(size.width as i32)
            .height(size.height as i32);
        // Frames keep their own times, so there is no rate to state.
        let caps = caps.framerate((0, 1).into()).pixel_aspect_ratio((1, 1).into()).build();
        let pictures = AppSrc::builder().caps(&caps).format(gst::Format::Time).build();
        let quality =
            [("speed-preset", "superfast"), ("pass", "qual"), ("quantizer", "24"), ("bitrate", "50000")];
        let prompt = [
            ("bframes", "0"),
            ("rc-lookahead", "0"),
            ("sync-lookahead", "0"),
            ("key-int-max", "30"),
            ("threads", "2"),
        ];
        let mut tracks = vec![vec![
            pictures.clone().upcast(),
            element("videoconvert")?,
            element_with("capsfilter", &[("caps", "video/x-raw,format=I420,colorimetry=bt709")])?,
            element_with("x264enc", &[&quality[..], &prompt].concat())?,
            queue()?,
        ]];
        let sound = has_sound.then(|| (AppSrc::builder().format(gst::Format::Time).build(), 0));
        if let Some((source, _)) = &sound {
            let rate = element_with("capsfilter", &[("caps", "audio/x-raw,rate=48000")])?;
            tracks.push(vec![
                source.clone().upcast(),
                element("audioresample")?,
                rate,
                element("avenc_aac")?,
                queue()?,
            ]);
        }
        let muxer = element_with("mp4mux", &[("fragment-duration", "1000"), ("trak-timescale", "48000")])?;
        Ok(Self { encoding: Encoding::start(path, &tracks, &muxer)?, pictures, sound })
    }

    pub fn add_picture(&mut self, rgb: Vec<u8>, time: Duration, length: Duration) -> Result<()> {
        self.encoding.push(&self.pictures, rgb, time, length)
    }

    /// Mono sound, which follows on from what came before.
    pub fn add_sound(&mut self, samples: &[f32], rate: u32, time: Duration) -> Result<()> {
        let Some((source, last_rate)) = &mut self.sound else { return Ok(()) };
        if std::mem::replace(last_rate, rate) != rate {
            let caps =
                AudioCapsBuilder::new_interleaved().format(AUDIO_FORMAT_F32).channels(1).rate(rate as i32);
            source.set_caps(Some(&caps.build()));
        }
        let length = Duration::from_secs(samples.len() as u64) / rate;
        self.encoding.push(source, bytemuck::cast_slice(samples).to_vec(), time, length)
    }

    pub fn finish(self) -> Result<()> {
        self.encoding
            .finish([&self.pictures].into_iter().chain(self.sound.as_ref().map(|(source, _)| source)))
    }
}
