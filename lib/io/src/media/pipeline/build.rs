//! Builds the pipeline that decodes the wanted tracks of an input.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::{AppSink, AppSinkCallbacks};
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::locks::lock;

use super::tap::PacketTap;
use super::wakeup::Wakeup;
use super::{hardware, rtsp};
use crate::media::containers::ledger::Ledger;
use crate::media::containers::repairs::Patches;
use crate::media::containers::segments::Segments;
use crate::media::containers::times::time_in;
use crate::media::input::Input;
use crate::media::{Pipeline, element, file_element};

/// A track, and the form in which it is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// The video of a live input, decoded.
    Pictures { with_packets: bool },
    /// The video, not decoded.
    Packets,
    /// Mono floats, at the file's own rate if none is given.
    Sound(Option<u32>),
    /// A timed text track; from a description, whatever it yields.
    Text,
    /// The RTP packets of a track that is neither video nor sound.
    Data,
}

impl Wanted {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pictures { .. } | Self::Packets => "video",
            Self::Sound(_) => "audio",
            Self::Text => "text",
            Self::Data => "application",
        }
    }

    fn matches(self, caps: &gst::CapsRef) -> bool {
        let family = caps.structure(0).and_then(|structure| structure.name().split('/').next());
        if self == Self::Data {
            let media = caps.structure(0).and_then(|structure| structure.get::<&str>("media").ok());
            return family == Some(self.name()) && media != Some("audio");
        }
        family == Some(self.name()) || (self.name() == "video" && family == Some("image"))
    }

    /// The elements from the decoder to the sink.
    fn tail(self) -> Result<(Vec<gst::Element>, AppSink)> {
        let sink = AppSink::builder().sync(false).max_buffers(4).enable_last_sample(false).build();
        let mut tail = Vec::new();
        match self {
            Self::Pictures { .. } => {
                sink.set_caps(Some(&gst::Caps::new_empty_simple("video/x-raw")));
                crate::media::pixels::accept_padded_rows(&sink);
            }
            Self::Sound(rate) => {
                let caps = gstreamer_audio::AudioCapsBuilder::new_interleaved()
                    .format(gstreamer_audio::AUDIO_FORMAT_F32)
                    .channels(1);
                sink.set_caps(Some(&caps.rate_if_some(rate.map(|rate| rate as i32)).build()));
                tail = vec![element("audioconvert")?, element("audioresample")?];
            }
            Self::Packets => {
                // Few, since they may be raw pictures.
                sink.set_max_buffers(16);
                wrap_buffers(&sink);
            }
            Self::Text | Self::Data => sink.set_max_buffers(64),
        }
        tail.push(sink.clone().upcast());
        Ok((tail, sink))
    }
}

/// A sink drops what lies outside the part that is played, though later pictures may refer to it. So each
/// buffer reaches `sink` as the parent of an empty one that has no time.
fn wrap_buffers(sink: &AppSink) {
    let pad = sink.static_pad("sink").expect("a sink has one");
    pad.add_probe(gst::PadProbeType::BUFFER, |_, probe| {
        if let Some(buffer) = probe.buffer_mut() {
            let mut wrapper = gst::Buffer::new();
            gst::ParentBufferMeta::add(wrapper.make_mut(), buffer);
            *buffer = wrapper;
        }
        gst::PadProbeReturn::Ok
    });
}

/// The packet in a sample of [`Wanted::Packets`].
pub fn packet_in(sample: &gst::Sample) -> Option<gst::Buffer> {
    Some(sample.buffer()?.meta::<gst::ParentBufferMeta>()?.parent_owned())
}

/// What the pipeline has shown of the input.
#[derive(Default)]
pub struct Seen {
    pub linked: Vec<Wanted>,
    pub complete: bool,
    /// The codec of a wanted track that nothing installed can decode.
    pub undecodable: Option<String>,
    /// The latest time that any unwanted track has reached.
    pub reached: Time,
    /// The first error.
    pub error: Option<String>,
    /// How often a decoder or a demuxer has met a fault.
    pub damage: u64,
    /// The name of the decoder, if it runs on a GPU.
    pub hardware: Option<String>,
}

