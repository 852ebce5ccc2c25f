//! Decodes one track of a file.
//!
//! Each track has a pipeline of its own. In a shared one, a reader that is held back would block the
//! demuxer and starve the other, a deadlock that the engine could not see.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::AppSink;

use super::edits::Edits;
use super::truncation::ends_early;
use super::{INSTALL_HELP, Pipeline, element, file_element};
use crate::data::Time;
use crate::error::{Error, Result};
use crate::report;

/// A file that yields nothing for this long is given up on.
const PATIENCE: Duration = Duration::from_secs(30);
/// After an error, how long to wait for what was already on its way.
const DRAIN: Duration = Duration::from_secs(1);
/// A file that ends this much before it says it does has been cut short.
const SHORTFALL: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TrackKind {
    Video,
    Audio,
}

impl TrackKind {
    fn name(self) -> &'static str {
        match self {
            Self::Video => "video",
            Self::Audio => "audio",
        }
    }

    fn matches(self, caps: &gst::CapsRef) -> bool {
        let family = caps.structure(0).and_then(|structure| structure.name().split('/').next());
        family == Some(self.name()) || (self == Self::Video && family == Some("image"))
    }
}

pub enum Pulled<T> {
    Item(T),
    /// Nothing yet; ask again.
    Idle,
    End,
}

/// What the demuxer has shown of the file.
#[derive(Default)]
struct Seen {
    linked: bool,
    complete: bool,
    /// The codec of a wanted track that nothing installed can decode.
    undecodable: Option<String>,
    /// The latest time that any track has reached.
    reached: Time,
}

pub struct Track {
    pub path: PathBuf,
    kind: TrackKind,
    pipeline: Pipeline,
    sink: AppSink,
    seen: Arc<Mutex<Seen>>,
    edits: Edits,
    error: Option<String>,
    damage: u64,
    last_heard: Instant,
}

fn lock(seen: &Mutex<Seen>) -> std::sync::MutexGuard<'_, Seen> {
    seen.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Track {
    /// Opens the first track of `kind`, through the elements `filters`, and decodes its first sample.
    /// It gives `None` if the file is sound but has no such track.
    pub fn open(
        path: &Path,
        kind: TrackKind,
        filters: &[&str],
        caps: &gst::Caps,
    ) -> Result<Option<(Self, gst::Sample)>> {
        let metadata = std::fs::metadata(path).map_err(|cause| Error::in_file(path, cause))?;
        if !metadata.is_file() || metadata.len() == 0 {
            return Err(Error::in_file(
                path,
                if metadata.is_file() { "the file is empty" } else { "not a regular file" },
            ));
        }
        let mut track = Self::build(path, kind, filters, caps)?;
        // A failure to start comes as a message too, which says more.
        let _ = track.pipeline.0.set_state(gst::State::Playing);
        loop {
            let ended = match track.pull() {
                Pulled::Item(sample) => return Ok(Some((track, sample))),
                Pulled::Idle => false,
                Pulled::End => true,
            };
            let seen = lock(&track.seen);
            if !seen.linked && (seen.complete || ended) {
                if let Some(codec) = &seen.undecodable {
                    return Err(Error::in_file(
                        path,
                        format!("nothing installed can decode {codec}; {INSTALL_HELP}"),
                    ));
                } else if seen.complete {
                    return Ok(None);
                }
            }
            if ended {
                let cause =
                    track.error.as_deref().unwrap_or("nothing in it can be decoded").trim_end_matches('.');
                let fault = format!(
                    "cannot be read as {}; it is another kind of file, damaged or cut short ({cause})",
                    kind.name()
                );
                return Err(Error::in_file(path, fault));
            }
        }
    }

    fn build(path: &Path, kind: TrackKind, filters: &[&str], caps: &gst::Caps) -> Result<Self> {
        let (source, decoder) = (file_element(gst::URIType::Src, path)?, element("decodebin")?);
        let sink = AppSink::builder().caps(caps).sync(false).max_buffers(4).enable_last_sample(false).build();
        // Waiting for the first buffer would keep the sink from starting if there is none.
        sink.set_property("async", false);
        super::pixels::accept_padded_rows(&sink);
        let mut tail = filters.iter().map(|name| element(name)).collect::<Result<Vec<_>>>()?;
        tail.push(sink.clone().upcast());
        let pipeline = Pipeline(gst::Pipeline::new());
        pipeline
            .0
            .add_many([&source, &decoder].into_iter().chain(&tail))
            .and_then(|()| source.link(&decoder))
            .and_then(|()| gst::Element::link_many(&tail))
            .map_err(Error::failed)?;
        let (seen, edits) =
            (Arc::default(), Edits::watch(decoder.downcast_ref().expect("decodebin is a bin")));
        choose_track(&decoder, kind, tail[0].static_pad("sink").expect("each of these has one"), &seen);
        Ok(Self {
            path: path.to_owned(),
            kind,
            pipeline,
            sink,
            seen,
            edits,
            error: None,
            damage: 0,
            last_heard: Instant::now(),
        })
    }

    pub fn pull(&mut self) -> Pulled<gst::Sample> {
        let asked = Instant::now();
        let sample = self.sink.try_pull_sample(gst::ClockTime::from_mseconds(50));
        self.read_messages();
        if let Some(sample) = sample {
            self.last_heard = Instant::now();
            let hidden = self.kind == TrackKind::Video && self.edits.hides(&sample);
            return if hidden { Pulled::Idle } else { Pulled::Item(sample) };
        }
        let silence = self.last_heard.elapsed();
        // Time that the whole process spent suspended is no fault of the file's.
        if asked.elapsed() > DRAIN {
            self.last_heard = Instant::now();
        } else if silence > PATIENCE {
            self.error.get_or_insert_with(|| format!("nothing was decoded for {} s", PATIENCE.as_secs()));
        }
        let failed = self.error.is_some() && (silence > DRAIN || !lock(&self.seen).linked);
        if failed || self.sink.is_eos() { Pulled::End } else { Pulled::Idle }
    }

    fn read_messages(&mut self) {
        let bus = self.pipeline.0.bus().expect("a pipeline has a bus");
        while let Some(message) = bus.pop() {
            match message.view() {
                gst::MessageView::Error(error) if self.error.is_none() => {
                    self.error = Some(error.error().to_string());
                    self.last_heard = Instant::now();
                }
                gst::MessageView::Warning(warning) if warning.error().matches(gst::StreamError::Decode) => {
                    self.damage += 1
                }
                _ => {}
            }
        }
    }

    /// The latest value of a tag that has reached the end of the pipeline.
    pub fn tag(&self, name: &str) -> Option<String> {
        let pad = self.sink.static_pad("sink")?;
        let mut events = (0..).map_while(|index| pad.sticky_event::<gst::event::Tag>(index));
        events.find_map(|event| event.tag().generic(name)?.get().ok())
    }

    /// Warns if the track, which has ended at `end`, was damaged or did not reach its proper end.
    pub fn report_end(&self, end: Time) {
        let (path, kind) = (self.path.display(), self.kind.name());
        if self.damage > 0 {
            report::warn(format_args!(
                "{path}: the {kind} is damaged; the decoder failed {} times",
                self.damage
            ));
        }
        let declared = self
            .pipeline
            .0
            .query_duration::<gst::ClockTime>()
            .map(|length| Time::from_nanos(length.nseconds() as i64));
        let reached = lock(&self.seen).reached.max(end);
        let detail = match (&self.error, declared.filter(|&declared| reached + SHORTFALL < declared)) {
            (_, Some(declared)) => format!("it should last {declared}"),
            (Some(error), None) => error.trim_end_matches('.').to_owned(),
            (None, None) if ends_early(&self.path).unwrap_or(false) => {
                "the file stops in mid-write".to_owned()
            }
            (None, None) => return,
        };
        report::warn(format_args!(
            "{path}: the {kind} is cut short at {end} ({detail}); what it holds is used"
        ));
    }
}

