use clap::CommandFactory;
use scanpath_engine::error::Result;
use scanpath_engine::terminal;

/// Print a script with which a shell completes commands and flags
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Arguments::command(), "scanpath", &mut script);
        terminal::result(&script)
    }
}
