//! Ctrl-C and SIGTERM.

use scanpath_engine::engine::Stop;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// What shells report for a process that Ctrl-C has ended.
pub const INTERRUPTED: u8 = 130;

/// The first Ctrl-C or SIGTERM stops the run and cancels the token. The second ends the process.
pub fn watch_signals(stop: Stop) -> Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::failed)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::failed)?;
    let token = CancellationToken::new();
    let interrupted = token.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if token.is_cancelled() {
                std::process::exit(INTERRUPTED.into());
            }
            terminal::note("stopping; Ctrl-C again quits at once");
            token.cancel();
            stop.request();
        }
    });
    Ok(interrupted)
}
