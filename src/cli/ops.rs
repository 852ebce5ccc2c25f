use crate::config::nearest;
use crate::error::{Error, Result};
use crate::graph::reference;
use crate::ops::catalog;
use crate::report;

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
            return report::result(&format!(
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
        report::result(&reference(catalog().iter().find(|kind| kind.name == name).ok_or_else(unknown)?))
    }
}
