//! The command line: one file for each command.

mod completions;
mod doctor;
mod models;
mod setup;

use std::process::ExitCode;

use clap::Parser;

use crate::error::Result;

cfg_select! {
    feature = "media" => {
        mod access;
        mod batch;
        mod check;
        mod dataset;
        mod init;
        mod inspect;
        mod media_commands;
        mod ops;
        mod report;
        mod run;
        mod schema;
        mod score;
        mod serve;
        mod signals;
        mod subscribe;
        mod sync;
        mod synth;

        use media_commands::MediaCommand;

        /// As [`main`], with `operators` beside the built-in ones. Call it once, first thing in `main`.
        pub fn main_with(operators: impl IntoIterator<Item = crate::operator::Definition>) -> ExitCode {
            exit_with(crate::ops::register(operators).and_then(|()| dispatch(Arguments::parse())))
        }
    }
    _ => {
        #[derive(clap::Subcommand)]
        enum MediaCommand {}

        impl MediaCommand {
            fn run(self, _: Option<std::path::PathBuf>) -> Result<ExitCode> {
                match self {}
            }
        }
    }
}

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
    corrections: Option<std::path::PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Media(Box<MediaCommand>),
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

fn exit_with(result: Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        crate::report::error(&error);
        error.exit_status().into()
    })
}

fn dispatch(Arguments { command, corrections }: Arguments) -> Result<ExitCode> {
    match command {
        Command::Media(command) => return command.run(corrections),
        Command::Models(args) => args.run(),
        Command::Setup(args) => args.run(),
        Command::Doctor(args) => args.run(),
        Command::Completions(args) => args.run(),
    }
    .map(|()| ExitCode::SUCCESS)
}
