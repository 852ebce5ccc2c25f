//! The command line: one file for each command.

#[cfg(feature = "media")]
mod access;
#[cfg(feature = "media")]
mod batch;
#[cfg(feature = "media")]
mod check;
mod completions;
#[cfg(feature = "media")]
mod dataset;
mod doctor;
#[cfg(feature = "media")]
mod inspect;
mod models;
#[cfg(feature = "media")]
mod ops;
#[cfg(feature = "media")]
mod run;
#[cfg(feature = "media")]
mod schema;
#[cfg(feature = "media")]
mod score;
#[cfg(feature = "media")]
mod serve;
mod setup;
#[cfg(feature = "media")]
mod signals;
#[cfg(feature = "media")]
mod subscribe;
#[cfg(feature = "media")]
mod synth;

use std::process::ExitCode;

use clap::Parser;

use crate::error::{Error, Result};
use crate::report;

/// A streaming dataflow engine for synchronized recordings of video, gaze and speech.
///
/// Exit status: 0 done, 1 failed while running, 2 bad usage, graph or input, 130 stopped by Ctrl-C.
#[derive(Parser)]
#[command(name = "scanpath", version)]
enum Command {
    #[cfg(feature = "media")]
    Run(run::Args),
    #[cfg(feature = "media")]
    Batch(batch::Args),
    #[cfg(feature = "media")]
    Inspect(inspect::Args),
    #[cfg(feature = "media")]
    Check(check::Args),
    #[cfg(feature = "media")]
    Ops(ops::Args),
    #[cfg(feature = "media")]
    Schema(schema::Args),
    #[cfg(feature = "media")]
    Serve(serve::Args),
    #[cfg(feature = "media")]
    Subscribe(subscribe::Args),
    #[cfg(feature = "media")]
    Synth(synth::Args),
    #[cfg(feature = "media")]
    #[command(subcommand)]
    Dataset(dataset::Args),
    #[cfg(feature = "media")]
    Score(score::Args),
    #[command(subcommand)]
    Models(models::Args),
    Setup(setup::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
}

/// Runs the `scanpath` command with this process's arguments.
pub fn main() -> ExitCode {
    exit_with(dispatch(Command::parse()))
}

/// The same, with `operators` beside the built-in ones. Call it once, first thing in `main`.
#[cfg(feature = "media")]
pub fn main_with(operators: impl IntoIterator<Item = crate::operator::Definition>) -> ExitCode {
    let registered = crate::ops::register(operators.into_iter().map(|definition| definition.0));
    exit_with(registered.and_then(|()| dispatch(Command::parse())))
}

fn exit_with(result: Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        report::error(&error);
        error.exit_status().into()
    })
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        #[cfg(feature = "media")]
        Command::Run(args) => return block_on(args.run()),
        #[cfg(feature = "media")]
        Command::Batch(args) => return block_on(args.run()),
        #[cfg(feature = "media")]
        Command::Inspect(args) => args.run(),
        #[cfg(feature = "media")]
        Command::Check(args) => args.run(),
        #[cfg(feature = "media")]
        Command::Ops(args) => args.run(),
        #[cfg(feature = "media")]
        Command::Schema(args) => args.run(),
        #[cfg(feature = "media")]
        Command::Serve(args) => block_on(args.run()),
        #[cfg(feature = "media")]
        Command::Subscribe(args) => block_on(args.run()),
        #[cfg(feature = "media")]
        Command::Synth(args) => args.run(),
        #[cfg(feature = "media")]
        Command::Dataset(args) => block_on(args.run()),
        #[cfg(feature = "media")]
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
    runtime.map_err(Error::failed)?.block_on(work)
}
