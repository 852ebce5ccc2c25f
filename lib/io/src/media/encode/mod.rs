//! Writes MP4 files.

pub mod film;
pub mod lossless;
pub mod preview;
pub mod x264;

use std::path::{Path, PathBuf};
use std::time::Duration;

use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::AppSrc;
use gstreamer_video::{VideoCapsBuilder, VideoFormat};
use scanpath_engine::data::Size;
use scanpath_engine::error::{Error, Result};

use super::{Pipeline, element, file_element};

/// A running pipeline that ends in a file.
pub(super) struct Encoding {
    path: PathBuf,
    pipeline: Pipeline,
}

impl Encoding {
    /// Each track's elements lead to the `muxer`.
    pub fn start(path: &Path, tracks: &[Vec<gst::Element>], muxer: &gst::Element) -> Result<Self> {
        let pipeline = Pipeline(gst::Pipeline::new());
        let sink = file_element(gst::URIType::Sink, path)?;
        sink.set_property_from_str("buffer-mode", "unbuffered");
        let elements = tracks.iter().flatten().chain([muxer, &sink]);
        let link = |track: &Vec<_>| gst::Element::link_many(track.iter().chain([muxer]));
        let linked = pipeline.0.add_many(elements).and_then(|()| tracks.iter().try_for_each(link));
        linked.and_then(|()| muxer.link(&sink)).map_err(Error::failed)?;
        // A failure to start comes as a message too, which says more.
        let _ = pipeline.0.set_state(gst::State::Playing);
        Ok(Self { path: path.to_owned(), pipeline })
    }

    pub fn push(&self, source: &AppSrc, bytes: Vec<u8>, time: Duration, length: Duration) -> Result<()> {
        // A blocking source would never wake if the pipeline failed, so wait on the bus instead.
        while source.current_level_bytes() > 8 * bytes.len() as u64 {
            self.wait(Some(gst::ClockTime::from_mseconds(2)))?;
        }
        let mut buffer = gst::Buffer::from_mut_slice(bytes);
        buffer.make_mut().set_pts(gst::ClockTime::try_from(time).ok());
        buffer.make_mut().set_duration(gst::ClockTime::try_from(length).ok());
        let pushed = source.push_buffer(buffer);
        self.wait(Some(gst::ClockTime::ZERO))?;
        pushed.map(drop).map_err(|cause| Error::writing(&self.path, cause))
    }

    pub fn finish<'a>(&self, sources: impl IntoIterator<Item = &'a AppSrc>) -> Result<()> {
        for source in sources {
            source.end_of_stream().map_err(|cause| Error::writing(&self.path, cause))?;
        }
        self.wait(None)
    }

    /// Waits for the pipeline to end or fail.
    fn wait(&self, at_most: Option<gst::ClockTime>) -> Result<()> {
        let bus = self.pipeline.0.bus().expect("a pipeline has a bus");
        let message = bus.timed_pop_filtered(at_most, &[gst::MessageType::Error, gst::MessageType::Eos]);
        match message.as_ref().map(|message| message.view()) {
            Some(gst::MessageView::Error(error)) => Err(Error::writing(&self.path, error.error())),
            _ => Ok(()),
        }
    }
}

/// Writes grey pictures as H.264.
pub struct VideoWriter {
    encoding: Encoding,
    source: AppSrc,
    rate: u64,
    written: u64,
}

impl VideoWriter {
    /// Pictures of size `drawn`, whose width is a multiple of 4, are scaled to `size`, whose sides are even.
    pub fn create(path: &Path, drawn: Size, size: Size, rate: u32) -> Result<Self> {
        super::init()?;
        let caps = |format, size: Size| {
            let caps =
                VideoCapsBuilder::new().format(format).width(size.width as i32).height(size.height as i32);
            caps.framerate((rate as i32, 1).into()).pixel_aspect_ratio((1, 1).into()).build()
        };
        let source =
            AppSrc::builder().caps(&caps(VideoFormat::Gray8, drawn)).format(gst::Format::Time).build();
        let scale = element("videoscale")?;
        let filter = element("capsfilter")?;
        let encoder = element("x264enc")?;
        scale.set_property("add-borders", false);
        filter.set_property("caps", caps(VideoFormat::I420, size));
        // A fixed number of threads, because x264's output depends on it.
        for (name, value) in [
            ("speed-preset", "superfast"),
            ("pass", "qual"),
            ("quantizer", "24"),
            ("bitrate", "50000"),
            ("threads", "4"),
        ] {
            encoder.set_property_from_str(name, value);
        }
        let track = vec![source.clone().upcast(), scale, element("videoconvert")?, filter, encoder];
        Ok(Self {
            encoding: Encoding::start(path, &[track], &element("mp4mux")?)?,
            source,
            rate: rate.into(),
            written: 0,
        })
    }

    pub fn push(&mut self, picture: Vec<u8>) -> Result<()> {
        let [start, end] = [self.written, self.written + 1]
            .map(|frame| Duration::from_nanos(frame * 1_000_000_000 / self.rate));
        self.written += 1;
        self.encoding.push(&self.source, picture, start, end - start)
    }

    pub fn finish(self) -> Result<()> {
        self.encoding.finish([&self.source])
    }
}
