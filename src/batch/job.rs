//! Runs one recording of a batch. A process of its own keeps a decoder's crash from ending the others.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader};
use std::path::{Component, Path};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::task::block_in_place;

use super::fingerprint::Fingerprint;
use super::results::{STAMP, TABLE};
use super::{Found, Results, Stamp};
use crate::data::Kind;
use crate::error::{Error, Result};
use crate::ops::Graph;

const MOST_NOTES: usize = 100;
const MOST_ERROR_LINES: usize = 200;

pub enum Outcome {
    Done(Stamp),
    /// It had been done before.
    Skipped,
    Failed(Error),
}

pub struct Batch {
    pub results: Results,
    /// For `scanpath run`, but for the recording and `--out`.
    arguments: Vec<OsString>,
    prints: bool,
    fingerprint: Fingerprint,
}

impl Batch {
    /// `name` and `settings` give `graph`. With no `taps`, its captions and records go into the table.
    pub fn new(
        graph: &Graph,
        name: &Path,
        settings: &[String],
        taps: &[String],
        device: &str,
        results: Results,
    ) -> Result<Self> {
        for node in &graph.nodes {
            let Some(path) = &node.writes else { continue };
            let parts = Vec::from_iter(path.components().filter(|part| *part != Component::CurDir));
            let fault = match parts[..] {
                [Component::Normal(only)] if only == TABLE || only == STAMP => {
                    "a batch writes a file of that name itself"
                }
                _ if parts.iter().all(|part| matches!(part, Component::Normal(_))) => continue,
                _ => "in a batch, a `path` must stay inside the recording's own folder of results",
            };
            return Err(Error::input(format!("node `{}` writes {}: {fault}", node.name, path.display())));
        }
        let usual = graph.streams().filter(|stream| {
            taps.is_empty() && [Kind::Captions, Kind::Records].contains(&stream.stream_type.kind)
        });
        let taps =
            taps.iter().map(|name| graph.stream(name)).chain(usual.map(Ok)).collect::<Result<Vec<_>>>()?;
        let flags = settings.iter().map(|setting| format!("--set={setting}"));
        let flags = Vec::from_iter(flags.chain(taps.iter().map(|stream| format!("--tap={}", stream.name))));
        let fingerprint = Fingerprint::of(graph, &flags);
        let flags = flags.into_iter().chain([format!("--device={device}"), "--".to_owned()]).map(Into::into);
        Ok(Self {
            results,
            arguments: flags.chain([name.into()]).collect(),
            prints: !taps.is_empty(),
            fingerprint,
        })
    }

    pub fn is_done(&self, recording: &Found) -> bool {
        self.results.is_current(&recording.name, &self.fingerprint.with(&recording.path)).unwrap_or(false)
    }

    /// Dropping the future ends the run.
    pub async fn run(&self, recording: &Found, again: bool) -> Outcome {
        self.try_to_run(recording, again).await.unwrap_or_else(Outcome::Failed)
    }

    async fn try_to_run(&self, Found { name, path }: &Found, again: bool) -> Result<Outcome> {
        // Another batch may be at it, and then its result will do.
        let lock_path = self.results.own(name, "lock");
        let lock = File::create(&lock_path).map_err(|cause| Error::writing(&lock_path, cause))?;
        while let Err(refusal) = lock.try_lock() {
            match refusal {
                TryLockError::WouldBlock => tokio::time::sleep(Duration::from_millis(100)).await,
                TryLockError::Error(cause) => {
                    return Err(Error::in_file(&lock_path, format_args!("it cannot be locked: {cause}")));
                }
            }
        }
        self.results.recover(name);
        let fingerprint = block_in_place(|| self.fingerprint.with(path));
        if self.results.is_current(name, &fingerprint)? && !again {
            return Ok(Outcome::Skipped);
        }
        let notes = self.in_a_process(path, &self.results.begin(name)?, &self.results.own(name, "log")).await;
        let stamp = notes.and_then(|notes| block_in_place(|| self.results.publish(name, fingerprint, notes)));
        self.results.recover(name);
        stamp.map(Outcome::Done)
    }

    /// Gives the run's warnings and drops.
    async fn in_a_process(&self, recording: &Path, out: &Path, log: &Path) -> Result<Vec<String>> {
        let create = |path: &Path| File::create(path).map_err(|cause| Error::writing(path, cause));
        let table = create(&out.join(TABLE))?;
        let mut command = Command::new(std::env::current_exe().map_err(Error::failed)?);
        command.args(["run", "--out"]).arg(Path::new(".").join(out)).args(&self.arguments).arg(recording);
        command
            .stdin(Stdio::null())
            .stdout(if self.prints { table.into() } else { Stdio::null() })
            .stderr(create(log)?);
        // Ctrl-C is for the batch alone, which ends the runs itself.
        command.env_remove("SCANPATH_LOG").process_group(0).kill_on_drop(true);
        #[cfg(target_os = "linux")]
        // SAFETY: `prctl` may be called after a fork.
        unsafe {
            command.pre_exec(|| {
                Ok(rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?)
            });
        }
        let status =
            command.status().await.map_err(|cause| Error::failed(format!("cannot start a run: {cause}")))?;

        let lines = BufReader::new(File::open(log).map_err(|cause| Error::in_file(log, cause))?).split(b'\n');
        let lines = lines.map_while(Result::ok).map(|line| String::from_utf8_lossy(&line).into_owned());
        if status.success() {
            let is_a_note = |line: &String| {
                line.starts_with("warning: ") || (line.starts_with('`') && line.contains("` dropped "))
            };
            return Ok(lines.filter(is_a_note).take(MOST_NOTES).collect());
        }
        let error =
            Vec::from_iter(lines.skip_while(|line| !line.starts_with("error: ")).take(MOST_ERROR_LINES))
                .join("\n");
        Err(Error::failed(match error.strip_prefix("error: ") {
            Some(error) => error.to_owned(),
            None => format!("the run died ({status}); its messages are in {}", log.display()),
        }))
    }
}
