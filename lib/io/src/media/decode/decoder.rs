//! Drives one of GStreamer's decoders, on the CPU or a GPU. The caller pushes packets and pulls pictures, and
//! a pull never waits for more input.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::AppSink;
use scanpath_engine::error::Result;
use scanpath_engine::locks::lock;
use scanpath_engine::notices::warn;

use crate::media::demux::{Packet, has_margin_first};
use crate::media::input::Input;
use crate::media::pipeline::build::{Seen, watch_bus};
use crate::media::pipeline::hardware;
use crate::media::pixels::accept_padded_rows;
use crate::media::{INSTALL_HELP, Pipeline, element, gpu_memory};

/// How long a decoder with threads of its own may take for its last pictures.
const DRAIN_TIMEOUT: gst::ClockTime = gst::ClockTime::from_seconds(30);

struct Elements {
    feed: gst::Pad,
    sink: AppSink,
    _pipeline: Pipeline,
}

pub struct Decoder {
    input: Input,
    /// `None` for video that was never compressed, whose packets wait in `raw`.
    elements: Option<Elements>,
    raw: VecDeque<gst::Sample>,
    seen: Arc<Mutex<Seen>>,
    caps: gst::Caps,
    segment: Option<gst::Segment>,
    pub has_ended: bool,
}

/// The elements that decode the stream of `packet` with the decoder `factory`. `None` if it is unsuitable or
/// cannot take it.
fn chain_of(factory: &gst::ElementFactory, packet: &Packet, input: &Input) -> Option<Vec<gst::Element>> {
    let caps = &packet.caps;
    let is_hardware = hardware::is_hardware_decoder(factory);
    if !hardware::is_suitable(factory, input, caps) || (is_hardware && has_margin_first(packet)) {
        return None;
    }
    if factory.can_sink_all_caps(caps) {
        return Some(vec![factory.create().build().ok()?]);
    }
    // Some of a GPU's decoders take H.264 and H.265 only with start codes.
    let mut format = caps.structure(0)?.to_owned();
    format.remove_fields(["stream-format", "alignment", "codec_data"]);
    let codec = format.name().strip_prefix("video/x-").filter(|codec| ["h264", "h265"].contains(codec))?;
    if !is_hardware || !factory.can_sink_any_caps(&gst::Caps::from(format.clone())) {
        return None;
    }
    Some(vec![element(&format!("{codec}parse")).ok()?, factory.create().build().ok()?])
}

impl Elements {
    /// `None` if the chain does not start, or refuses `caps`.
    fn start(
        mut chain: Vec<gst::Element>,
        caps: &gst::Caps,
        input: &Input,
        seen: &Arc<Mutex<Seen>>,
    ) -> Option<Self> {
        let pictures = gpu_memory::wherever_they_are_decoded();
        let sink =
            AppSink::builder().caps(&pictures).sync(false).async_(false).enable_last_sample(false).build();
        // Pictures that nobody has asked for must not hold up the end.
        sink.set_wait_on_eos(false);
        accept_padded_rows(&sink);
        chain.push(sink.clone().upcast());
        let pipeline = Pipeline(gst::Pipeline::new());
        watch_bus(&pipeline, input.clone(), seen, &Arc::default());
        pipeline.0.add_many(&chain).and_then(|()| gst::Element::link_many(&chain)).ok()?;
        let feed = gst::Pad::builder(gst::PadDirection::Src).build();
        feed.link(&chain[0].static_pad("sink")?).ok()?;
        feed.set_active(true).ok()?;
        pipeline.0.set_state(gst::State::Playing).ok()?;
        feed.push_event(gst::event::StreamStart::new("video"));
        let is_accepted = feed.peer_query_accept_caps(caps) && feed.push_event(gst::event::Caps::new(caps));
        is_accepted.then_some(Self { feed, sink, _pipeline: pipeline })
    }
}

impl Decoder {
    /// Creates a decoder for the stream that `packet` is from.
    pub fn new(input: &Input, packet: &Packet) -> Result<Self> {
        let mut decoder = Self {
            input: input.clone(),
            elements: None,
            raw: VecDeque::new(),
            seen: Arc::default(),
            caps: packet.caps.clone(),
            segment: None,
            has_ended: false,
        };
        if !packet.is_raw() {
            decoder.start_elements(packet)?;
        }
        Ok(decoder)
    }

