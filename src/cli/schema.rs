use crate::error::Result;
use crate::{graph, ops, report};

/// Print a JSON Schema with which editors complete and check graphs
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<()> {
        report::result(&format!("{:#}\n", graph::schema(ops::catalog())))
    }
}
