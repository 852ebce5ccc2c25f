use std::path::PathBuf;

use scanpath_engine::error::Result;
use scanpath_engine::graph::GraphText;
use scanpath_engine::terminal;
use scanpath_models::compute::DeviceChoice;

use crate::study::dataset::build::build;
use crate::study::dataset::plots;
use crate::study::dataset::settings::Settings;
use crate::study::dataset::stats::Stats;
use crate::study::lexicon::WordLists;

/// Make or describe a data set of clips and captions, for scanpath-train
#[derive(clap::Subcommand)]
#[expect(clippy::large_enum_variant, reason = "a process has only one")]
pub enum Args {
    /// Pair each window of some recordings with what was said in it
    Build {
        /// Recordings, or folders of them
        #[arg(required = true, value_name = "RECORDING")]
        recordings: Vec<PathBuf>,
        /// The data set's folder; an earlier data set in it is replaced
        #[arg(long, value_name = "DIR", default_value = "dataset")]
        out: PathBuf,
        /// The graph that will serve the model; it is run up to its windows
        #[arg(long, default_value = "ultrasound")]
        graph: PathBuf,
        /// Change one key of one node; may be repeated
        #[arg(long, value_name = "NODE.KEY=VALUE")]
        set: Vec<String>,
        /// A table with `recording` and any of `class`, `patient`, `caption`, `start` and `end`
        #[arg(long, value_name = "FILE")]
        labels: Option<PathBuf>,
        /// The classes' word lists, instead of the built-in ones
        #[arg(long, value_name = "FILE")]
        words: Option<PathBuf>,
        /// Keep only this speaker's words; `most` is whoever talks longest
        #[arg(long, value_name = "NAME")]
        speaker: Option<String>,
        /// Leave text in the pictures, and names, dates and numbers in the captions
        #[arg(long)]
        no_redact: bool,
        /// A file of names to redact, beside those that a model finds
        #[arg(long, value_name = "FILE", conflicts_with = "no_redact")]
        names: Option<PathBuf>,
        /// The table of pseudonyms [default: the one that the data set was built with, or else your own]
        #[arg(long, value_name = "FILE")]
        pseudonyms: Option<PathBuf>,
        /// Put the names of folders and patients into the data set, instead of pseudonyms
        #[arg(long)]
        no_pseudonyms: bool,
        /// Where what Whisper heard is kept for the next build [default: the data set's DIR.transcripts]
        #[arg(long, value_name = "DIR")]
        transcripts: Option<PathBuf>,
        /// Where to compute: auto, cpu, cuda or cuda:N
        #[arg(long, default_value = "auto")]
        device: DeviceChoice,
    },
    /// Describe a data set's classes and language, and draw plots of them
    Stats {
        #[arg(value_name = "DIR", default_value = "dataset")]
        data_set: PathBuf,
        /// The folder for the plots, instead of DIR/plots
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Print JSON instead of a table
        #[arg(long)]
        json: bool,
    },
}

impl Args {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Build {
                recordings,
                out,
                graph,
                set,
                labels,
                words,
                speaker,
                no_redact,
                names,
                pseudonyms,
                no_pseudonyms,
                transcripts,
                device,
            } => {
                let graph = GraphText::find(&graph)?;
                let lists = WordLists::read(words.as_deref())?.into();
                let whole = out.canonicalize().ok().filter(|_| out.file_name().is_none());
                let beside =
                    whole.unwrap_or_else(|| out.components().collect()).with_added_extension("transcripts");
                let overrides = set;
                let redacts = !no_redact;
                let transcripts = transcripts.unwrap_or(beside);
                let settings = Settings {
                    graph,
                    overrides,
                    labels,
                    lists,
                    speaker,
                    device,
                    redacts,
                    gives_pseudonyms: !no_pseudonyms,
                    names,
                    pseudonyms,
                    transcripts,
                };
                build(&recordings, &out, &settings).await
            }
            Self::Stats { data_set, out, json } => {
                let stats = Stats::read(&data_set)?;
                terminal::result(&if json {
                    format!("{}\n", serde_json::json!(stats))
                } else {
                    stats.to_string()
                })?;
                let folder = plots::write(&stats, &data_set, out)?;
                terminal::note(format_args!("wrote plots to {}", folder.display()));
                Ok(())
            }
        }
    }
}
