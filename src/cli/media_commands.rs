//! The commands that a build without GStreamer lacks.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::{
    batch, check, dataset, init, inspect, ops, report, run, schema, score, serve, subscribe, sync, synth,
};
use crate::error::{Error, Result};
use crate::recording::corrections;

/// At exit, how long threads get that are still at work, such as one that closes a stalled connection.
const LAST_WORK: Duration = Duration::from_secs(2);

#[derive(clap::Subcommand)]
pub enum MediaCommand {
    Run(run::Args),
    Batch(batch::Args),
    Report(report::Args),
    Inspect(inspect::Args),
    Init(init::Args),
    Sync(sync::Args),
    Check(check::Args),
    Ops(ops::Args),
    Schema(schema::Args),
    Serve(serve::Args),
    Subscribe(subscribe::Args),
    Synth(synth::Args),
    #[command(subcommand)]
    Dataset(dataset::Args),
    Score(score::Args),
}

impl MediaCommand {
    /// `elsewhere` is the folder of `--corrections`.
    pub fn run(self, elsewhere: Option<PathBuf>) -> Result<ExitCode> {
        let usual = std::env::var_os(corrections::VARIABLE).filter(|folder| !folder.is_empty());
        if let Some(folder) = elsewhere.or(usual.map(PathBuf::from)) {
            // Only a server writes corrections. To any other command, a missing folder is a slip that would lose them.
            if matches!(self, Self::Serve(_)) {
                std::fs::create_dir_all(&folder).map_err(|cause| Error::writing(&folder, cause))?;
            }
            corrections::keep_in(&folder)?;
        }
        match self {
            Self::Run(args) => return block_on(args.run()),
            Self::Batch(args) => return block_on(args.run()),
            Self::Report(args) => args.run(),
            Self::Inspect(args) => args.run(),
            Self::Init(args) => args.run(),
            Self::Sync(args) => args.run(),
            Self::Check(args) => args.run(),
            Self::Ops(args) => args.run(),
            Self::Schema(args) => args.run(),
            Self::Serve(args) => block_on(args.run()),
            Self::Subscribe(args) => block_on(args.run()),
            Self::Synth(args) => args.run(),
            Self::Dataset(args) => block_on(args.run()),
            Self::Score(args) => block_on(args.run()),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    // Each node that blocks keeps a thread for the whole run, so there must be enough for any graph.
    let runtime = tokio::runtime::Builder::new_multi_thread().max_blocking_threads(4096).enable_all().build();
    let runtime = runtime.map_err(Error::failed)?;
    let result = runtime.block_on(work);
    runtime.shutdown_timeout(LAST_WORK);
    result
}