pub struct Decoding {
    pub pipeline: Pipeline,
    /// One for each wanted track.
    pub sinks: Vec<AppSink>,
    seen: Arc<Mutex<Seen>>,
    /// Rings at each sample, at the end, at an error, and when all tracks have been found.
    pub wakeup: Arc<Wakeup>,
    pub segments: Segments,
    /// Empty unless the video of a file is wanted.
    pub ledger: Ledger,
    /// Whether seeks, and the length that the demuxer gives, cannot be trusted.
    pub is_irregular: bool,
    pub packets: Option<PacketTap>,
}

impl Decoding {
    pub fn build(input: &Input, wanted: &[Wanted]) -> Result<Self> {
        crate::media::init()?;
        let is_raw = matches!((input, wanted), (Input::Description(_), [Wanted::Text]));
        let patches = input.file().map(Patches::of).unwrap_or_default();
        let is_irregular = patches.is_irregular;
        let (pipeline, decoder) = front(input, is_raw, patches)?;
        if wanted == [Wanted::Data] {
            decoder.set_property("caps", gst::Caps::new_empty_simple("application/x-rtp"));
        }
        let mut sinks = Vec::new();
        let mut entries = Vec::new();
        let wakeup = Arc::<Wakeup>::default();
        for &track in wanted {
            let (tail, sink) = track.tail()?;
            pipeline
                .0
                .add_many(&tail)
                .and_then(|()| gst::Element::link_many(&tail))
                .map_err(Error::failed)?;
            entries.push((track, tail[0].static_pad("sink").expect("each of these has one")));
            let [at_sample, at_end] = [wakeup.clone(), wakeup.clone()];
            let callbacks = AppSinkCallbacks::builder().eos(move |_| at_end.ring()).new_sample(move |_| {
                at_sample.ring();
                Ok(gst::FlowSuccess::Ok)
            });
            sink.set_callbacks(callbacks.build());
            sinks.push(sink);
        }
        let seen = Arc::<Mutex<Seen>>::default();
        watch_bus(&pipeline, input.clone(), &seen, &wakeup);
        if is_raw {
            decoder.link(&sinks[0]).map_err(Error::failed)?;
            lock(&seen).linked.push(Wanted::Text);
        } else {
            choose_decoders(&decoder, wanted.to_vec(), input.clone(), &seen);
            link_tracks(&decoder, entries, &seen);
            let seen = seen.clone();
            let wakeup = wakeup.clone();
            decoder.connect_no_more_pads(move |_| {
                lock(&seen).complete = true;
                wakeup.ring();
            });
        }
        let packets = wanted
            .contains(&Wanted::Pictures { with_packets: true })
            .then(|| PacketTap::on(pipeline.0.upcast_ref()));
        let bin = pipeline.0.upcast_ref();
        let is_a_file = input.file().is_some();
        let segments = Segments::mend(bin, is_a_file);
        let wants_video = wanted.iter().any(|track| track.name() == "video");
        let ledger = if is_a_file && wants_video { Ledger::of(bin) } else { Ledger::default() };
        Ok(Self { pipeline, sinks, seen, wakeup, segments, ledger, is_irregular, packets })
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        lock(&self.seen)
    }
}

pub fn watch_bus(pipeline: &Pipeline, input: Input, seen: &Arc<Mutex<Seen>>, wakeup: &Arc<Wakeup>) {
    let seen = seen.clone();
    let wakeup = wakeup.clone();
    hardware::lend_context_to(&pipeline.0);
    pipeline.0.bus().expect("a pipeline has a bus").set_sync_handler(move |_, message| {
        match message.view() {
            gst::MessageView::HaveContext(made) => hardware::keep_context(made.context()),
            gst::MessageView::Error(error) => {
                let mut seen = lock(&seen);
                seen.error.get_or_insert_with(|| error.error().to_string().trim_end_matches('.').into());
                if seen.hardware.is_some() && hardware::is_to_blame_for(error) {
                    hardware::give_up_on(&input);
                }
                wakeup.ring();
            }
            gst::MessageView::Warning(warning) => {
                let faults = [gst::StreamError::Decode, gst::StreamError::Demux];
                lock(&seen).damage +=
                    u64::from(faults.into_iter().any(|fault| warning.error().matches(fault)));
            }
            _ => {}
        }
        gst::BusSyncReply::Drop
    });
}

