//! Decides which decoder gets a video, and whether that is a GPU's.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use gst::prelude::*;
use gstreamer as gst;
use scanpath_engine::error::Result;
use scanpath_engine::locks::lock;

use crate::media::input::Input;

/// More cores than this decode a video faster than a GPU does.
const MOST_CORES: usize = 4;
/// Older codecs take a CPU little time.
const CODECS: [&str; 5] = ["h264", "h265", "vp8", "vp9", "av1"];
/// The rank of NVIDIA's decoders once they are to be used. It is above any that they come with.
const CHOSEN: i32 = 300;

/// The CUDA context of the first decoder. Otherwise each would make its own, which takes time and memory.
static CONTEXT: OnceLock<gst::Context> = OnceLock::new();
/// The inputs that a GPU decoder has failed on, and when.
static FAILED: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());
/// The cause may pass, as when the GPU's memory was full, and a server runs for months.
const RETRY_AFTER: Duration = Duration::from_secs(600);

/// If this process has few cores, its pipelines from now on try the decoders of GPU `gpu` before the others.
pub fn prefer_hardware_decoders(gpu: usize) -> Result<()> {
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() > MOST_CORES) {
        return Ok(());
    }
    crate::media::init()?;
    let device = if gpu == 0 { String::new() } else { format!("device{gpu}") };
    for codec in CODECS {
        let named = |kind: &str| gst::ElementFactory::find(&format!("nv{codec}{kind}{device}dec"));
        // A user turns a decoder off by taking its rank away.
        let Some(usual) = named("").filter(|decoder| decoder.rank() != gst::Rank::NONE) else { continue };
        // Until GStreamer 1.24 the usual decoder connects to the display, and the stateless one does not.
        named("sl").unwrap_or(usual).set_rank(CHOSEN.into());
    }
    Ok(())
}

pub fn keep_context(context: gst::Context) {
    if context.context_type() == "gst.cuda.context" {
        CONTEXT.get_or_init(|| context);
    }
}

pub fn lend_context_to(pipeline: &gst::Pipeline) {
    if let Some(context) = CONTEXT.get() {
        pipeline.set_context(context);
    }
}

pub fn is_hardware_decoder(factory: &gst::ElementFactory) -> bool {
    factory.klass().contains("Decoder") && factory.klass().contains("Hardware")
}

pub fn is_nvidias(factory: &gst::ElementFactory) -> bool {
    is_hardware_decoder(factory) && factory.name().starts_with("nv")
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
    let is_passed_over = is_nvidias(factory) && factory.rank() < CHOSEN.into();
    let mut failed = lock(&FAILED);
    failed.retain(|_, when| when.elapsed() < RETRY_AFTER);
    !is_jpeg && !is_passed_over && !failed.contains_key(&input.to_string())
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
