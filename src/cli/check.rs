use std::path::PathBuf;

use crate::error::Result;
use crate::graph::GraphText;
use crate::ops::{CATALOG, Graph};
use crate::report;

#[derive(clap::Args)]
pub struct GraphArgs {
    /// A YAML file, or the name of a built-in graph: ultrasound, overlay, caption, attention
    graph: PathBuf,
    /// Change one key of one node; may be repeated
    #[arg(long, value_name = "NODE.KEY=VALUE")]
    pub set: Vec<String>,
}

impl GraphArgs {
    pub fn text(&self) -> Result<GraphText> {
        GraphText::find(&self.graph)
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
        let graph = Graph::check(&self.graph.text()?, &self.graph.set, CATALOG)?;
        let streams: Vec<String> =
            graph.streams().map(|stream| format!("{} ({})", stream.name, stream.stream_type.kind)).collect();
        report::result(&format!(
            "{} is ok. Its streams: {}\n",
            self.graph.graph.display(),
            streams.join(", ")
        ))
    }
}
