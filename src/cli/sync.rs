use std::path::PathBuf;

use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::recording::sync;

/// Find the offset and drift of two files that heard the same sound, as keys for the second one's stream
#[derive(clap::Args)]
pub struct Args {
    /// A video or sound file that is on the recording's clock, such as its own video
    a: PathBuf,
    /// The video or sound file to place
    b: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let (a, b) = (self.a.display(), self.b.display());
        let fit = sync::find(&self.a, &self.b)?.ok_or_else(|| {
            Error::failed(format!(
                "unsure: no stretch of {b} is clearly found in {a}; they may have heard nothing in common, \
                 or only a sound that repeats"
            ))
        })?;
        terminal::result(&format!(
            "offset: {:.4}s\ndrift: {:.2}ppm\n",
            fit.offset,
            (fit.pace.recip() - 1.0) * 1e6
        ))?;
        match fit.doubt {
            Some(doubt) => terminal::warn(format_args!("unsure: {doubt}")),
            None => terminal::note(format_args!(
                "these keys put {b} on the clock of {a}; {} of {} stretches of sound agree within {:.1} ms",
                fit.agreeing,
                fit.tried,
                fit.worst * 1e3
            )),
        }
        Ok(())
    }
}
