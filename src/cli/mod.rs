//! The command line: one file for each command.

mod access;
mod batch;
mod check;
mod completions;
mod dataset;
mod doctor;
mod find;
mod init;
mod inspect;
mod label;
mod models;
mod ops;
mod report;
mod run;
mod schema;
mod score;
mod serve;
mod setup;
mod signals;
mod subscribe;
mod sync;
mod synth;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::recording::corrections;

use crate::operator::Definition;

/// How long the exit waits for threads that are still working, such as one that closes a stalled connection.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

/// A streaming dataflow engine for synchronized recordings of video, gaze and speech.
///
/// Exit status: 0 done, 1 failed while running, 2 bad usage, graph or input, 130 stopped by Ctrl-C.
#[derive(Parser)]
#[command(name = "scanpath", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Keep corrections under this folder, for recordings that cannot be written to [or: SCANPATH_CORRECTIONS]
    #[arg(long, global = true, value_name = "DIR", display_order = 900)]
    corrections: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    Run(run::Args),
    Batch(batch::Args),
    Label(label::Args),
    Find(find::Args),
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
    #[command(subcommand)]
    Models(models::Args),
    Setup(setup::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
}

/// Runs the `scanpath` command with this process's arguments.
pub fn main() -> ExitCode {
    exit_with(dispatch(Arguments::parse()))
}

/// As [`main`], with `operators` beside the built-in ones. Call it once, first thing in `main`.
pub fn main_with(operators: impl IntoIterator<Item = Definition>) -> ExitCode {
    exit_with(crate::ops::register(operators).and_then(|()| dispatch(Arguments::parse())))
}

fn exit_with(result: Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        terminal::error(&error);
        error.exit_status().into()
    })
}

fn dispatch(Arguments { command, corrections: elsewhere }: Arguments) -> Result<ExitCode> {
    let usual = std::env::var_os(corrections::VARIABLE).filter(|folder| !folder.is_empty());
    if let Some(folder) = elsewhere.or(usual.map(PathBuf::from)) {
        // Only a server writes corrections. For any other command, a missing folder is a mistake that would
        // lose them.
        if matches!(command, Command::Serve(_)) {
            std::fs::create_dir_all(&folder).map_err(|cause| Error::writing(&folder, cause))?;
        }
        corrections::keep_in(&folder)?;
    }
    match command {
        Command::Run(args) => return block_on(args.run()),
        Command::Batch(args) => return block_on(args.run()),
        Command::Label(args) => args.run(),
        Command::Find(args) => args.run(),
        Command::Report(args) => args.run(),
        Command::Inspect(args) => args.run(),
        Command::Init(args) => args.run(),
        Command::Sync(args) => args.run(),
        Command::Check(args) => args.run(),
        Command::Ops(args) => args.run(),
        Command::Schema(args) => args.run(),
        Command::Serve(args) => block_on(args.run()),
        Command::Subscribe(args) => block_on(args.run()),
        Command::Synth(args) => args.run(),
        Command::Dataset(args) => block_on(args.run()),
        Command::Score(args) => block_on(args.run()),
        Command::Models(args) => args.run(),
        Command::Setup(args) => args.run(),
        Command::Doctor(args) => args.run(),
        Command::Completions(args) => args.run(),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    // Each node that blocks keeps a thread for the whole run, so there must be enough for any graph.
    let runtime = tokio::runtime::Builder::new_multi_thread().max_blocking_threads(4096).enable_all().build();
    let runtime = runtime.map_err(Error::failed)?;
    let result = runtime.block_on(work);
    runtime.shutdown_timeout(SHUTDOWN_GRACE);
    result
}
