use scanpath_engine::error::Result;
use scanpath_engine::{graph, terminal};

use crate::ops;

/// Print a JSON Schema with which editors complete and check graphs
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<()> {
        terminal::result(&format!("{:#}\n", graph::schema(ops::catalog())))
    }
}
