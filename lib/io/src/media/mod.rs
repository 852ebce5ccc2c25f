//! All use of GStreamer.

mod audio;
pub mod containers;
mod decode;
mod decoded;
mod demux;
mod encode;
mod gpu_memory;
mod input;
mod listing;
pub mod live;
pub mod pipeline;
mod pixels;
mod text;
mod video;

use gstreamer as gst;

pub use audio::{AudioReader, SampleTimes};
pub use containers::repairs::Patches;
pub use decode::{LogDecoder, LoggedPicture};
pub use decoded::Decoded;
pub use encode::VideoWriter;
pub use encode::film::Film;
pub use encode::lossless::LosslessEncoder;
pub use encode::preview::PreviewEncoder;
pub use input::Input;
pub use live::connection::{Arrival, Connection, Received};
pub use live::liveness::{Liveness, check_description, liveness};
pub use live::outages::{Outages, RETRY, SILENCE};
pub use pipeline::build::Wanted;
pub use pipeline::hardware::prefer_hardware_decoders;
pub use pipeline::track::Pulled;
pub use text::{TextPiece, TextReader};
pub use video::VideoReader;

use scanpath_engine::error::{Error, Result};

pub const INSTALL_HELP: &str = "install GStreamer's base, good, bad, ugly and libav plugins; \
    on Debian or Ubuntu: apt-get install gstreamer1.0-plugins-{base,good,bad,ugly} gstreamer1.0-libav";

/// Starts GStreamer if need be, and gives its version.
pub fn init() -> Result<String> {
    gst::init().map_err(|cause| Error::failed(format!("GStreamer does not start: {cause}")))?;
    Ok(gst::version_string().into())
}

pub fn has_element(name: &str) -> bool {
    init().is_ok() && gst::ElementFactory::find(name).is_some()
}

fn element(name: &str) -> Result<gst::Element> {
    let made = gst::ElementFactory::make(name).build();
    made.map_err(|_| Error::failed(format!("GStreamer has no `{name}`; {INSTALL_HELP}")))
}

/// An element that reads or writes `path`. No name is ever parsed as part of a pipeline.
fn file_element(direction: gst::URIType, path: &std::path::Path) -> Result<gst::Element> {
    let absolute = std::path::absolute(path).map_err(|cause| Error::in_file(path, cause))?;
    let uri = gst::glib::filename_to_uri(absolute, None).map_err(|cause| Error::in_file(path, cause))?;
    gst::Element::make_from_uri(direction, &uri, None).map_err(|cause| Error::in_file(path, cause))
}

/// Discards the buffer that a pad's probe was called for. `PadProbeReturn::Drop` must not be used: the
/// bindings free the buffer themselves, and GStreamer 1.22 then fails an assertion as it tries to do so too.
fn discard(probe: &mut gst::PadProbeInfo) -> gst::PadProbeReturn {
    probe.take_buffer();
    gst::PadProbeReturn::Handled
}

/// A pipeline that is shut down when dropped.
pub struct Pipeline(gst::Pipeline);

impl Drop for Pipeline {
    fn drop(&mut self) {
        // Going to the null state cannot fail in a way that could be mended.
        let _ = gst::prelude::ElementExt::set_state(&self.0, gst::State::Null);
    }
}
