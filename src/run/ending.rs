//! Ends a run's files: they replace the earlier ones only if it has succeeded.

use std::path::PathBuf;

use scanpath_engine::engine::Summary;
use scanpath_engine::error::Result;
use scanpath_io::formats::write::Replacement;

use crate::operator::setup::Closer;

/// What a run has open for writing.
#[derive(Default)]
pub struct Files {
    pub closers: Vec<Closer>,
    pub replacements: Vec<Replacement>,
    /// The files that it writes, under the names that they get in the end.
    pub paths: Vec<PathBuf>,
    /// The run logs among them, which have their names from the start.
    pub logs: Vec<PathBuf>,
}

/// How a run went.
pub struct Ended {
    pub summary: Summary,
    /// Whether it came to its end. A live run has no other end than to be stopped.
    pub is_finished: bool,
    /// The files that it has left.
    pub files: Vec<PathBuf>,
}

impl Files {
    pub fn end(self, mut summary: Summary, is_live: bool) -> Ended {
        let unfinished = match summary.errors.is_empty() {
            false => Some("the run failed"),
            true => (summary.was_stopped && !is_live).then_some("the run was stopped"),
        };
        let closed = self.closers.into_iter().map(|close| close(unfinished)).fold(Ok(()), Result::and);
        if unfinished.is_some() || closed.is_err() {
            if summary.errors.is_empty() {
                summary.errors.extend(closed.err());
            }
            let left = self.replacements.into_iter().filter_map(Replacement::abandon);
            return Ended { summary, is_finished: false, files: left.chain(self.logs).collect() };
        }
        summary.errors.extend(self.replacements.into_iter().filter_map(|file| file.finish().err()));
        let files = self.paths.into_iter().filter(|path| path.exists()).collect();
        Ended { is_finished: summary.errors.is_empty(), summary, files }
    }
}
