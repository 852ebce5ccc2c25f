//! The Python process: starting it, talking to it in JSON lines, and making sure that it ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, PipeWriter, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use command_fds::CommandFdExt;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid};
use scanpath_engine::data::Fields;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;
use serde_json::Value;

const WORKER: &str = include_str!("worker.py");
const MAX_LINE_BYTES: u64 = 1 << 20;
/// How long the process gets to close its files and exit.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Array {
    Pixels,
    Map,
    Maps,
    Sound,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Ready {
        finishes: bool,
    },
    Fill {
        array: Array,
        view: Option<String>,
        offset: usize,
    },
    /// The results: the message that it was called with, fields, or an array with fields.
    Input,
    Emit(Value),
    Array {
        offset: usize,
        shape: Vec<u32>,
        fields: Fields,
    },
    Warning(String),
    /// The ends of a call. After an exception, which comes as its traceback, it can be called again.
    Done,
    Exhausted,
    Raised(String),
    /// An exception that has ended the process.
    Error(String),
}

pub fn out_of_turn() -> Error {
    Error::failed("the Python process answered out of turn; has a fork of it gone on running?")
}

pub struct Process {
    child: Child,
    /// The child's process id, until it has been reaped.
    pid: Option<Arc<Pid>>,
    socket: BufReader<UnixStream>,
    /// This channel closes when the process has exited.
    exited: mpsc::Receiver<()>,
    /// The worker has the kernel kill its whole process group when this pipe closes, which it does however
    /// scanpath ends.
    _lifeline: PipeWriter,
    /// How long a call may take, and the name of the key that sets that limit.
    limit: (Duration, &'static str),
    waited: Duration,
}

impl Process {
    pub fn start(interpreter: &Path, memory: &File) -> Result<Self> {
        let start = || -> io::Result<Self> {
            let (ours, theirs) = UnixStream::pair()?;
            let (lifeline, held) = io::pipe()?;
            ours.set_write_timeout(Some(GRACE))?;
            let passed: Vec<OwnedFd> = vec![theirs.into(), memory.try_clone()?.into(), lifeline.into()];
            let mut command = Command::new(interpreter);
            command.args(["-u", "-c", WORKER]).args(passed.iter().map(|open| open.as_raw_fd().to_string()));
            // Standard output is for results. In a group of its own, Ctrl-C does not break into a call.
            command.stdin(Stdio::null()).stdout(io::stderr()).process_group(0).preserved_fds(passed);
            let child = command.spawn()?;
            let watched = ours.try_clone()?;
            let (alive, exited) = mpsc::channel();
            let pid = Pid::from_child(&child);
            // Watch for the exit itself, since a child of the Python process may hold the socket open after
            // it has died.
            std::thread::Builder::new().spawn(move || {
                let exit = || waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
                let _ = rustix::io::retry_on_intr(exit);
                let _ = watched.shutdown(Shutdown::Read);
                drop(alive);
            })?;
            let limit = (Duration::ZERO, "");
            let waited = Duration::ZERO;
            let socket = BufReader::new(ours);
            Ok(Self { child, pid: Some(pid.into()), socket, exited, _lifeline: held, limit, waited })
        };
        let name = interpreter.display();
        start().map_err(|cause| {
            Error::input(format!("cannot start {name}: {cause}; `interpreter` can name another Python"))
        })
    }

    /// From now on a call may take as long as the key `key` says.
    pub fn set_limit(&mut self, limit: Option<Duration>, key: &'static str) -> Result<()> {
        self.limit = (limit.unwrap_or(Duration::MAX), key);
        let limit = limit.map(|limit| limit.max(Duration::from_millis(1)));
        self.socket.get_ref().set_read_timeout(limit).map_err(Error::failed)
    }

    /// Returns a function that raises `KeyboardInterrupt` in the user's code.
    pub fn interrupt(&self) -> Box<dyn FnOnce() + Send> {
        let pid = self.pid.as_ref().map(Arc::downgrade).unwrap_or_default();
        Box::new(move || {
            if let Some(pid) = pid.upgrade() {
                let _ = kill_process(*pid, Signal::INT);
            }
        })
    }

    /// Begins a call.
    pub fn ask(&mut self, request: &Value) -> Result<()> {
        self.waited = Duration::ZERO;
        self.send(request)
    }

    pub fn send(&mut self, line: &Value) -> Result<()> {
        self.socket.get_mut().write_all(format!("{line}\n").as_bytes()).map_err(|_| self.death())
    }

    pub fn reply(&mut self) -> Result<Reply> {
        loop {
            let mut line = Vec::new();
            let asked = Instant::now();
            let (limit, key) = self.limit;
            let read = self.socket.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line);
            // One wait counts for half the limit at most, since this process may have been suspended in it.
            self.waited += asked.elapsed().min(limit / 2);
            if self.waited > limit || read.is_err_and(|cause| cause.kind() == ErrorKind::WouldBlock) {
                self.kill();
                let fault = format!(
                    "the Python code hung: it took over {limit:?}; if it needs that long, raise `{key}`"
                );
                return Err(Error::failed(fault));
            } else if !line.ends_with(b"\n") {
                let is_too_long = line.len() as u64 == MAX_LINE_BYTES;
                return Err(if is_too_long {
                    Error::failed("a result is over the limit of 1 MiB")
                } else {
                    self.death()
                });
            }
            match serde_json::from_slice(&line)
                .map_err(|cause| Error::failed(format!("a result cannot be read: {cause}")))?
            {
                Reply::Warning(text) => notices::warn("python-warning", text),
                Reply::Error(traceback) => {
                    return Err(Error::failed(format!("the Python code failed:\n{}", traceback.trim_end())));
                }
                reply => return Ok(reply),
            }
        }
    }

    fn exits_in_time(&self) -> bool {
        self.exited.recv_timeout(GRACE) != Err(mpsc::RecvTimeoutError::Timeout)
    }

    fn death(&mut self) -> Error {
        let has_exited = self.exits_in_time();
        self.kill();
        let status = self.child.wait().ok().filter(|_| has_exited);
        let how =
            status.map_or_else(|| "closed its connection".to_owned(), |status| format!("died ({status})"));
        Error::failed(format!("the Python process {how}"))
    }

    fn kill(&mut self) {
        if let Some(pid) = self.pid.take() {
            // Both fail only if it is gone already.
            let _ = kill_process_group(*pid, Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.socket.get_ref().shutdown(Shutdown::Both);
        self.exits_in_time();
        self.kill();
    }
}
