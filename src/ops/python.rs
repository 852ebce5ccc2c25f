use std::path::{Path, PathBuf};
use std::time::Duration;

use scanpath_engine::config::{FromValue, Shape, Value};
use serde_json::json;

use crate::operator::emitter::Emitter;
use crate::operator::live::read_wait;
use crate::operator::source::live_stream;
use crate::operator::typed::*;
use arrays::Arrays;
use calls::Calls;
use process::{Process, Reply};
use results::Results;

mod arrays;
mod calls;
mod function;
mod generator;
mod process;
mod results;

struct Arguments(serde_json::Value);

impl FromValue for Arguments {
    fn shape() -> Shape {
        Shape::Mapping
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        value.entries().map(|_| Self(value.json())).ok_or_else(|| "write `{ NAME: VALUE, ... }`".to_owned())
    }
}

pub struct Python {
    /// The file, unless the code is a module.
    script: Option<PathBuf>,
    /// What the worker is to load.
    task: serde_json::Value,
    emits: Kind,
    size: Option<Size>,
    interpreter: PathBuf,
    timeout: Option<Duration>,
    start_timeout: Duration,
    emitter: Emitter,
    skips_errors: bool,
    /// For a live source: its `clock` and its `wait`.
    live: Option<(SenderClock, Duration)>,
}

/// Reads `call` and `args`, and gives the file of the code, if it is one, and the worker's task.
fn read_code(keys: &mut Keys) -> (Option<PathBuf>, serde_json::Value) {
    let about = "`FILE.py:NAME`, from the graph's folder, or `MODULE:NAME`. A class is made once, and its \
                 instance is called.";
    let call: Option<String> = keys.required("call", about);
    let (place, name) = call.as_deref().and_then(|call| call.rsplit_once(':')).unwrap_or_default();
    if call.is_some() && (place.is_empty() || name.is_empty()) {
        keys.reject("call", "write `FILE.py:NAME` or `MODULE:NAME`");
    }
    let arguments =
        keys.optional("args", "Keyword arguments, for the class or for each call of the function.");
    let folder = keys.folder_of("call");
    let script = Path::new(place).extension().is_some_and(|end| end == "py").then(|| folder.join(place));
    keys.files.extend(script.clone());
    let task = json!({
        "script": script.as_deref().map(Path::to_string_lossy),
        "module": place,
        "folder": folder.to_string_lossy(),
        "name": name,
        "args": arguments.map_or_else(|| json!({}), |Arguments(arguments)| arguments),
        "is_source": !keys.has("in"),
    });
    (script, task)
}

impl Operator for Python {
    const NAME: &str = "python";
    const ABOUT: &str = "Calls a Python function or class with each message of its inputs, as in `in: \
                         [clips, words]`, in a process of its own. With no `in`, it is a generator and a \
                         source. Pictures, maps and sound are NumPy arrays in shared memory. See [Operators \
                         of your own](own-operators.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let (script, task) = read_code(keys);
        let is_source = !keys.has("in");
        let mut kinds = Vec::from_iter(Kind::ALL.iter().map(|&kind| (kind.name(), kind)));
        kinds.sort_by_key(|&(_, kind)| kind != Kind::Records);
        let emits =
            keys.choice("emits", &kinds, "The kind of stream that it returns, such as `events` or `frames`.");
        let size = keys.optional(
            "size",
            "The size at which it gets pictures. Without it, a frame's own, or the `window` node's.",
        );
        let interpreter: String =
            keys.or("interpreter", "python3", "A path, or a name on `PATH`. It needs NumPy only for arrays.");
        let about = "A call that takes longer counts as hung, and fails the run. A source has no limit \
                     unless it is given one.";
        let timeout = Some(keys.or("timeout", "60s", about)).filter(|_| !is_source || keys.has("timeout"));
        let start_timeout =
            keys.or("start_timeout", "10min", "The same for importing the code and making the class.");
        let emitter = Emitter::read(keys);
        let about = "`wait` gives it every message. With `newest`, those that it is too slow for are counted \
                     and dropped.";
        let when_slow =
            keys.choice("when_slow", &[("wait", WhenSlow::Wait), ("newest", WhenSlow::Newest)], about);
        let about = "Whether an exception or an unfit result ends the run (`fail`), or is counted and passed \
                     over (`skip`).";
        let skips_errors = keys.choice("on_error", &[("fail", false), ("skip", true)], about);
        let is_live: bool =
            keys.or("live", "false", "For a source: whether it yields in real time, and cannot wait.");
        let sender_clock = SenderClock::read(keys);
        let wait = read_wait(keys);
        let live = is_live.then_some((sender_clock, wait));
        for (key, is_unused, fault) in [
            ("when_slow", is_source, "a source has no input to be too slow for"),
            ("live", !is_source, "it is only for a source, which has no `in`"),
            ("clock", !is_live, "it is only for a source that has `live: true`"),
            ("wait", !is_live, "it is only for a source that has `live: true`"),
        ] {
            if is_unused && keys.has(key) {
                keys.reject(key, fault);
            }
        }
        let mut declaration =
            Declaration { is_live, ..Declaration::new().output(emits).when_slow(when_slow).stops_early() };
        // The reference, which is made with no keys, shows the inputs too.
        if !is_source || !keys.has("call") {
            if emits == Kind::Frames {
                declaration.redraws = true;
                declaration = declaration.input(InputPort::new("streams", &[Kind::Frames]));
            }
            declaration = declaration.input(InputPort::new("streams", Kind::ALL).optional()).repeating();
        }
        let about = "Whether it takes something private out of the frames, windows, words or sound that it reads. A \
                     server then keeps back those streams as they were before.";
        if keys.or("hides", "false", about) {
            if is_source || !matches!(emits, Kind::Frames | Kind::Windows | Kind::Words | Kind::Audio) {
                keys.reject(
                    "hides",
                    "it is for a node with an `in` that `emits` frames, windows, words or audio",
                );
            }
            declaration.ports.inputs = declaration.ports.inputs.into_iter().map(InputPort::hides).collect();
        }
        let interpreter = interpreter.into();
        (
            Self {
                script,
                task,
                emits,
                size,
                interpreter,
                timeout,
                start_timeout,
                emitter,
                skips_errors,
                live,
            },
            declaration,
        )
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        if let Some(script) = &self.script {
            setup.inputs.file(script)?;
        }
        let arrays = Arrays::new(self.size, setup.inputs.imaging()?)?;
        let mut process = Process::start(&self.interpreter, arrays.file())?;
        let mut task = self.task.clone();
        task["emits"] = self.emits.name().into();
        process.set_limit(Some(self.start_timeout), "start_timeout")?;
        let Reply::Ready { finishes } =
            process.ask(&task).and_then(|()| process.reply()).map_err(Error::input)?
        else {
            return Err(process::out_of_turn());
        };
        process.set_limit(self.timeout, "timeout")?;
        let calls = Calls { process, arrays, skips_errors: self.skips_errors };
        let results = Results::new(self.emits, setup, self.emitter.clone());
        Ok(match (setup.inputs.stream(0), self.live) {
            (Some(_), _) => function::open(calls, results, finishes, &setup.inputs),
            (None, None) => generator::stored(calls, results),
            (None, Some((sender, wait))) => generator::live(
                calls,
                results,
                sender,
                live_stream(self.emits, setup.name, &setup.clock, wait),
            ),
        })
    }
}
