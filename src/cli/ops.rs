use scanpath_engine::config::nearest;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::reference;
use scanpath_engine::terminal;

use crate::ops::catalog;

/// Describe the operators: their inputs, outputs and keys
#[derive(clap::Args)]
pub struct Args {
    /// Describe only this operator
    name: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let Some(name) = self.name else {
            let sections: Vec<String> = catalog().iter().map(reference).collect();
            return terminal::result(&format!(
                "# Operators\n\n`scanpath ops` prints this page.\n\n{}",
                sections.join("\n")
            ));
        };
        let unknown = || {
            Error::input(format!(
                "there is no operator `{name}`; {}",
                nearest(&name, catalog().iter().map(|kind| kind.name))
            ))
        };
        terminal::result(&reference(catalog().iter().find(|kind| kind.name == name).ok_or_else(unknown)?))
    }
}
