use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::emitter::Emitter;
use super::{Configured, Context, Node, Op};
use crate::config::{FromValue, Keys, Shape, Value, choice};
use crate::data::{Attention, Frame, Kind, Message, Orientation, Picture, Size, Time};
use crate::engine::{Behaviour, Operator, Output};
use crate::error::{Error, Result};
use crate::formats::write::json_fields;
use crate::graph::{InputPort, OpKind, Ports};

mod arrays;
mod process;

use arrays::{Arrays, Lent};
use process::{Process, Reply};

pub const OP: super::Kind = OpKind {
    name: "python",
    about: "Calls a Python function or class with each message of its inputs, as in `in: [clips, words]`, in a process of its own. \
            Pictures, maps and sound are NumPy arrays in shared memory. See [Operators of your own](own-operators.md).",
    configure,
};

struct Emits(Kind);

impl Emits {
    const OPTIONS: &[(&str, Kind)] = &[
        ("records", Kind::Records),
        ("events", Kind::Events),
        ("captions", Kind::Captions),
        ("frames", Kind::Frames),
    ];
}

impl FromValue for Emits {
    fn shape() -> Shape {
        Shape::choice(Self::OPTIONS)
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        choice(value, Self::OPTIONS).map(Self)
    }
}

struct Arguments(serde_json::Value);

impl FromValue for Arguments {
    fn shape() -> Shape {
        Shape::Mapping
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        value.entries().map(|_| Self(value.json())).ok_or_else(|| "write `{ NAME: VALUE, ... }`".to_owned())
    }
}

struct Config {
    /// A file, or a module's name.
    place: String,
    name: String,
    folder: PathBuf,
    arguments: serde_json::Value,
    emits: Kind,
    size: Option<Size>,
    interpreter: PathBuf,
    timeout: Duration,
    start_timeout: Duration,
    emitter: Emitter,
}

fn configure(keys: &mut Keys) -> Configured {
    let call: Option<String> = keys.required(
        "call",
        "`FILE.py:NAME`, from the graph's folder, or `MODULE:NAME`. A class is made once, and its instance is called.",
    );
    let parts = call.as_deref().and_then(|call| call.rsplit_once(':'));
    let (place, name) = parts.unwrap_or_default();
    if call.is_some() && (place.is_empty() || name.is_empty()) {
        keys.reject("call", "write `FILE.py:NAME` or `MODULE:NAME`");
    }
    let arguments =
        keys.optional("args", "Keyword arguments, for the class or for each call of the function.");
    let Emits(emits) =
        keys.or("emits", "records", "What it returns: `records`, `events`, `captions` or `frames`.");
    let config = Config {
        place: place.to_owned(),
        name: name.to_owned(),
        folder: keys.folder_of("call"),
        arguments: arguments.map_or_else(|| json!({}), |Arguments(arguments)| arguments),
        emits,
        size: keys.optional(
            "size",
            "The size at which it gets pictures. Without it, a frame's own, or the `window` node's.",
        ),
        interpreter: keys
            .or::<String>(
                "interpreter",
                "python3",
                "A path, or a name on `PATH`. It needs NumPy only for arrays.",
            )
            .into(),
        timeout: keys.or("timeout", "60s", "A call that takes longer counts as hung, and fails the run."),
        start_timeout: keys.or(
            "start_timeout",
            "10min",
            "The same for importing the code and making the class.",
        ),
        emitter: Emitter::read(keys),
    };
    keys.files.extend(config.script());
    let ports = Ports { repeats: true, ..Ports::new([InputPort::new("streams", Kind::ALL)], emits) };
    (ports, Box::new(config))
}

impl Config {
    fn script(&self) -> Option<PathBuf> {
        Path::new(&self.place)
            .extension()
            .is_some_and(|end| end == "py")
            .then(|| self.folder.join(&self.place))
    }
}

