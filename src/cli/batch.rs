use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use futures_util::{StreamExt, stream};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_models::compute::DeviceChoice;
use serde_json::json;

use super::check::GraphArgs;
use super::signals::{INTERRUPTED, watch_signals};
use crate::batch::{self, Batch, Found, Outcome, Results, Shard, TABLE};
use crate::study::concluding::conclude;

/// Run a graph on every recording in a folder, skipping those that are done
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    graph: GraphArgs,
    /// It holds recordings and run logs, up to three folders down
    folder: PathBuf,
    /// Each recording's results go into DIR/RECORDING, and one table of all into DIR/results.jsonl
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Put this stream into the table, instead of the captions, records and labels; may be repeated
    #[arg(long, value_name = "STREAM")]
    tap: Vec<String>,
    /// How many recordings run at once [default: one for each GPU that runs models, or else for each core, up to 16]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Do only part I of N. I may count from 0 or from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Where to compute: auto, cpu, cuda for all GPUs, or cuda:N
    #[arg(long, default_value = "auto", value_parser = checked_device)]
    device: String,
    /// Run even those that are done
    #[arg(long)]
    force: bool,
    /// For schedulers: do only this recording, and leave the table of all as it is
    #[arg(long, value_name = "RECORDING", conflicts_with_all = ["shard", "plan", "collect"])]
    only: Option<String>,
    /// For schedulers: run nothing, and print as JSON what there is to do
    #[arg(long, conflicts_with = "collect")]
    plan: bool,
    /// For schedulers: run nothing, and renew the table of all
    #[arg(long)]
    collect: bool,
}

/// Validates `--device` but keeps it as text, since it is passed on to each run.
fn checked_device(text: &str) -> Result<String, &'static str> {
    text.parse::<DeviceChoice>().map(|_| text.to_owned())
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let graph = self.graph.check()?;
        let results = Results(self.out.clone());
        let batch = Batch::new(&graph, &self.graph.graph, &self.graph.set, &self.tap, &self.device, results)?;
        if same_file::is_same_file(&self.folder, &self.out).unwrap_or(false) {
            return Err(Error::input(
                "results would take the places of the recordings; choose another --out",
            ));
        }
        let all = match &self.only {
            Some(name) => vec![batch::named(&self.folder, name)?],
            None => batch::find(&self.folder, &self.out)?,
        };
        let own: Vec<&Found> =
            self.shard.map_or_else(|| all.iter().collect(), |shard| shard.of(&all).collect());
        if self.plan {
            let describe = |recording: &&Found| {
                let is_done = !self.force && batch.is_done(recording);
                json!({ "name": recording.name, "done": is_done })
            };
            let gpu = !self.device.eq_ignore_ascii_case("cpu")
                && graph.nodes.iter().any(|node| node.op.declaration.runs_a_model);
            terminal::result(&format!(
                "{}\n",
                json!({ "gpu": gpu, "recordings": Vec::from_iter(own.iter().map(describe)) })
            ))?;
            return Ok(ExitCode::SUCCESS);
        }
        let _claim = batch.claim()?;
        batch.announce(&self.folder, &all, self.only.is_none())?;
        let status = if self.collect { ExitCode::SUCCESS } else { self.run_all(&batch, &own).await? };
        if self.only.is_none() {
            let table = self.out.join(TABLE);
            let table = table.display();
            match tokio::task::block_in_place(|| conclude(&batch, &all, self.shard.is_some()))? {
                Some(lines) => terminal::note(format_args!("wrote {table} with {lines} lines")),
                None => {
                    terminal::warn(format_args!("no recording is done, so {table} is still the earlier one"))
                }
            }
        }
        Ok(status)
    }

    async fn run_all(&self, batch: &Batch<'_>, recordings: &[&Found]) -> Result<ExitCode> {
        let jobs = self.jobs.map_or(batch.gpus.usual_jobs(), usize::from);
        let interrupted = watch_signals(Default::default())?;
        let bar = terminal::progress("running", recordings.len() as u64);
        let run = async |recording: &&Found| (recording.name.clone(), batch.run(recording, self.force).await);
        let count = |_: &_| {
            bar.inc(1);
            bar.set_message(format!("{} of {} recordings", bar.position(), recordings.len()));
        };
        let running = stream::iter(recordings).map(run).buffer_unordered(jobs).inspect(count);
        let mut outcomes: Vec<_> = running.take_until(interrupted.cancelled()).collect().await;
        drop(bar);
        outcomes.sort_by(|a, b| a.0.cmp(&b.0));
        let failed = close(&outcomes, recordings.len());
        Ok(if outcomes.len() < recordings.len() { INTERRUPTED } else { u8::from(failed) }.into())
    }
}

/// Prints the closing table, with the failures last, and says whether there were any.
fn close(outcomes: &[(String, Outcome)], total: usize) -> bool {
    let mut rows = Vec::new();
    let mut failures = Vec::new();
    let mut skipped = 0;
    for (name, outcome) in outcomes {
        let error = if let Outcome::Failed(error) = outcome { Some(error.to_string()) } else { None };
        terminal::to_program("recording", || json!([name, error]));
        match outcome {
            Outcome::Done(stamp) => rows.push((name.as_str(), "done", stamp.notes.join("\n"))),
            Outcome::Skipped => skipped += 1,
            Outcome::Failed(error) => failures.push((name.as_str(), "failed", error.to_string())),
        }
    }
    let mut counts =
        format!("{} done, {skipped} skipped as done before, {} failed", rows.len(), failures.len());
    if outcomes.len() < total {
        counts += &format!(", {} left for the next call", total - outcomes.len());
    }
    rows.extend(failures.iter().cloned());
    let width = rows.iter().map(|(name, ..)| name.chars().count()).fold(9, usize::max);
    let header = (!rows.is_empty()).then(|| ("recording", "result", "notes".to_owned()));
    for (name, result, notes) in header.into_iter().chain(rows) {
        let notes = notes.replace('\n', &format!("\n{:1$}", "", width + 10));
        terminal::note(format!("{name:width$}  {result:6}  {notes}").trim_end());
    }
    terminal::note(counts);
    !failures.is_empty()
}