/// The pipeline as far as the element that the tracks come out of.
fn front(input: &Input, is_raw: bool, patches: Arc<Patches>) -> Result<(Pipeline, gst::Element)> {
    let pipeline = Pipeline(gst::Pipeline::new());
    let source = match input {
        Input::File(path) => file_element(gst::URIType::Src, path).inspect(|source| patches.apply(source))?,
        Input::Log => return Err(input.fault("it is no media file")),
        Input::Uri(uri) | Input::Stamped(uri) => {
            let decoder = element("uridecodebin")?;
            decoder.set_property("uri", uri);
            rtsp::configure(&decoder, matches!(input, Input::Stamped(_)))?;
            pipeline.0.add(&decoder).map_err(Error::failed)?;
            return Ok((pipeline, decoder));
        }
        Input::Description(text) => {
            let whole =
                format!("{text} ! {} name=scanpath_end", if is_raw { "identity" } else { "decodebin" });
            let parsed = gst::parse::launch_full(&whole, None, gst::ParseFlags::FATAL_ERRORS)
                .map_err(|cause| input.fault(cause))?;
            let pipeline = Pipeline(parsed.downcast().map_err(|_| input.fault("it is empty"))?);
            let decoder = pipeline
                .0
                .by_name("scanpath_end")
                .ok_or_else(|| input.fault("it does not end in an element with an output"))?;
            return Ok((pipeline, decoder));
        }
    };
    let decoder = element("decodebin")?;
    pipeline.0.add_many([&source, &decoder]).and_then(|()| source.link(&decoder)).map_err(Error::failed)?;
    Ok((pipeline, decoder))
}

/// Makes `decoder` leave every track compressed that is not wanted decoded.
fn choose_decoders(decoder: &gst::Element, wanted: Vec<Wanted>, input: Input, seen: &Arc<Mutex<Seen>>) {
    let decoded: Vec<Wanted> = wanted.iter().copied().filter(|&track| track != Wanted::Packets).collect();
    let shared = seen.clone();
    decoder.connect("autoplug-select", false, move |arguments| {
        let caps = arguments[2].get::<gst::Caps>().ok()?;
        let factory = arguments[3].get::<gst::ElementFactory>().ok()?;
        let verdict = match factory.klass() {
            // A playlist would fetch whatever it names.
            class if class.contains("Adaptive") || factory.name() == "sdpdemux" => "skip",
            class if class.contains("Decoder") && !decoded.iter().any(|track| track.matches(&caps)) => {
                "expose"
            }
            // A live stream is easy work for a CPU, and a failure here would lose frames.
            _ if hardware::is_nvidias(&factory) => "skip",
            _ if !hardware::is_suitable(&factory, &input, &caps) => "skip",
            _ if hardware::is_hardware_decoder(&factory) => {
                lock(&shared).hardware = Some(factory.name().into());
                "try"
            }
            _ => "try",
        };
        gst::glib::EnumClass::with_type(gst::glib::Type::from_name("GstAutoplugSelectResult")?)?
            .to_value_by_nick(verdict)
    });
    let seen = seen.clone();
    decoder.connect("unknown-type", false, move |arguments| {
        let caps = arguments[2]
            .get::<gst::Caps>()
            .ok()
            .filter(|caps| wanted.iter().any(|track| track.matches(caps)))?;
        lock(&seen).undecodable = caps.structure(0).map(|structure| structure.name().to_string());
        None
    });
}

/// Links the first track of each wanted kind to its entry, and discards the others.
fn link_tracks(decoder: &gst::Element, entries: Vec<(Wanted, gst::Pad)>, seen: &Arc<Mutex<Seen>>) {
    let shared = seen.clone();
    decoder.connect_pad_added(move |_, pad| {
        let caps = pad.current_caps().unwrap_or_else(|| pad.query_caps(None));
        if let Some((track, _)) = entries
            .iter()
            .find(|(track, entry)| track.matches(&caps) && !entry.is_linked() && pad.link(entry).is_ok())
        {
            return lock(&shared).linked.push(*track);
        }
        // A file lasts as long as its longest track, so the others tell a short track from a cut file.
        let shared = shared.clone();
        pad.add_probe(gst::PadProbeType::BUFFER, move |pad, probe| {
            if let (Some(buffer), Some(segment)) =
                (probe.buffer(), pad.sticky_event::<gst::event::Segment>(0))
                && let Some(time) = time_in(segment.segment(), buffer)
            {
                let mut seen = lock(&shared);
                seen.reached = seen.reached.max(time + buffer.duration().map_or(Duration::ZERO, Into::into));
            }
            crate::media::discard(probe)
        });
    });
}
