//! What the sources of a recording's streams have in common.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::stream::BoxStream;
use scanpath_engine::clock::run::Clock;
use scanpath_engine::config::Keys;
use scanpath_engine::data::Kind;
use scanpath_engine::engine::{Behaviour, Flow, Output, Reader};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;
use scanpath_io::devices::{Address, Arrivals, Heard, Reading, Want};
use scanpath_io::formats::Tally;
use scanpath_io::media::Input;
use scanpath_io::recording::folder::has_flag;
use scanpath_io::recording::{Messages, Origin, StreamKeys};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use super::declaration::{Declaration, Supply};
use super::frames::SHORTEST_GAP;
use super::live::{Batch, LiveStream, Losses, SenderClock};
use super::setup::{Setup, SourceInput};

/// Some trackers send nothing during a blink, which is no gap.
const LONGEST_BLINK: Duration = Duration::from_secs(1);
/// Messages read in one step.
const BATCH: usize = 64;

#[derive(Clone, Copy)]
pub struct Source {
    op: &'static str,
    kind: Kind,
    is_optional: bool,
    /// Whether its stream may be a track of its camera's file.
    may_be_a_track: bool,
}

impl Source {
    /// Reads the keys that recording.yaml has too. `pipeline` documents that key, for a source that has it.
    pub fn declare(
        op: &'static str,
        kind: Kind,
        keys: &mut Keys,
        pipeline: Option<&'static str>,
    ) -> (Self, Declaration) {
        let about = match kind {
            Kind::Frames | Kind::Audio => {
                "A file, from the current folder, or a [live](live.md) address such as `rtsp://...` or \
                 `neon://HOST`. Without it, the stream is the recording's."
            }
            Kind::Words => "A file, from the current folder. Without it, the stream is the recording's.",
            _ => {
                "A file, from the current folder, or a [live](live.md) address such as `lsl://NAME`. Without \
                 it, the stream is the recording's."
            }
        };
        let path = keys.optional::<PathBuf>("path", about).map(|path| Input::at(&path));
        let description = pipeline.and_then(|about| keys.optional("pipeline", about)).map(Input::Description);
        if path.is_some() && description.is_some() {
            keys.reject("pipeline", "it replaces `path`; keep one of them");
        } else if let Some(input) = path.as_ref().filter(|path| path.file().is_none()) {
            match Address::of(input) {
                _ if kind == Kind::Words => keys.reject("path", "this stream must be a file"),
                Ok(None) if pipeline.is_none() => {
                    keys.reject("path", "this stream must be a file, or a device such as `lsl://NAME`");
                }
                Ok(_) => {}
                Err(error) => keys.reject("path", &error.to_string()),
            }
        }
        let about = "Whether a server's clients [push](live.md#your-own-program) the stream instead. Recorded \
                     video is then replayed in real time, unless the run has a speed.";
        let is_pushed = kind != Kind::Words && keys.or("push", "false", about);
        if is_pushed && (path.is_some() || description.is_some()) {
            keys.reject("push", "it replaces `path` and `pipeline`; keep one of them");
        }
        let is_optional = keys.or(
            "optional",
            "false",
            "Whether an absent stream is taken as empty instead of as an error.",
        );
        let keys = Box::new(StreamKeys { input: path.or(description), ..StreamKeys::read(op, keys) });
        let may_be_a_track = matches!(kind, Kind::Gaze | Kind::Audio);
        let mut declaration = Declaration::new().output(kind);
        declaration.ports.has_own_input = keys.input.is_some();
        declaration.ports.names_a_camera = may_be_a_track;
        declaration.supply = Supply::Stream { op, keys, is_pushed };
        (Self { op, kind, is_optional, may_be_a_track }, declaration)
    }

    /// A source that has no files and no devices, so that its stream is always pushed.
    pub fn pushed(op: &'static str, kind: Kind) -> (Self, Declaration) {
        let supply = Supply::Stream { op, keys: Box::default(), is_pushed: true };
        let source = Self { op, kind, is_optional: true, may_be_a_track: false };
        (source, Declaration { supply, ..Declaration::new().output(kind) })
    }

    /// Calls `read`, unless the stream comes from a run log or is known to be absent.
    pub fn open(
        self,
        setup: &mut Setup,
        read: impl FnOnce(SourceInput, &Clock) -> Result<Behaviour>,
    ) -> Result<Behaviour> {
        let mut input = setup.inputs.source.take().expect("the run supplies the stream that was declared");
        if matches!(input.stream.origin, Origin::Live(_) | Origin::Pushed) {
            input.stream.keys.timing.check_for_live()?;
        }
        match (input.replayed.take(), &input.stream.origin) {
            (Some(replayed), _) => Ok(replayed),
            (None, Origin::Absent(why)) if !self.may_be_a_track => self.absent(why),
            _ => read(input, &setup.clock),
        }
    }

    /// Handles a stream that is missing for the reason `why`: an optional one is empty, and any other is an
    /// error.
    pub fn absent(self, why: &str) -> Result<Behaviour> {
        let op = self.op;
        if !self.is_optional {
            let naming =
                if has_flag(op) { format!("give --{op} FILE") } else { "give the node a `path`".to_owned() };
            return Err(Error::input(format!(
                "there is no {op}: {why}; {naming}, or set `optional: true` to run without"
            )));
        }
        notices::note("absent-stream", format_args!("running without {op}: {why}"));
        Ok(Behaviour::source(tokio_stream::empty()))
    }
}

