//! What the sources of a recording's streams have in common.

use std::path::PathBuf;

use tokio_stream::Stream;

use super::clock::Clock;
use super::declaration::{Declaration, Supply};
use super::setup::{Setup, SourceInput};
use crate::config::Keys;
use crate::data::Kind;
use crate::engine::{Behaviour, Flow, Output, Reader};
use crate::error::{Error, Result};
use crate::formats::Tally;
use crate::media::{Connection, Input, Received, Wanted};
use crate::notices;
use crate::recording::files::has_flag;
use crate::recording::{Messages, Origin, StreamKeys};

/// Messages read in one step.
const BATCH: usize = 64;

#[derive(Clone, Copy)]
pub struct Source {
    op: &'static str,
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
        let about = match pipeline {
            Some(_) => {
                "A file, from the current folder, or a URI such as `rtsp://...`. Without it, the stream is \
                        the recording's."
            }
            None => "A file, from the current folder. Without it, the stream is the recording's.",
        };
        let path = keys.optional::<PathBuf>("path", about).map(|path| Input::at(&path));
        let description = pipeline.and_then(|about| keys.optional("pipeline", about)).map(Input::Description);
        if path.is_some() && description.is_some() {
            keys.reject("pipeline", "it replaces `path`; keep one of them");
        } else if pipeline.is_none() && path.as_ref().is_some_and(|path| path.file().is_none()) {
            keys.reject("path", "this stream must be a file");
        }
        let is_optional = keys.or(
            "optional",
            "false",
            "Whether an absent stream is taken as empty instead of as an error.",
        );
        let keys = Box::new(StreamKeys { input: path.or(description), ..StreamKeys::read(op, keys) });
        let may_be_a_track = matches!(kind, Kind::Gaze | Kind::Audio);
        let mut declaration = Declaration::new().output(kind);
        (declaration.ports.has_own_input, declaration.ports.names_a_camera) =
            (keys.input.is_some(), may_be_a_track);
        declaration.supply = Supply::Stream { op, keys, is_pushed: false };
        (Self { op, is_optional, may_be_a_track }, declaration)
    }

    /// Calls `read`, unless the stream comes from a run log or is known to be absent.
    pub fn open(
        self,
        setup: &mut Setup,
        read: impl FnOnce(SourceInput, &Clock) -> Result<Behaviour>,
    ) -> Result<Behaviour> {
        let mut input = setup.inputs.source.take().expect("the run supplies the stream that was declared");
        match (input.replayed.take(), &input.stream.origin) {
            (Some(replayed), _) => Ok(replayed),
            (None, Origin::Absent(why)) if !self.may_be_a_track => self.absent(why),
            _ => read(input, &setup.clock),
        }
    }

    /// What to do about a stream that is not there, for the reason `why`.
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

impl SourceInput<'_> {
    /// A track of a live input. All tracks of one input share its connection.
    pub fn subscribe(
        &mut self,
        input: &Input,
        wanted: Wanted,
    ) -> impl Stream<Item = Result<Received>> + Send + use<> {
        let shared = self.connections.iter().find(|known| known.input == *input && known.can_give(wanted));
        let connection = shared.cloned().unwrap_or_else(|| Connection::new(input));
        self.connections.push(connection.clone());
        connection.subscribe(wanted)
    }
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
