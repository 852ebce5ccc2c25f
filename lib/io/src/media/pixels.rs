//! A decoded buffer as a frame's pixels. Nothing is mapped or converted until it is read.

use gst::prelude::*;
use gst_video::prelude::*;
use gst_video::{VideoColorRange, VideoFormat, VideoFrameRef, VideoInfo};
use gstreamer as gst;
use gstreamer_video as gst_video;
use scanpath_engine::data::{Channel, Colour, Layout, OnGpu, Orientation, Pixels, Size};
use scanpath_engine::error::{Error, Result};

use super::gpu_memory;
use super::input::Input;

#[derive(Clone)]
pub struct DecodedPixels {
    pub buffer: gst::Buffer,
    pub info: VideoInfo,
    /// Overrides the stream's own colorimetry.
    pub colour: Option<Colour>,
}

/// Tells decoders that `sink` reads strides, which spares them a copy of every frame.
pub fn accept_padded_rows(sink: &gstreamer_app::AppSink) {
    let pad = sink.static_pad("sink").expect("a sink has one");
    pad.add_probe(gst::PadProbeType::QUERY_DOWNSTREAM, |_, probe| {
        match probe.query_mut().map(gst::QueryRef::view_mut) {
            Some(gst::QueryViewMut::Allocation(query)) => {
                query.add_allocation_meta::<gst_video::VideoMeta>(None);
                gst::PadProbeReturn::Handled
            }
            _ => gst::PadProbeReturn::Ok,
        }
    });
}

impl DecodedPixels {
    /// `None` for the formats that the kernels do not read in place.
    fn layout(&self, strides: &[i32]) -> Option<Layout> {
        let format = self.info.format_info();
        let plain = format.depth().iter().all(|&bits| bits == 8)
            && !(format.is_complex() || format.is_tiled() || format.has_palette());
        if !plain || matches!(format.format(), VideoFormat::Iyu1) {
            return None;
        }
        let channels = [0, 1, 2].map(|component| {
            let component = if format.is_gray() { 0 } else { component };
            let plane = format.plane()[component] as usize;
            Channel {
                plane,
                offset: format.poffset()[component] as usize,
                step: format.pixel_stride()[component] as usize,
                stride: strides[plane] as usize,
                shift: [format.w_sub()[component], format.h_sub()[component]],
            }
        });
        Some(Layout {
            size: self.size(),
            channels,
            colour: self.colour.unwrap_or_else(|| colour(&self.info)),
        })
    }
}

impl Pixels for DecodedPixels {
    fn size(&self) -> Size {
        Size::new(self.info.width(), self.info.height())
    }

    fn bytes(&self) -> usize {
        self.buffer.size()
    }

    fn read(&self, reader: &mut dyn FnMut(&Layout, &[&[u8]])) -> Result<()> {
        let unreadable =
            |cause| Error::failed(format!("cannot read a frame in {}: {cause}", self.info.format()));
        let frame = VideoFrameRef::from_buffer_ref_readable(&self.buffer, &self.info).map_err(unreadable)?;
        let Some(layout) = self.layout(frame.plane_stride()) else {
            return to_rgb(&frame).map_err(unreadable)?.read(reader);
        };
        reader(&layout, &frame.planes_data()[..frame.n_planes() as usize]);
        Ok(())
    }

    fn on_gpu(&self) -> Option<OnGpu> {
        let memory = gpu_memory::addresses_of(&self.buffer)?;
        let rows = self.buffer.meta::<gst_video::VideoMeta>()?;
        let planes = rows.offset().iter().map(|offset| memory.start + offset..memory.end).collect();
        Some(OnGpu { layout: self.layout(rows.stride())?, planes })
    }
}

fn colour(info: &VideoInfo) -> Colour {
    if !info.is_yuv() {
        return Colour::RGB;
    }
    let colorimetry = info.colorimetry();
    // With no usable tag, players take high definition as BT.709 and all else as BT.601.
    let usual = if info.height() > 576 { (0.2126, 0.0722) } else { (0.299, 0.114) };
    let (kr, kb) = colorimetry.matrix().kr_kb().unwrap_or(usual);
    Colour::yuv(kr as f32, kb as f32, colorimetry.range() == VideoColorRange::Range0_255)
}

/// For the formats that have no layout, such as those of 10 bits.
fn to_rgb(frame: &VideoFrameRef<&gst::BufferRef>) -> Result<DecodedPixels, gst::glib::BoolError> {
    let from = frame.info();
    let info = VideoInfo::builder(VideoFormat::Rgb, from.width(), from.height())
        .fps(from.fps())
        .interlace_mode(from.interlace_mode())
        .build()?;
    let mut buffer = gst::Buffer::with_size(info.size())?;
    let mut converted = VideoFrameRef::from_buffer_ref_writable(buffer.make_mut(), &info)?;
    gst_video::VideoConverter::new(from, &info, None)?.frame_ref(frame, &mut converted);
    drop(converted);
    Ok(DecodedPixels { buffer, info, colour: None })
}

pub(super) fn decoded_pixels(sample: &gst::Sample, input: &Input) -> Result<DecodedPixels> {
    let info = sample.caps().and_then(|caps| VideoInfo::from_caps(caps).ok());
    let (buffer, info) = sample
        .buffer_owned()
        .zip(info)
        .ok_or_else(|| input.fault("the decoder gave a frame with no format"))?;
    if info.width().max(info.height()) > Size::MAX_SIDE {
        return Err(input.fault(format!("its frames are over the limit of {} pixels a side", Size::MAX_SIDE)));
    }
    Ok(DecodedPixels { buffer, info, colour: None })
}

/// The orientation that the tags which have reached `sink` state.
pub(super) fn orientation_at(sink: &gstreamer_app::AppSink) -> Orientation {
    let pad = sink.static_pad("sink").expect("a sink has one");
    let mut tags = (0..).map_while(|index| pad.sticky_event::<gst::event::Tag>(index));
    let tag: Option<String> = tags.find_map(|event| event.tag().generic("image-orientation")?.get().ok());
    let (mirror_x, mirror_y, transpose) = match tag.unwrap_or_default().as_str() {
        "rotate-90" => (false, true, true),
        "rotate-180" => (true, true, false),
        "rotate-270" => (true, false, true),
        "flip-rotate-0" => (true, false, false),
        "flip-rotate-90" => (false, false, true),
        "flip-rotate-180" => (false, true, false),
        "flip-rotate-270" => (true, true, true),
        _ => (false, false, false),
    };
    Orientation { mirror_x, mirror_y, transpose }
}