/// What a live source reads.
pub type Readings = BoxStream<'static, Result<Batch<Reading>>>;

impl Source {
    /// What clients push or a live input brings, or `None` if the stream is neither. Sound that is not named
    /// comes from its live camera, and so does gaze if that is a device.
    pub fn readings(self, source: &mut SourceInput) -> Result<Option<Readings>> {
        if let Some(pushed) = source.pushed.take() {
            return Ok(Some(Box::pin(ReceiverStream::new(pushed).map(Ok))));
        }
        let stream = &source.stream;
        let kind = self.kind;
        let of_camera = stream.camera.as_ref().and_then(|camera| camera.live.as_ref());
        let input = match (&stream.origin, of_camera) {
            (Origin::Live(input), _) if kind != Kind::Gaze || Address::is_meant_by(input) => input,
            (Origin::Absent(_), Some(input)) if kind == Kind::Audio || Address::is_meant_by(input) => input,
            _ => return Ok(None),
        };
        let want = Want {
            kind,
            with_packets: source.with_packets,
            rate: stream.keys.rate,
            gaze: stream.keys.gaze.layout.clone(),
            signal: stream.keys.signal.clone(),
            is_optional: self.is_optional,
        };
        let batch = move |heard| match heard {
            Ok(Heard::Arrivals(arrivals)) => Some(Ok(batch_of(arrivals))),
            Ok(Heard::Absent(why)) => self.absent(&why).err().map(Err),
            Err(error) => Some(Err(error)),
        };
        Ok(Some(Box::pin(source.connections.open(input, &want)?.map_while(batch))))
    }
}

impl SourceInput<'_> {
    /// Makes the stream that puts this source's live readings on the recording clock.
    pub fn live_stream(&self, kind: Kind, clock: &Clock, wait: Duration) -> LiveStream<Reading> {
        let mut stream = live_stream(kind, self.name, clock, wait);
        stream.offset = self.stream.keys.timing.offset.unwrap_or_default();
        stream.is_in_order = matches!(kind, Kind::Frames | Kind::Audio);
        stream
    }
}

fn batch_of(Arrivals { at, clock, readings, disorder, mut tally }: Arrivals) -> Batch<Reading> {
    let samples = readings.into_iter().map(|(stamp, reading)| (Some(stamp), reading)).collect();
    let mut batch = Batch { at, device: Some(clock), disorder, ..Batch::new(SenderClock::Own, samples) };
    count_drops(&mut tally, &mut batch.counts);
    batch
}

/// A live stream of `kind` for the node called `name`, which tells of its gaps and names what it loses.
pub fn live_stream<T: Send>(kind: Kind, name: &str, clock: &Clock, wait: Duration) -> LiveStream<T> {
    macro_rules! losses {
        ($what:literal) => {
            Losses {
                late: concat!($what, " that came too late"),
                ahead: concat!($what, " stamped too far ahead of the run"),
                before_start: concat!($what, " that came before the first frame"),
            }
        };
    }
    let mut stream = LiveStream::new(clock, wait);
    let (losses, shortest_gap) = match kind {
        Kind::Frames => (losses!("frames"), Some(SHORTEST_GAP)),
        Kind::Audio => (losses!("pieces of sound"), Some(SHORTEST_GAP)),
        Kind::Gaze => (losses!("gaze samples"), Some(LONGEST_BLINK)),
        Kind::Signal => (losses!("signal samples"), Some(LONGEST_BLINK)),
        Kind::Events => (losses!("events"), None),
        _ => (stream.losses, None),
    };
    stream.losses = losses;
    stream.gaps = shortest_gap.map(|shortest| (name.to_owned(), shortest));
    stream
}

/// Moves a reader's counts of drops into the run's.
pub fn count_drops(tally: &mut Tally, out: &mut Output) {
    while let Some((reason, count)) = tally.dropped.pop_first() {
        out.count_dropped(count, reason.code, reason.what);
    }
}

/// A source of the messages of a file.
pub struct MessageReader {
    messages: Messages,
    tally: Tally,
    /// What the summary calls the messages that its keys filter out.
    pub filtered: &'static str,
}

impl MessageReader {
    /// `tally` has what was left out while the file was opened.
    pub fn new(messages: Messages, tally: Tally) -> Self {
        Self { messages, tally, filtered: "messages" }
    }

    fn read_batch(&mut self, out: &mut Output) -> Result<Flow> {
        for _ in 0..BATCH {
            let Some(message) = (self.messages)(&mut self.tally)? else { return Ok(Flow::Ended) };
            out.emit(message);
        }
        Ok(Flow::More)
    }
}

impl Reader for MessageReader {
    fn read(&mut self, out: &mut Output) -> Result<Flow> {
        let flow = self.read_batch(out);
        count_drops(&mut self.tally, out);
        out.count_filtered(std::mem::take(&mut self.tally.filtered), self.filtered);
        flow
    }
}
