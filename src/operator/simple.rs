//! The short interface: one input, and results as JSON. It is a thin layer over the typed one.

use std::time::Duration;

use serde_json::Value;

use super::declaration::Declaration;
use super::definition::{self, Definition};
use super::emitter::{Emitter, fields_of};
use super::setup::{Imaging, Setup};
use crate::config;
use crate::data::{self, Frame, Kind, Size, Time};
use crate::engine::{self, Behaviour, Processor};
use crate::error::{self, Error};
use crate::graph::InputPort;

/// An error fails the run, under the node's name.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A state machine that gets the messages of one stream in time order, on a thread of its own.
///
/// Each run works on a clone of what [`Self::configure`] made.
pub trait Operator: Clone + Send + Sync + 'static {
    /// What graphs call it in `op`.
    const NAME: &'static str;
    /// What `scanpath ops` says of it.
    const ABOUT: &'static str;
    /// The kinds of stream that `in` may name.
    const READS: &'static [Kind];
    /// [`Kind::Records`], [`Kind::Events`] or [`Kind::Captions`].
    const EMITS: Kind;

    /// Reads a node's keys. `check` calls it too, so it should open nothing.
    fn configure(keys: &mut Keys) -> Self;

    /// Takes one message.
    fn message(&mut self, message: &Message, out: &mut Output) -> Result<()>;

    /// Called once, after the last message.
    fn finish(&mut self, _out: &mut Output) -> Result<()> {
        Ok(())
    }
}

/// The keys of a node. Reading one also declares it, for `check`, `ops` and `schema`.
///
/// A default is written as it would be in a graph, and must be valid.
pub struct Keys<'k, 'a, 'p>(&'k mut config::Keys<'a, 'p>);

impl Keys<'_, '_, '_> {
    /// A finite number.
    pub fn number(&mut self, name: &str, default: &'static str, about: &'static str) -> f64 {
        self.0.or(name, default, about)
    }

    /// A length of time with its unit, such as `250ms`.
    pub fn duration(&mut self, name: &str, default: &'static str, about: &'static str) -> Duration {
        self.0.or(name, default, about)
    }

    /// Text, if the key is given.
    pub fn text(&mut self, name: &str, about: &'static str) -> Option<String> {
        self.0.optional(name, about)
    }

    /// Reports that the value of `name` will not do, at its place in the graph.
    pub fn reject(&mut self, name: &str, fault: &str) {
        self.0.reject(name, fault);
    }
}

/// One message of the input.
pub struct Message<'a> {
    message: data::Message,
    stream: &'a str,
    seq: u64,
    imaging: &'a Imaging,
}

impl Message<'_> {
    /// In seconds on the recording clock.
    pub fn start(&self) -> f64 {
        self.message.time().seconds()
    }

    /// In seconds. A gaze sample ends where it starts.
    pub fn end(&self) -> f64 {
        self.message.end().seconds()
    }

    /// The object that `--tap` prints for it.
    pub fn fields(&self) -> Value {
        self.message.numbered(self.stream, self.seq).fields().into()
    }

    fn frames(&self) -> &[Frame] {
        match &self.message {
            data::Message::Frame(frame) => std::slice::from_ref(frame),
            data::Message::Window(window) => &window.frames,
            _ => &[],
        }
    }

    /// The picture of a frame, or those of a window one after another, as rows of RGB bytes.
    /// Other messages have none.
    pub fn pixels(&self, width: u32, height: u32) -> Result<Vec<u8>> {
        let size = Size::new(width, height).checked()?;
        let pictures = self.frames().iter().map(|frame| self.imaging.rgb(&frame.picture, size));
        Ok(pictures.collect::<error::Result<Vec<_>>>()?.concat())
    }

    /// The same for attention maps, from 0 to 1. A frame with no map gives zeros.
    pub fn maps(&self, width: u32, height: u32) -> Result<Vec<f32>> {
        let size = Size::new(width, height).checked()?;
        Ok(match &self.message {
            data::Message::Window(window) => self.imaging.window_maps(window, size)?,
            _ => self.imaging.maps(self.frames(), size)?,
        })
    }
}

/// Takes an operator's results.
pub struct Output<'a> {
    kind: Kind,
    node: &'a str,
    emitter: &'a mut Emitter,
    out: &'a mut engine::Output,
}

impl Output<'_> {
    /// Emits the message that has these JSON fields: `text` for a caption, `kind` for an event, any for a
    /// record. `start` and `end` are by default the input's. Results must come in the order of their starts.
    pub fn emit(&mut self, fields: Value) -> Result<()> {
        Ok(self.emitter.emit(self.kind, self.node, fields_of(self.kind, fields)?, self.out)?)
    }

    /// Counts what is left out. `what` follows the number in the run's summary: "frames with no gaze".
    pub fn count_dropped(&mut self, count: usize, what: &'static str) {
        self.out.count_dropped(count, "left-out", what);
    }
}

impl Definition {
    /// That of `T`.
    pub fn of<T: Operator>() -> Self {
        const {
            assert!(
                matches!(T::EMITS, Kind::Records | Kind::Events | Kind::Captions),
                "it can emit only records, events or captions"
            )
        };
        Self::typed::<Configured<T>>()
    }
}

struct Configured<T>(T, Emitter);

impl<T: Operator> definition::Operator for Configured<T> {
    const NAME: &'static str = T::NAME;
    const ABOUT: &'static str = T::ABOUT;

    fn configure(keys: &mut config::Keys) -> (Self, Declaration) {
        let declaration = Declaration::new().input(InputPort::new("stream", T::READS)).output(T::EMITS);
        (Self(T::configure(&mut Keys(keys)), Emitter::read(keys)), declaration)
    }

    fn open(&self, setup: &mut Setup) -> error::Result<Behaviour> {
        Ok(Behaviour::thread(Running {
            operator: self.0.clone(),
            emitter: self.1.clone(),
            node: setup.name.to_owned(),
            stream: setup.inputs.streams().map(|(_, stream)| stream.name.as_str()).collect(),
            seq: 0,
            imaging: setup.inputs.imaging()?,
        }))
    }
}

struct Running<T> {
    operator: T,
    emitter: Emitter,
    node: String,
    stream: String,
    seq: u64,
    imaging: Imaging,
}

impl<T: Operator> Processor for Running<T> {
    type Input = data::Message;

    fn message(&mut self, _: usize, message: data::Message, out: &mut engine::Output) -> error::Result<()> {
        self.emitter.take(&message, out);
        self.seq += 1;
        let message = Message { message, stream: &self.stream, seq: self.seq, imaging: &self.imaging };
        let mut out = Output { kind: T::EMITS, node: &self.node, emitter: &mut self.emitter, out };
        self.operator.message(&message, &mut out).map_err(Error::failed)
    }

    /// Only messages move the bound, so that what `finish` may emit does not depend on scheduling.
    fn advance(&mut self, _: Time, _: &mut engine::Output) -> error::Result<()> {
        Ok(())
    }

    fn finish(&mut self, out: &mut engine::Output) -> error::Result<()> {
        self.emitter.finish();
        let mut out = Output { kind: T::EMITS, node: &self.node, emitter: &mut self.emitter, out };
        self.operator.finish(&mut out).map_err(Error::failed)
    }
}