impl Op for Config {
    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour> {
        let inputs = || node.inputs.iter().flatten();
        if self.emits == Kind::Frames
            && inputs().next().is_none_or(|first| first.stream_type.kind != Kind::Frames)
        {
            return Err(Error::input("it emits frames, so its first input must be frames"));
        }
        if let Some(script) = self.script() {
            script.metadata().map_err(|cause| Error::in_file(&script, cause))?;
            context.also_reads(&script);
        }
        let arrays = Arrays::new(self.size, context.device()?.compute)?;
        let mut process = Process::start(&self.interpreter, arrays.file())?;
        let task = json!({
            "script": self.script().map(|script| script.to_string_lossy().into_owned()),
            "module": self.place,
            "folder": self.folder.to_string_lossy(),
            "name": self.name,
            "args": self.arguments,
            "emits": self.emits.to_string(),
        });
        let started = process.ask(&task, self.start_timeout, "start_timeout").and_then(|()| process.reply());
        let Reply::Ready { finishes } = started.map_err(Error::input)? else {
            return Err(out_of_turn());
        };
        Ok(Behaviour::operator(Caller {
            process,
            arrays,
            node: node.name.clone(),
            streams: inputs().map(|stream| (stream.name.clone(), stream.stream_type.kind, 0)).collect(),
            emits: self.emits,
            emitter: self.emitter.clone(),
            finishes,
            timeout: self.timeout,
        }))
    }
}

fn out_of_turn() -> Error {
    Error::failed("the Python process answered out of turn; has a fork of it gone on running?")
}

struct Caller {
    process: Process,
    arrays: Arrays,
    node: String,
    /// Each input's name and kind, and how many messages it has brought.
    streams: Vec<(String, Kind, u64)>,
    emits: Kind,
    emitter: Emitter,
    /// Whether it has more to say after the last message.
    finishes: bool,
    timeout: Duration,
}

/// `frame` with another picture of the same view.
fn repainted(frame: &Frame, pixels: Lent) -> Frame {
    let picture = Picture::new(pixels, Orientation::default());
    let size = picture.size();
    let zoom = f64::from(size.width) / f64::from(frame.picture.size().width);
    let mut frame = Frame { picture, coded: None, ..frame.clone() };
    frame.gaze = frame.gaze.map(|samples| samples.iter().map(|sample| sample.on(size)).collect());
    frame.attention = (frame.attention.as_ref())
        .map(|map| Attention::new(frame.gazed_pixels().collect(), size, map.sigma * zoom, map.size));
    frame
}

impl Caller {
    /// Makes one call, and serves it until it returns. `passing` is the frame that it may pass on.
    fn call(
        &mut self,
        request: &serde_json::Value,
        message: Option<&Message>,
        mut passing: Option<&Arc<Frame>>,
        out: &mut Output,
    ) -> Result<()> {
        self.process.ask(request, self.timeout, "timeout")?;
        loop {
            match self.process.reply()? {
                Reply::Fill { array, offset } => {
                    self.arrays.fill(message.ok_or_else(out_of_turn)?, array, offset)?;
                    self.process.send(&json!({}))?;
                }
                Reply::Emit(fields) => self.emitter.emit(self.emits, &self.node, fields, out)?,
                Reply::Frame(painted) => {
                    let frame = passing.take().ok_or_else(|| {
                        Error::failed(
                            "it can return one frame for each frame of its first input, and no others",
                        )
                    })?;
                    out.emit(match painted {
                        None => Message::Frame(frame.clone()),
                        Some([offset, height, width]) => {
                            repainted(frame, self.arrays.picture(offset, width, height)?).into()
                        }
                    });
                }
                Reply::Done => {
                    out.count_dropped(
                        passing.into_iter().len(),
                        "frames that the Python code did not return",
                    );
                    return Ok(());
                }
                Reply::Ready { .. } | Reply::Error(_) => return Err(out_of_turn()),
            }
        }
    }
}

impl Operator for Caller {
    fn message(&mut self, input: usize, message: Message, out: &mut Output) -> Result<()> {
        self.emitter.take(&message, out);
        let (stream, kind, seq) = &mut self.streams[input];
        *seq += 1;
        let mut fields = json_fields(stream, *seq, &message);
        fields.extend(
            [("start", message.time()), ("end", message.end())]
                .map(|(name, time)| (name.to_owned(), time.seconds().into())),
        );
        let request = json!({
            "type": kind.to_string().trim_end_matches('s'),
            "fields": fields,
            "arrays": self.arrays.shapes(&message),
            "returned": self.arrays.take_returned(),
        });
        let passing = match &message {
            Message::Frame(frame) if input == 0 && self.emits == Kind::Frames => Some(frame),
            _ => None,
        };
        let called = self.call(&request, Some(&message), passing, out);
        called.map_err(|error| error.within(format_args!("at {}", message.time())))
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        if self.emits == Kind::Frames {
            out.advance(bound);
        } else if !self.finishes {
            // What `finish` may emit must not depend on which bounds happened to come before it.
            self.emitter.advance(bound, out);
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.emitter.finish();
        self.call(&json!({ "type": "finish" }), None, None, out)
    }

    fn blocks(&self) -> bool {
        true
    }
}