    fn start_elements(&mut self, packet: &Packet) -> Result<()> {
        let all =
            gst::ElementFactory::factories_with_type(gst::ElementFactoryType::DECODER, gst::Rank::MARGINAL);
        let mut factories = Vec::from_iter(all);
        factories.sort_by_key(|factory| (std::cmp::Reverse(factory.rank()), factory.name()));
        for factory in factories {
            let Some(chain) = chain_of(&factory, packet, &self.input) else { continue };
            let hardware = hardware::is_hardware_decoder(&factory).then(|| factory.name().into());
            self.seen = Arc::new(Mutex::new(Seen { hardware, ..Seen::default() }));
            self.elements = Elements::start(chain, &self.caps, &self.input, &self.seen);
            if self.elements.is_some() {
                return Ok(());
            }
        }
        let codec = self.caps.structure(0).map_or("it", |format| format.name().as_str());
        Err(self.input.fault(format!("nothing installed can decode {codec}; {INSTALL_HELP}")))
    }

    /// Pictures outside `segment` are not given out.
    pub fn push(&mut self, packet: &Packet, segment: &gst::Segment) {
        let Some(Elements { feed, .. }) = &self.elements else {
            let sample = gst::Sample::builder().buffer(&packet.buffer).caps(&packet.caps).segment(segment);
            return self.raw.push_back(sample.build());
        };
        let may_change =
            self.caps != packet.caps || packet.nal.is_some_and(|nal| nal.has_sequence_parameters);
        if may_change && lock(&self.seen).hardware.is_some() && has_margin_first(packet) {
            lock(&self.seen).error = Some("it would show the pictures' margin".to_owned());
            return;
        }
        if self.caps != packet.caps {
            self.caps = packet.caps.clone();
            feed.push_event(gst::event::Caps::new(&self.caps));
        }
        if self.segment.as_ref() != Some(segment) {
            self.segment = Some(segment.clone());
            feed.push_event(gst::event::Segment::new(segment));
        }
        // `Eos` only means that the picture is past the segment's end.
        if let Err(fault) = feed.push(packet.buffer.clone())
            && fault != gst::FlowError::Eos
        {
            lock(&self.seen).error.get_or_insert_with(|| format!("the decoder refuses it: {fault}"));
        }
    }

    /// Drains the decoder of the pictures that it holds back. It then takes no packet until [`Self::reset`].
    pub fn end(&mut self) {
        if let Some(Elements { feed, .. }) = self.elements.as_ref().filter(|_| !self.has_ended) {
            feed.push_event(gst::event::Eos::new());
        }
        self.has_ended = true;
    }

    /// Flushes the decoder, so that it forgets all packets so far.
    pub fn reset(&mut self) {
        if let Some(Elements { feed, .. }) = &self.elements {
            feed.push_event(gst::event::FlushStart::new());
            feed.push_event(gst::event::FlushStop::new(true));
        }
        self.raw.clear();
        self.segment = None;
        self.has_ended = false;
    }

    /// The next picture in presentation order. `None` if the decoder needs more packets, or has ended.
    pub fn pull(&mut self) -> Option<gst::Sample> {
        let Some(Elements { sink, .. }) = &self.elements else { return self.raw.pop_front() };
        let patience =
            if self.has_ended && self.error().is_none() { DRAIN_TIMEOUT } else { gst::ClockTime::ZERO };
        // The sink reuses its sample, so take a copy. The copy shares the buffer.
        sink.try_pull_sample(patience).map(|sample| sample.copy())
    }

    /// The fatal error that has stopped the decoder, if any.
    pub fn error(&self) -> Option<String> {
        lock(&self.seen).error.clone()
    }

    /// How many errors the decoder has recovered from since the last call.
    pub fn take_damage(&mut self) -> u64 {
        std::mem::take(&mut lock(&self.seen).damage)
    }

    /// Whether this is a GPU decoder that has failed. If so, it warns the user and makes later decoders for
    /// this input use the CPU.
    pub fn gives_way_to_software(&self) -> bool {
        let seen = lock(&self.seen);
        let Some((decoder, error)) = seen.hardware.as_ref().zip(seen.error.as_ref()) else { return false };
        hardware::give_up_on(&self.input);
        let text = format!("the GPU's decoder `{decoder}` failed ({error}), so the CPU decodes it");
        warn("decoder-on-cpu", format_args!("{}: {text}", self.input));
        true
    }
}

pub fn is_corrupt(picture: &gst::Sample) -> bool {
    picture.buffer().is_some_and(|buffer| buffer.flags().contains(gst::BufferFlags::CORRUPTED))
}

/// A segment that leaves no picture out.
pub fn all_of_time() -> gst::Segment {
    gst::FormattedSegment::<gst::ClockTime>::new().upcast()
}
