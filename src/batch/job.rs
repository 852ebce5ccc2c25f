//! Runs one recording of a batch. A process of its own keeps a decoder's crash from ending the others.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::path::{Component, Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use scanpath_engine::data::Kind;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::Carries;
use scanpath_engine::terminal;
use scanpath_io::formats::study::overview::SHARED_PICTURES;
use scanpath_io::recording::corrections;
use scanpath_io::recording::find::search::BATCH_RECORDS;
use scanpath_models::compute::DeviceChoice;
use tokio::process::Command;
use tokio::task::block_in_place;

use super::find::Found;
use super::gpus::{self, Gpus};
use super::imports;
use super::results::{IMPORTS, Origin, Results, STAMP, Stamp, TABLE};
use super::run_report::{Reported, RunReport, StoredNotice};
use crate::operator::definition::Graph;
use crate::operator::privacy::Privacy;
use crate::ops::label::examples;
use crate::ops::overview::trials;
use crate::run::{Fingerprint, Request, privacy_of};

pub enum Outcome {
    Done(Stamp),
    /// The recording already had a current result.
    Skipped,
    Failed(Error),
}

pub struct Batch<'a> {
    graph: &'a Graph,
    /// The device that `--device` resolves to on this machine.
    device: String,
    pub gpus: Gpus,
    pub results: Results,
    /// The arguments of `scanpath run`, except the recording and `--out`.
    arguments: Vec<OsString>,
    prints: bool,
    fingerprint: Fingerprint,
}

