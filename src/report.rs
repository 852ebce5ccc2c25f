//! What the user sees: results on standard output; notes, warnings and progress on standard error.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::{LazyLock, Mutex, PoisonError};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::error::{Error, Result};

static ON_TERMINAL: LazyLock<bool> = LazyLock::new(|| std::io::stdout().is_terminal());
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Once notes are not to be repeated: those that have been given.
static NOTED: Mutex<Option<HashSet<String>>> = Mutex::new(None);

/// For a command that makes many runs, each of which would say the same.
pub fn stop_repeating() {
    NOTED.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default();
}

pub fn note(message: impl Display) {
    let mut noted = NOTED.lock().unwrap_or_else(PoisonError::into_inner);
    if noted.as_mut().is_some_and(|noted| !noted.insert(message.to_string())) {
        return;
    }
    // With standard error closed there is nobody left to tell.
    let _ = BARS.suspend(|| writeln!(std::io::stderr(), "{message}"));
}

pub fn warn(message: impl Display) {
    note(format_args!("warning: {message}"));
}

/// For a fault of a file that a run reads more than once.
pub fn warn_once(message: String) {
    static GIVEN: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let mut given = GIVEN.lock().unwrap_or_else(PoisonError::into_inner);
    if !given.contains(&message) {
        warn(&message);
        given.push(message);
    }
}

/// Prints `text`, which brings its own line breaks.
pub fn result(text: &str) -> Result<()> {
    let print = || std::io::stdout().write_all(text.as_bytes());
    // A pipe may block for long, and must not do so while it holds the bars.
    let printed = if *ON_TERMINAL { BARS.suspend(print) } else { print() };
    printed.map_err(|cause| Error::failed(format!("cannot write to standard output: {cause}")))
}

/// A bar that shows on terminals only, and goes away when dropped.
pub fn progress(label: impl Into<String>, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {eta} left")
        .expect("the template is valid");
    let bar = ProgressBar::new(length).with_style(style);
    BARS.add(bar.with_message(label.into()).with_finish(ProgressFinish::AndClear))
}