/// Makes `decoder` decode the first track of `kind` into `entry`, and leave all others compressed.
fn choose_track(decoder: &gst::Element, kind: TrackKind, entry: gst::Pad, seen: &Arc<Mutex<Seen>>) {
    let verdicts =
        gst::glib::Type::from_name("GstAutoplugSelectResult").expect("decodebin has registered it");
    decoder.connect("autoplug-select", false, move |arguments| {
        let (caps, factory) =
            (arguments[2].get::<gst::Caps>().ok()?, arguments[3].get::<gst::ElementFactory>().ok()?);
        let verdict = match factory.klass() {
            // A playlist would fetch whatever it names.
            class if class.contains("Adaptive") || factory.name() == "sdpdemux" => "skip",
            class if class.contains("Decoder") && !kind.matches(&caps) => "expose",
            // It throws away colour detail, and shifts the colours at odd widths.
            _ if factory.name() == "jpegdec" && super::has_element("avdec_mjpeg") => "skip",
            _ => "try",
        };
        gst::glib::EnumClass::with_type(verdicts)?.to_value_by_nick(verdict)
    });
    let shared = seen.clone();
    decoder.connect("unknown-type", false, move |arguments| {
        let caps = arguments[2].get::<gst::Caps>().ok().filter(|caps| kind.matches(caps))?;
        lock(&shared).undecodable = caps.structure(0).map(|structure| structure.name().to_string());
        None
    });
    let shared = seen.clone();
    decoder.connect_pad_added(move |_, pad| {
        let caps = pad.current_caps().unwrap_or_else(|| pad.query_caps(None));
        if kind.matches(&caps) && !entry.is_linked() && pad.link(&entry).is_ok() {
            lock(&shared).linked = true;
            return;
        }
        // A file lasts as long as its longest track, so the others tell a short track from a cut file.
        let shared = shared.clone();
        pad.add_probe(gst::PadProbeType::BUFFER, move |pad, probe| {
            let segment = pad.sticky_event::<gst::event::Segment>(0);
            if let (Some(buffer), Some(segment)) = (probe.buffer(), segment)
                && let Some(time) = stream_time(segment.segment(), buffer)
            {
                let mut seen = lock(&shared);
                seen.reached = seen.reached.max(time + buffer.duration().map_or(Duration::ZERO, Into::into));
            }
            gst::PadProbeReturn::Drop
        });
    });
    let shared = seen.clone();
    decoder.connect_no_more_pads(move |_| lock(&shared).complete = true);
}

/// The buffer's time in its file. A bare time stamp would be off wherever there are edit lists or B-frames.
pub fn stream_time(segment: &gst::Segment, buffer: &gst::BufferRef) -> Option<Time> {
    let nanos = match segment.downcast_ref::<gst::ClockTime>()?.to_stream_time_full(buffer.pts()?)? {
        gst::Signed::Positive(time) => i64::try_from(time.nseconds()).ok()?,
        gst::Signed::Negative(time) => -i64::try_from(time.nseconds()).ok()?,
    };
    Some(Time::from_nanos(nanos))
}
