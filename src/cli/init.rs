use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::GraphText;
use scanpath_engine::terminal;
use scanpath_io::recording::first_manifest;

const FIRST_GRAPH: &str = "\
# Draws where the viewer looked, and keeps the gaze as a table. `scanpath ops` lists every operator and key.
version: 1
params:
  # `--set sigma=20px` changes it.
  sigma: { default: 40px, help: The width of the Gaussian around each gaze sample. }
nodes:
  # A source with no `path` reads the recording that the graph is run on.
  video:     { op: video }
  gaze:      { op: gaze }
  # `in` names the nodes whose streams a node reads.
  aligned:   { op: align, in: { frames: video, gaze: gaze } }
  cropped:   { op: crop, in: aligned }
  attention: { op: attention, in: cropped, sigma: $sigma }
  heat:      { op: write, in: attention, path: heat.png }
  table:     { op: write, in: gaze, path: samples.csv }
";

/// Write a commented recording.yaml for a recording, or a graph to start from
#[derive(clap::Args)]
#[group(required = true)]
pub struct Args {
    /// The recording's folder
    recording: Option<PathBuf>,
    /// Write NAME.yaml: a copy of the built-in graph of that name, or else a small graph
    #[arg(long, value_name = "NAME")]
    graph: Option<PathBuf>,
}

fn write_new(path: &Path, text: &str) -> Result<()> {
    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|cause| {
        match cause.kind() {
            ErrorKind::AlreadyExists => Error::in_file(path, "it is there already; edit it, or move it away"),
            _ => Error::writing(path, cause),
        }
    })
}

fn write_graph(name: &Path) -> Result<()> {
    let has_extension =
        name.extension().is_some_and(|end| ["yaml", "yml"].iter().any(|yaml| end.eq_ignore_ascii_case(yaml)));
    let path = if has_extension { name.to_owned() } else { name.with_added_extension("yaml") };
    let built_in =
        GraphText::built_in_names().find(|known| path.file_stem().is_some_and(|stem| stem == *known));
    let copy = built_in.map(|name| GraphText::find(name.as_ref())).transpose()?;
    write_new(&path, copy.as_ref().map_or(FIRST_GRAPH, |copy| &copy.text))?;
    terminal::note(format_args!("wrote {0}; run it with `scanpath run {0} RECORDING`", path.display()));
    Ok(())
}

impl Args {
    pub fn run(self) -> Result<()> {
        if let Some(folder) = &self.recording {
            let path = folder.join("recording.yaml");
            write_new(&path, &first_manifest::describe(folder)?)?;
            terminal::note(format_args!(
                "wrote {}; `scanpath inspect` shows what a change to it does",
                path.display()
            ));
        }
        self.graph.as_deref().map_or(Ok(()), write_graph)
    }
}
