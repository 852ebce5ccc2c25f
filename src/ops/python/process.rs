//! The Python process: starting it, talking to it in JSON lines, and making sure that it ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use super::arrays::Array;
use crate::error::{Error, Result};

const WORKER: &str = include_str!("worker.py");
const MAX_LINE_BYTES: usize = 1 << 20;
/// How often a silent process is looked after.
const TICK: Duration = Duration::from_millis(100);
/// How long it gets to close its files and exit.
const GRACE: Duration = Duration::from_secs(5);

#[derive(serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Ready {
        finishes: bool,
    },
    Fill {
        array: Array,
        offset: usize,
    },
    Emit(Value),
    /// With the offset, height and width of its new picture, if it has one.
    Frame(Option<[usize; 3]>),
    Done,
    Error(String),
}

pub struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
    /// The worker has the kernel kill its whole group when this closes, as it does however we end.
    _lifeline: PipeWriter,
    /// What the current call may take, and the key that says so.
    limit: (Duration, &'static str),
    waited: Duration,
}

impl Process {
    pub fn start(interpreter: &Path, memory: &File) -> Result<Self> {
        let start = || -> io::Result<Self> {
            let ((ours, theirs), (lifeline, held)) = (UnixStream::pair()?, io::pipe()?);
            ours.set_read_timeout(Some(TICK))?;
            ours.set_write_timeout(Some(GRACE))?;
            let passed = [theirs.as_raw_fd(), memory.as_raw_fd(), lifeline.as_raw_fd()];
            let mut command = Command::new(interpreter);
            command.args(["-u", "-c", WORKER]).args(passed.map(|descriptor| descriptor.to_string()));
            // Standard output is for results. In a group of its own, Ctrl-C does not break into a call.
            command.stdin(Stdio::null()).stdout(io::stderr()).process_group(0);
            // SAFETY: the descriptors are open until `spawn` returns, and `fcntl` may be called after a fork.
            unsafe {
                command.pre_exec(move || {
                    Ok(passed
                        .iter()
                        .try_for_each(|&open| fcntl_setfd(BorrowedFd::borrow_raw(open), FdFlags::empty()))?)
                })
            };
            let (limit, waited) = Default::default();
            Ok(Self { child: command.spawn()?, socket: BufReader::new(ours), _lifeline: held, limit, waited })
        };
        start().map_err(|cause| {
            Error::input(format!(
                "cannot start {}: {cause}; `interpreter` can name another Python",
                interpreter.display()
            ))
        })
    }

    /// Begins a call that may take as long as the key `key` says.
    pub fn ask(&mut self, request: &Value, limit: Duration, key: &'static str) -> Result<()> {
        (self.limit, self.waited) = ((limit, key), Duration::ZERO);
        self.send(request)
    }

    pub fn send(&mut self, line: &Value) -> Result<()> {
        self.socket.get_mut().write_all(format!("{line}\n").as_bytes()).map_err(|_| self.death())
    }

    pub fn reply(&mut self) -> Result<Reply> {
        let mut line = Vec::new();
        while !line.ends_with(b"\n") {
            let (asked, room) = (Instant::now(), MAX_LINE_BYTES - line.len());
            if room == 0 {
                return Err(Error::failed("a result is over the limit of 1 MiB"));
            }
            match self.socket.by_ref().take(room as u64).read_until(b'\n', &mut line) {
                Ok(1..) => {}
                // A child of its own may hold the socket open after it has died.
                Err(cause)
                    if cause.kind() == ErrorKind::WouldBlock && matches!(self.child.try_wait(), Ok(None)) => {
                }
                _ => return Err(self.death()),
            }
            // Time that we ourselves spent suspended is not held against it.
            self.waited += asked.elapsed().min(2 * TICK);
            if self.waited > self.limit.0 {
                self.kill();
                let (limit, key) = self.limit;
                return Err(Error::failed(format!(
                    "the Python code hung: it took over {limit:?}; if it needs that long, raise `{key}`"
                )));
            }
        }
        match serde_json::from_slice(&line)
            .map_err(|cause| Error::failed(format!("a result cannot be read: {cause}")))?
        {
            Reply::Error(traceback) => {
                Err(Error::failed(format!("the Python code failed:\n{}", traceback.trim_end())))
            }
            reply => Ok(reply),
        }
    }

    fn exit_status(&mut self) -> Option<ExitStatus> {
        let deadline = Instant::now() + GRACE;
        while self.child.try_wait().ok()?.is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.child.try_wait().ok()?
    }

    fn death(&mut self) -> Error {
        let how = self
            .exit_status()
            .map_or_else(|| "closed its connection".to_owned(), |status| format!("died ({status})"));
        Error::failed(format!("the Python process {how}"))
    }

    fn kill(&mut self) {
        // Both fail only if it is gone already.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.socket.get_ref().shutdown(std::net::Shutdown::Both);
        self.exit_status();
        self.kill();
    }
}
