use std::io::Write;
use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::{GraphText, Param};
use scanpath_engine::terminal;
use scanpath_io::formats::write::create;

use crate::operator::definition::Graph;
use crate::{ops, run};

#[derive(clap::Args)]
pub struct GraphArgs {
    /// A YAML file, a whole graph in braces, or a built-in one: ultrasound, overlay, caption, attention, looks, story
    pub graph: PathBuf,
    /// Change one of the graph's parameters, or with NODE.KEY=VALUE one key of one node; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
}

impl GraphArgs {
    pub fn text(&self) -> Result<GraphText> {
        match self.graph.to_str().filter(|text| text.starts_with('{') && !self.graph.exists()) {
            Some(text) => Ok(GraphText { name: "the graph".to_owned(), text: text.to_owned(), path: None }),
            None => GraphText::find(&self.graph),
        }
    }

    pub fn check(&self) -> Result<Graph> {
        ops::check(&self.text()?, &self.set)
    }
}

/// Report every error in a graph, without opening any input, and list its streams and parameters
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    graph: GraphArgs,
    /// Draw it: as a picture in .svg, or as Mermaid in .mmd or .md
    #[arg(long, value_name = "FILE")]
    draw: Option<PathBuf>,
}

fn draw(graph: &Graph, path: &Path) -> Result<()> {
    let text = match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
        "svg" => graph.svg()?,
        "mmd" | "mermaid" => graph.mermaid(),
        "md" => format!("```mermaid\n{}```\n", graph.mermaid()),
        _ => return Err(Error::in_file(path, "a drawing's name must end in .svg, .mmd or .md")),
    };
    if graph.files().any(|file| same_file::is_same_file(file, path).unwrap_or(false)) {
        return Err(Error::in_file(path, "drawing there would overwrite the graph"));
    }
    create(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|cause| Error::writing(path, cause))
}

fn describe(Param { name, default, help, choices, remote, .. }: &Param) -> String {
    let mut line = format!("  {name}={}  {help}", default.as_deref().unwrap_or("(no default)"));
    if !choices.is_empty() {
        line += &format!(" One of {}.", choices.join(", "));
    }
    line + if *remote { " Clients can set it.\n" } else { "\n" }
}

impl Args {
    pub fn run(self) -> Result<()> {
        let graph = self.graph.check()?;
        run::check_pipelines(&graph)?;
        if let Some(path) = &self.draw {
            draw(&graph, path)?;
        }
        let named = graph.nodes.iter().filter(|node| !node.is_implicit).flat_map(|node| &node.outputs);
        let streams: Vec<String> = named.map(|stream| format!("{} ({})", stream.name, stream.kind)).collect();
        let mut text = format!("{} is ok. Its streams: {}\n", self.graph.graph.display(), streams.join(", "));
        if !graph.params.is_empty() {
            text += "Its parameters:\n";
            text.extend(graph.params.iter().map(describe));
        }
        terminal::result(&text)
    }
}
