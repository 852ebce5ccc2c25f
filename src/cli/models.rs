use scanpath_engine::error::Result;
use scanpath_engine::terminal;
use scanpath_models::package::{KNOWN, Known};

/// List or fetch model packages
#[derive(clap::Subcommand)]
pub enum Args {
    /// List the models that can be named in a graph
    List,
    /// Fetch a model now instead of at its first use, and print its folder
    Pull { name: String },
}

impl Args {
    pub fn run(self) -> Result<()> {
        match self {
            Self::List => KNOWN.iter().try_for_each(|model| {
                let state = match model.find() {
                    _ if model.is_bundled() => "built in",
                    Some(_) => "in the cache",
                    None => "not fetched",
                };
                terminal::result(&format!("{:17} {state:13} {}\n", model.name, model.about))
            }),
            Self::Pull { name } => {
                terminal::result(&format!("{}\n", Known::named(&name)?.ensure()?.display()))
            }
        }
    }
}
