use std::path::PathBuf;

use scanpath_engine::error::Result;
use scanpath_engine::terminal;

use crate::study::labelling::{Labelled, search};

/// Search the results of the graph `looks` for the fixations on a thing, and print them with the likeliest first
#[derive(clap::Args)]
pub struct Args {
    /// What to look for, such as "a red cup"
    words: String,
    /// The --out of one run, or of a batch
    results: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let study = Labelled::read(&self.results)?;
        let found = search::find(&study, &self.words)?;
        if found.is_empty() {
            terminal::note(format_args!("no fixation seems to be on `{}`", self.words));
        }
        terminal::result(&search::table(&study, &found))
    }
}
