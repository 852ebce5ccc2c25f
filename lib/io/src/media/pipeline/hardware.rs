//! Decides which decoder gets a video, and whether that is a GPU's.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use gst::prelude::*;
use gstreamer as gst;
use scanpath_engine::error::Result;
use scanpath_engine::locks::lock;

use crate::media::input::Input;

/// The number of the GPU that the process uses.
static GPU: OnceLock<usize> = OnceLock::new();
/// The inputs that a GPU decoder has failed on, and when.
static FAILED: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());
/// The cause may pass, as when the GPU's memory was full, and a server runs for months.
const RETRY_AFTER: Duration = Duration::from_secs(600);

/// From now on, pipelines try the video decoders of GPU `gpu` before the others.
pub fn prefer_hardware_decoders(gpu: usize) -> Result<()> {
    crate::media::init()?;
    let kind = gst::ElementFactoryType::DECODER | gst::ElementFactoryType::MEDIA_VIDEO;
    GPU.get_or_init(|| {
        // A decoder with no rank is left alone: its makers, or the user, do not want it chosen.
        let decoders = gst::ElementFactory::factories_with_type(kind, gst::Rank::MARGINAL);
        for decoder in decoders.into_iter().filter(is_hardware_decoder) {
            decoder.set_rank(decoder.rank().max(gst::Rank::PRIMARY + 1));
        }
        gpu
    });
    Ok(())
}

pub fn is_hardware_decoder(factory: &gst::ElementFactory) -> bool {
    factory.klass().contains("Decoder") && factory.klass().contains("Hardware")
}

/// NVIDIA's decoders are named like `nvh264dec` for the first GPU, and `nvh264device1dec` for the next.
fn gpu_of(name: &str) -> Option<usize> {
    let codec = name.strip_prefix("nv")?.strip_suffix("dec")?;
    codec.rsplit_once("device").map_or(Some(0), |(_, gpu)| gpu.parse().ok())
}

/// Whether the decoder `factory` may be given `input`, whose packets are `caps`.
pub fn is_suitable(factory: &gst::ElementFactory, input: &Input, caps: &gst::Caps) -> bool {
    // `jpegdec` throws away colour detail, and shifts the colours at odd widths.
    if factory.name() == "jpegdec" {
        return gst::ElementFactory::find("avdec_mjpeg").is_none_or(|other| !other.can_sink_all_caps(caps));
    }
    if !is_hardware_decoder(factory) {
        return true;
    }
    // GPUs refuse the 4:2:2 JPEG that many cameras write.
    let is_jpeg = caps.structure(0).is_some_and(|structure| structure.name() == "image/jpeg");
    let is_elsewhere = gpu_of(&factory.name()).zip(GPU.get()).is_some_and(|(own, used)| own != *used);
    let mut failed = lock(&FAILED);
    failed.retain(|_, when| when.elapsed() < RETRY_AFTER);
    !is_jpeg && !is_elsewhere && !failed.contains_key(&input.to_string())
}

/// Whether a pipeline's `error` may be its hardware decoder's fault, and not the source's or the network's.
pub fn is_to_blame_for(error: &gst::message::Error) -> bool {
    let sender = error.src().and_then(|sender| sender.downcast_ref::<gst::Element>()?.factory());
    // When a decoder refuses its format, the error comes from the element that drives the stream.
    let is_refusal = error.debug().is_some_and(|detail| detail.contains("not-negotiated"));
    is_refusal || sender.is_some_and(|factory| is_hardware_decoder(&factory))
}

/// For a while, new decoders of `input` are in software.
pub fn give_up_on(input: &Input) {
    lock(&FAILED).insert(input.to_string(), Instant::now());
}

#[test]
fn a_broken_stream_is_not_blamed_on_the_decoder_but_a_refused_format_is() {
    crate::media::init().unwrap();
    let source = crate::media::element("fakesrc").unwrap();
    let blames = |reason: &str| {
        let detail = format!("streaming stopped, reason {reason}");
        let error = gst::message::Error::builder(gst::StreamError::Failed, "Internal data stream error.");
        let message = error.src(&source).debug(&detail).build();
        matches!(message.view(), gst::MessageView::Error(error) if is_to_blame_for(error))
    };
    assert!(!blames("error (-5)") && blames("not-negotiated (-4)"));
}
