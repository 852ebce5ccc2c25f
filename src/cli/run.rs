use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::check::GraphArgs;
use crate::compute::DeviceChoice;
use crate::data::{Kind, Time, parse_duration};
use crate::engine::{self, Options, Stop};
use crate::error::{Error, Result};
use crate::graph::Stream;
use crate::ops::print::{self, Style};
use crate::ops::{self, Context, Graph, Request};
use crate::report;
use crate::server::proto::Outcome;
use crate::server::{ServedRun, Server};

/// What shells report for a process that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;

/// Run a graph on a recording
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    graph: GraphArgs,
    /// A folder with video.*, gaze.* and audio.*, or as a tracker wrote it; or a run log
    recording: Option<PathBuf>,
    /// The video, instead of the recording's
    #[arg(long, value_name = "FILE")]
    video: Option<PathBuf>,
    /// The gaze, instead of the recording's
    #[arg(long, value_name = "FILE")]
    gaze: Option<PathBuf>,
    /// The sound, instead of the recording's
    #[arg(long, value_name = "FILE")]
    audio: Option<PathBuf>,
    /// The folder that the graph's files are written to
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// Print this stream as JSON lines, and nothing else; may be repeated
    #[arg(long, value_name = "STREAM")]
    tap: Vec<String>,
    /// Start at this time of the recording, such as 90s or 1:30
    #[arg(long, value_name = "T", value_parser = parse_time)]
    from: Option<Time>,
    /// End before this time of the recording
    #[arg(long, value_name = "T", value_parser = parse_time)]
    to: Option<Time>,
    /// Replay at this multiple of real time, instead of as fast as possible
    #[arg(long, value_name = "X", value_parser = parse_speed)]
    speed: Option<f64>,
    /// Where to compute: auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Serve the captions over gRPC at this address, until Ctrl-C
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
}

fn parse_speed(text: &str) -> Result<f64, &'static str> {
    let speed = text.trim_end_matches(['x', 'X']).parse().ok();
    speed
        .filter(|speed: &f64| speed.is_finite() && *speed > 0.0)
        .ok_or("expected a number above 0, such as 1 or 0.5")
}

/// With a unit, or in seconds, or as `[H:]M:S`.
fn parse_time(text: &str) -> Result<Time, String> {
    let seconds =
        text.split(':').try_fold(0.0, |sum: f64, part| Some(sum * 60.0 + part.parse::<f64>().ok()?));
    Ok(Time::ZERO
        + parse_duration(&seconds.map_or_else(|| text.to_owned(), |seconds| format!("{seconds}s")))?)
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let (graph, graph_file) = self.graph.check()?;
        let (printed, style) = self.printed(&graph)?;
        let served = Arc::new(ServedRun::new(&graph));
        let server = match &self.listen {
            Some(address) => Some(listen(address, &served).await?),
            None => None,
        };

        let mut context = Context::new(self.request()?)?;
        graph_file.inspect(|path| context.also_reads(path));
        let mut tasks = ops::assemble(&graph, &mut context)?;
        print::attach(&mut tasks, &printed, style);
        tasks.extend(served.tasks().filter(|_| server.is_some()));
        let stop = Stop::default();
        let interrupted = watch_signals(stop.clone())?;
        let mut summary = engine::run(tasks, Options { speed: self.speed, ..context.options() }, stop).await;
        if let Err(error) = context.logs.close()
            && summary.errors.is_empty()
        {
            summary.errors.push(error);
        }

        report::note(&summary);
        let failure = (!summary.errors.is_empty()).then(|| summary.errors.remove(0));
        summary.errors.iter().for_each(|error| report::note(format_args!("error: {error}")));
        let outcome = match &failure {
            Some(_) => Outcome::Failed,
            None if interrupted.is_cancelled() => Outcome::Stopped,
            None => Outcome::Completed,
        };
        let written = context.outputs.iter();
        written
            .filter(|path| failure.is_none() && path.exists())
            .for_each(|path| report::note(format_args!("wrote {}", path.display())));

        served.end(outcome, &failure.as_ref().map(Error::to_string).unwrap_or_default());
        if let Some(server) = server {
            if outcome == Outcome::Completed {
                report::note(format_args!(
                    "the run has ended; still serving on {} until Ctrl-C",
                    server.address
                ));
                interrupted.cancelled().await;
            }
            server.stop().await;
        }
        failure.map_or(
            Ok(if outcome == Outcome::Stopped && !context.is_live() {
                INTERRUPTED.into()
            } else {
                ExitCode::SUCCESS
            }),
            Err,
        )
    }

    /// What goes to standard output: the tapped streams, or else the captions.
    fn printed<'a>(&self, graph: &'a Graph) -> Result<(Vec<&'a Stream>, Style)> {
        if self.tap.is_empty() {
            return Ok((
                graph.streams().filter(|stream| stream.stream_type.kind == Kind::Captions).collect(),
                Style::Plain,
            ));
        }
        let distinct = self.tap.iter().enumerate().filter(|(index, name)| !self.tap[..*index].contains(name));
        Ok((distinct.map(|(_, name)| graph.stream(name)).collect::<Result<_>>()?, Style::Json))
    }

    fn request(&self) -> Result<Request> {
        let flags = [("video", &self.video), ("gaze", &self.gaze), ("audio", &self.audio)];
        let given = flags.into_iter().filter_map(|(stream, path)| Some((stream, path.clone()?))).collect();
        let span = self.from.unwrap_or(Time::MIN)..self.to.unwrap_or(Time::MAX);
        if span.is_empty() {
            return Err(Error::input("--to must be later than --from"));
        }
        Ok(Request {
            recording: self.recording.clone(),
            given,
            out: self.out.clone(),
            device: self.device,
            span,
        })
    }
}

async fn listen(address: &str, run: &Arc<ServedRun>) -> Result<Server> {
    let server = Server::start(address, run.clone()).await?;
    report::note(format_args!("listening on {} with {}", server.address, run.id));
    if !run.has_captions() {
        report::warn("the graph has no `caption` node, so there is nothing to subscribe to");
    }
    Ok(server)
}

/// The first Ctrl-C or SIGTERM stops the run and cancels the token. The second ends the process.
fn watch_signals(stop: Stop) -> Result<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::failed)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::failed)?;
    let token = CancellationToken::new();
    let interrupted = token.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if token.is_cancelled() {
                std::process::exit(INTERRUPTED.into());
            }
            report::note("stopping: finishing what is under way; Ctrl-C again quits at once");
            token.cancel();
            stop.request();
        }
    });
    Ok(interrupted)
}