impl<'a> Batch<'a> {
    /// `graph` is the checked form of `name` and `settings`. With no `taps`, its captions, records and
    /// labelled events go into the table.
    pub fn new(
        graph: &'a Graph,
        name: &Path,
        settings: &[String],
        taps: &[String],
        device: &str,
        results: Results,
    ) -> Result<Self> {
        for node in &graph.nodes {
            let Some(path) = &node.ports.writes else { continue };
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
            let is_labelled =
                [Carries::Label, Carries::ScoredLabel].iter().any(|label| stream.carries.contains(label));
            taps.is_empty()
                && (matches!(stream.kind, Kind::Captions | Kind::Records)
                    || (stream.kind == Kind::Events && is_labelled))
        });
        let taps =
            taps.iter().map(|name| graph.stream(name)).chain(usual.map(Ok)).collect::<Result<Vec<_>>>()?;
        let flags = settings.iter().map(|setting| format!("--set={setting}"));
        let mut flags =
            Vec::from_iter(flags.chain(taps.iter().map(|stream| format!("--tap={}", stream.name))));
        let device = device.to_lowercase();
        flags.push(format!("--device={device}"));
        let fingerprint = Fingerprint::of(graph, &flags)?;
        let flags = flags.into_iter().chain(["--".to_owned()]).map(Into::into);
        let gpus = Gpus::of(&device, graph);
        Ok(Self {
            graph,
            device: match device.as_str() {
                "auto" if gpus.are_there() => "cuda".to_owned(),
                "auto" => "cpu".to_owned(),
                _ => device,
            },
            gpus,
            results,
            arguments: flags.chain([name.into()]).collect(),
            prints: !taps.is_empty(),
            fingerprint,
        })
    }

    /// Keeps batches of other graphs out of the results folder while the returned file is open.
    pub fn claim(&self) -> Result<File> {
        self.results.claim(&self.fingerprint.text())
    }

    /// Records that the `recordings` in `folder` should have results with these settings, so that reports can
    /// spot stale ones.
    pub fn announce(&self, folder: &Path, recordings: &[Found], are_all: bool) -> Result<()> {
        let folder = std::path::absolute(folder).map_err(|cause| Error::in_file(folder, cause))?;
        let folder = folder.to_string_lossy().into_owned().into();
        let names = recordings.iter().map(|recording| recording.name.clone()).collect();
        self.results.set_latest(self.fingerprint.text(), folder, names, are_all)
    }

    /// Whether `recording` has a current result, even one from another machine or device.
    pub fn is_done(&self, recording: &Found) -> bool {
        self.results.is_current(&recording.name, &self.fingerprint.with(&recording.path)).unwrap_or(false)
    }

    /// Removes what runs have kept of the trials' pictures for one another, which is large.
    pub fn forget_views(&self) {
        // It fails if no run has kept any.
        let _ = std::fs::remove_dir_all(self.shared_folder().join(examples::VIEWS));
    }

    fn shared_folder(&self) -> PathBuf {
        self.results.shared_examples().join(self.fingerprint.text())
    }

    /// Dropping the future ends the run.
    pub async fn run(&self, recording: &Found, again: bool) -> Outcome {
        let request =
            Request { out: self.results.0.clone(), ..Request::of(&recording.path, DeviceChoice::Cpu) };
        // A file of names that cannot be read fails the run too, which says why.
        let privacy = block_in_place(|| privacy_of(self.graph, &request)).unwrap_or_default();
        let outcome = self.try_to_run(recording, again, &privacy).await;
        let error = outcome.as_ref().err().map(|error| privacy.anonymous(&error.to_string()));
        self.results.set_failure(&recording.name, error);
        outcome.unwrap_or_else(Outcome::Failed)
    }

    async fn try_to_run(
        &self,
        Found { name, path }: &Found,
        again: bool,
        privacy: &Privacy,
    ) -> Result<Outcome> {
        // Another batch may be running this recording. Wait for it, since its result can be used.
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
        let origin = block_in_place(|| Origin {
            fingerprint: self.fingerprint.with(path),
            settings: self.fingerprint.text(),
            descriptions: Fingerprint::of_descriptions(
                path,
                scanpath_io::recording::corrections::elsewhere(),
            ),
            device: self.device.clone(),
        });
        let has_its_device =
            self.results.stamp(name)?.is_some_and(|stamp| stamp.device.as_ref() == Some(&self.device));
        if self.results.is_current(name, &origin.fingerprint)? && has_its_device && !again {
            return Ok(Outcome::Skipped);
        }
        self.results.refuse_if_edited(name)?;
        let notices =
            self.run_in_child(path, &self.results.begin(name)?, &self.results.own(name, "log")).await;
        let notices =
            notices.map(|notices| notices.into_iter().map(|notice| notice.anonymous(privacy)).collect());
        let stamp =
            notices.and_then(|notices| block_in_place(|| self.results.publish(name, origin, notices)));
        self.results.recover(name);
        stamp.map(Outcome::Done)
    }

    /// Runs `recording` in a child process, and returns the run's notices.
    async fn run_in_child(&self, recording: &Path, out: &Path, log: &Path) -> Result<Vec<StoredNotice>> {
        let create = |path: &Path| File::create(path).map_err(|cause| Error::writing(path, cause));
        let table = create(&out.join(TABLE))?;
        let mut command = Command::new(std::env::current_exe().map_err(Error::failed)?);
        let report = Path::new(".").join(log.with_extension("report"));
        RunReport::take(&report);
        command
            .args(["run", "--report"])
            .arg(&report)
            .arg("--out")
            .arg(Path::new(".").join(out))
            .args(&self.arguments)
            .arg(recording);
        command
            .stdin(Stdio::null())
            .stdout(if self.prints { table.into() } else { Stdio::null() })
            .stderr(create(log)?);
        command
            .env(imports::VARIABLE, std::path::absolute(log.with_extension(IMPORTS)).map_err(Error::failed)?);
        command.env(examples::SHARED_FOLDER, self.shared_folder());
        command.env(trials::SHARED_FOLDER, self.results.0.join(BATCH_RECORDS).join(SHARED_PICTURES));
        command.envs(corrections::elsewhere().map(|folder| (corrections::VARIABLE, folder)));
        let gpu = self.gpus.take();
        command.envs(gpu.as_deref().map(|name| (gpus::VISIBLE, name)));
        // Ctrl-C is for the batch alone, which ends the runs itself.
        command
            .env_remove("SCANPATH_LOG")
            .env_remove(terminal::FOR_A_PROGRAM)
            .process_group(0)
            .kill_on_drop(true);
        #[cfg(target_os = "linux")]
        // SAFETY: `prctl` may be called after a fork.
        unsafe {
            command.pre_exec(|| {
                Ok(rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?)
            });
        }
        let status =
            command.status().await.map_err(|cause| Error::failed(format!("cannot start a run: {cause}")))?;

        match RunReport::take(&report) {
            Some(Reported { error: Some(error), .. }) => Err(Error::failed(error)),
            Some(Reported { notices, .. }) if status.success() => Ok(notices),
            _ => {
                Err(Error::failed(format!("the run died ({status}); its messages are in {}", log.display())))
            }
        }
    }
}
