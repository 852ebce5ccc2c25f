//! What the user sees: results on standard output; notes, warnings and progress on standard error.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::{Value, json};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::error::{Error, Result};
use crate::locks::lock;

/// If this variable is set, standard error has JSON lines for the Python package. Their format is not a
/// public interface.
pub const FOR_A_PROGRAM: &str = "SCANPATH_REPORTS_AS_JSON";
const TICK: Duration = Duration::from_millis(200);

pub static IS_FOR_A_PROGRAM: LazyLock<bool> = LazyLock::new(|| std::env::var_os(FOR_A_PROGRAM).is_some());
static ON_TERMINAL: LazyLock<bool> = LazyLock::new(|| std::io::stdout().is_terminal());
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// The messages that have been printed. `None` until [`stop_repeating`] is called.
static NOTED: Mutex<Option<HashSet<String>>> = Mutex::new(None);

/// Prints each note or warning only once from now on, for a command whose many runs would repeat them.
pub fn stop_repeating() {
    lock(&NOTED).get_or_insert_default();
}

/// From now on, notes and warnings are `tracing` events, which `SCANPATH_LOG` filters. Unless that is set, or
/// logging is `wanted`, nothing changes.
pub fn start_logging(wanted: bool) -> Result<()> {
    let Some(filter) = std::env::var("SCANPATH_LOG").ok().or(wanted.then(|| "info".to_owned())) else {
        return Ok(());
    };
    let filter: Targets = filter
        .parse()
        .map_err(|cause| Error::input(format!("SCANPATH_LOG: {cause}; write it as in `scanpath=debug`")))?;
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    tracing_subscriber::registry().with(lines).with(filter).try_init().map_err(Error::failed)
}

/// Sends `value` to the program that started this one, if there is one, and says whether it did. The line
/// begins with a record separator, which tells it from what a user's code prints.
pub fn to_program(kind: &str, value: impl FnOnce() -> Value) -> bool {
    if *IS_FOR_A_PROGRAM {
        let _ = std::io::stderr().write_all(format!("\x1e{}\n", json!([kind, value()])).as_bytes());
    }
    *IS_FOR_A_PROGRAM
}

fn tell(message: String, is_warning: bool) {
    if to_program(if is_warning { "warning" } else { "note" }, || message.as_str().into()) {
        return;
    }
    let is_new = |noted: &mut HashSet<String>| noted.insert(message.clone());
    if !lock(&NOTED).as_mut().is_none_or(is_new) {
        return;
    }
    match (tracing::dispatcher::has_been_set(), is_warning) {
        (true, true) => tracing::warn!("{message}"),
        (true, false) => tracing::info!("{message}"),
        // With standard error closed there is nobody left to tell.
        (false, _) => drop(BARS.suspend(|| {
            writeln!(std::io::stderr(), "{}{message}", if is_warning { "warning: " } else { "" })
        })),
    }
}

pub fn note(message: impl Display) {
    tell(message.to_string(), false);
}

pub fn warn(message: impl Display) {
    tell(message.to_string(), true);
}

/// Says what ended the command, whatever is being logged.
pub fn error(error: &Error) {
    if !to_program("error", || error.to_string().into()) {
        let _ = BARS.suspend(|| writeln!(std::io::stderr(), "error: {error}"));
    }
}

/// Prints `text`, which brings its own line breaks.
pub fn result(text: &(impl AsRef<[u8]> + ?Sized)) -> Result<()> {
    let print = || std::io::stdout().write_all(text.as_ref());
    // A pipe may block for long, and must not do so while it holds the bars.
    let printed = if *ON_TERMINAL { BARS.suspend(print) } else { print() };
    printed.map_err(|cause| Error::failed(format!("cannot write to standard output: {cause}")))
}

/// Whether anybody would see a bar.
pub fn shows_progress() -> bool {
    *IS_FOR_A_PROGRAM || !BARS.is_hidden()
}

/// A bar that shows on terminals only, and goes away when dropped.
pub fn progress(label: impl Into<String>, length: u64) -> ProgressBar {
    progress_towards(label, Some(length))
}

/// Like [`progress`], for work whose `length` may be unknown.
pub fn progress_towards(label: impl Into<String>, length: Option<u64>) -> ProgressBar {
    let template =
        if length.is_some() { "{msg} {wide_bar} {percent:>3}% {eta} left" } else { "{msg} {spinner}" };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style);
    let bar = BARS.add(bar.with_message(label.into()).with_finish(ProgressFinish::AndClear));
    if *IS_FOR_A_PROGRAM {
        let watched = bar.downgrade();
        std::thread::spawn(move || {
            let state =
                |bar: ProgressBar| json!([bar.message(), bar.position(), bar.length(), bar.eta().as_secs()]);
            while let Some(state) = watched.upgrade().map(state) {
                to_program("progress", || state);
                std::thread::sleep(TICK);
            }
        });
    } else if shows_progress() {
        bar.enable_steady_tick(TICK);
    }
    bar
}
