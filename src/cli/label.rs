use std::path::PathBuf;

use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::formats::study::examples::MAX_ROWS;
use scanpath_models::labels::names;
use serde_json::json;

use crate::study::labelling::questions::{self, MOST_QUESTIONS};
use crate::study::labelling::{Labelled, audit, relabel};

/// Label the results of the graph `looks` again, or pick fixations for you to label, with no new run
#[derive(clap::Args)]
pub struct Args {
    /// The --out of one run, or of a batch
    results: PathBuf,
    /// A table of `recording,time,label` or of `picture,x,y,label`, which adds to the run's own names and
    /// examples; may be repeated
    #[arg(long, value_name = "FILE")]
    examples: Vec<PathBuf>,
    /// Names in place of the run's names and examples, such as `phone,tree`
    #[arg(long, value_name = "NAMES")]
    choices: Option<String>,
    /// Print the N fixations whose labels would help most, as a table to fill in for --examples
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MOST_QUESTIONS as i64))]
    ask: Option<u32>,
    /// Print N random fixations, as a table to fill in for `report --audit`
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_ROWS as i64))]
    #[arg(conflicts_with = "ask")]
    audit: Option<u32>,
    /// Another number draws another audit
    #[arg(long, default_value = "0", requires = "audit")]
    seed: u64,
}

fn names_in(list: &str) -> Result<Vec<String>> {
    names::checked(names::in_text(list).iter().map(String::as_str))
        .map_err(|fault| Error::input(fault).within("--choices"))
}

impl Args {
    pub fn run(self) -> Result<()> {
        let choices = self.choices.as_deref().map(names_in).transpose()?;
        let mut study = Labelled::read(&self.results)?;
        if choices.is_some() || !self.examples.is_empty() || self.ask.or(self.audit).is_none() {
            relabel::relabel(&mut study, choices, &self.examples)?;
        }
        for recording in &study.recordings {
            terminal::to_program("table", || json!([recording.name, recording.table.to_string_lossy()]));
        }
        let picked = match (self.ask, self.audit) {
            (Some(count), _) => questions::ask(&study, count as usize)?,
            (_, Some(count)) => audit::draw(&study, count as usize, self.seed)?,
            _ => return Ok(()),
        };
        terminal::result(&study.blank_table(&picked))
    }
}
