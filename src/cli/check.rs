use std::path::PathBuf;

use crate::error::Result;
use crate::graph::GraphText;
use crate::ops::{CATALOG, Graph};
use crate::report;

#[derive(clap::Args)]
pub struct GraphArgs {
    /// A YAML file, or the name of a built-in graph: ultrasound, caption, attention
    graph: PathBuf,
    /// Change one key of one node; may be repeated
    #[arg(long, value_name = "NODE.KEY=VALUE")]
    set: Vec<String>,
}

impl GraphArgs {
    /// The graph, and its file unless it is built in.
    pub fn check(&self) -> Result<(Graph, Option<PathBuf>)> {
        let text = GraphText::find(&self.graph)?;
        Ok((Graph::check(&text, &self.set, CATALOG)?, text.path))
    }
}

/// Report every error in a graph, without opening any input
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    graph: GraphArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let (graph, _) = self.graph.check()?;
        let streams: Vec<String> =
            graph.streams().map(|stream| format!("{} ({})", stream.name, stream.stream_type.kind)).collect();
        report::result(&format!(
            "{} is ok. Its streams: {}\n",
            self.graph.graph.display(),
            streams.join(", ")
        ))
    }
}
