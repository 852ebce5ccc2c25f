//! What all sources have in common.

use std::path::PathBuf;
use std::sync::Arc;

use crate::config::Keys;
use crate::engine::{Behaviour, Flow, Output, Source};
use crate::error::{Error, Result};
use crate::formats::Tally;
use crate::formats::log::{Channel, Log};
use crate::media::Input;
use crate::report;

#[derive(Default)]
pub struct SourceKeys {
    pub input: Option<Input>,
    pub optional: bool,
}

pub enum Located {
    Input(Input),
    Log(Arc<Log>, Channel),
    /// With the reason.
    Absent(String),
}

impl SourceKeys {
    /// `pipeline` documents that key, for a source that has it.
    pub fn read(keys: &mut Keys, pipeline: Option<&'static str>) -> Self {
        let about = match pipeline {
            Some(_) => {
                "A file, from the current folder, or a URI such as `rtsp://...`. Without it, the stream is the recording's."
            }
            None => "A file, from the current folder. Without it, the stream is the recording's.",
        };
        let path = keys.optional::<PathBuf>("path", about).map(|path| Input::at(&path));
        let description = pipeline.and_then(|about| keys.optional("pipeline", about)).map(Input::Description);
        if path.is_some() && description.is_some() {
            keys.reject("pipeline", "it replaces `path`; keep one of them");
        }
        Self {
            input: path.or(description),
            optional: keys.or(
                "optional",
                "false",
                "Whether an absent stream is taken as empty instead of as an error.",
            ),
        }
    }

    /// What to do about a `stream` that is not there, for the reason `why`.
    pub fn absent(&self, stream: &str, why: &str) -> Result<Behaviour> {
        allow_absence(self.optional, stream, why).map(|()| Behaviour::source(Listed(std::iter::empty())))
    }
}

pub fn allow_absence(optional: bool, stream: &str, why: &str) -> Result<()> {
    if !optional {
        let naming = if stream == "transcript" {
            "give the node a `path`".to_owned()
        } else {
            format!("give --{stream} FILE")
        };
        return Err(Error::input(format!(
            "there is no {stream}: {why}; {naming}, or set `optional: true` to run without"
        )));
    }
    report::note(format_args!("running without {stream}: {why}"));
    Ok(())
}

/// A source of whatever an iterator gives.
pub struct Listed<I>(pub I);

impl<I: Iterator<Item = Result<crate::data::Message>> + Send> Source for Listed<I> {
    fn next(&mut self, out: &mut Output) -> Result<Flow> {
        Ok(self.0.next().transpose()?.map_or(Flow::Ended, |message| {
            out.emit(message);
            Flow::More
        }))
    }
}

/// Moves a reader's counts into the run's.
pub fn count_drops(tally: &mut Tally, out: &mut Output) {
    for (what, count) in std::mem::take(&mut tally.dropped) {
        out.count_dropped(count, what);
    }
}
