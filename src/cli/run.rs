use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use scanpath_engine::data::{Kind, Time, parse_duration};
use scanpath_engine::engine::{Controls, Pace};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::Stream;
use scanpath_engine::notices::Notices;
use scanpath_engine::terminal;
use scanpath_models::compute::DeviceChoice;

use super::access::{AccessArgs, MAX_SUBSCRIBERS};
use super::check::GraphArgs;
use super::signals::{INTERRUPTED, watch_signals};
use crate::batch::RunReport;
use crate::operator::definition::Graph;
use crate::run::output::print::{self, Style};
use crate::run::output::{arrays, progress};
use crate::run::{Builder, Ended, Plan, Request};
use crate::server::{Hub, Limits, ServedRun, Server, Store};

/// Run a graph on a recording
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    graph: GraphArgs,
    /// A folder with video.*, gaze.* and audio.*, or as a tracker wrote it; a run log; or a device, as
    /// neon://HOST or pupil://HOST:PORT
    recording: Option<PathBuf>,
    /// The video, instead of the recording's: a file or a live address
    #[arg(long, value_name = "FILE")]
    video: Option<PathBuf>,
    /// The gaze, instead of the recording's: a file or a live address, such as lsl://NAME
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
    /// Serve the run over gRPC, with a viewer, at this address, until Ctrl-C
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// End with a table of each node's messages and time, as a graph of your own always does
    #[arg(long)]
    stats: bool,
    /// For `batch`: the file to write the run's notices and error to
    #[arg(long, hide = true)]
    report: Option<PathBuf>,
    /// For the Python package: print this stream with its attention maps
    #[arg(long, hide = true)]
    maps_of: Vec<String>,
    /// For the Python package: print this stream with its pixels
    #[arg(long, hide = true)]
    pixels_of: Vec<String>,
    #[command(flatten)]
    access: AccessArgs,
}

fn parse_speed(text: &str) -> Result<f64, &'static str> {
    let speed = text.trim_end_matches(['x', 'X']).parse().ok();
    speed
        .filter(|speed: &f64| speed.is_finite() && *speed > 0.0)
        .ok_or("expected a number above 0, such as 1 or 0.5")
}

/// Parses a time that has a unit, or is in seconds, or is written as `[H:]M:S`.
fn parse_time(text: &str) -> Result<Time, String> {
    let seconds =
        text.split(':').try_fold(0.0, |sum: f64, part| Some(sum * 60.0 + part.parse::<f64>().ok()?));
    Ok(Time::ZERO
        + parse_duration(&seconds.map_or_else(|| text.to_owned(), |seconds| format!("{seconds}s")))?)
}

fn full_names<'a>(graph: &'a Graph, names: &[String]) -> Result<Vec<&'a str>> {
    names.iter().map(|name| Ok(graph.stream(name)?.name.as_str())).collect()
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let notices = Notices::on_terminal();
        let report = self.report.as_ref().map(|path| (path, RunReport::watch(&notices)));
        let result = notices.reporter(None).during_task(self.run_with(notices)).await;
        report.map_or(Ok(()), |(path, report)| report.save(path, result.as_ref().err())).and(result)
    }

    async fn run_with(&self, notices: Notices) -> Result<ExitCode> {
        let plan =
            Plan { graph: self.graph.text()?, overrides: self.graph.set.clone(), request: self.request()? };
        let graph = plan.check()?;
        let printed = self.printed(&graph)?;
        let controls =
            Controls { pace: Pace::new(self.speed, plan.request.span.start), notices, ..Controls::default() };
        let served = match &self.listen {
            Some(address) => Some(self.listen(address, &plan, &graph, controls.clone()).await?),
            None => None,
        };
        terminal::start_logging(false)?;

        let mut builder = Builder::new(&graph, &plan.request, controls.clone());
        if *terminal::IS_FOR_A_PROGRAM {
            let maps = &full_names(&graph, &self.maps_of)?;
            let pixels = &full_names(&graph, &self.pixels_of)?;
            arrays::attach(&mut builder, &printed, &arrays::Wanted { maps, pixels })?;
        } else {
            print::attach(
                &mut builder,
                &printed,
                if self.tap.is_empty() { Style::Plain } else { Style::Json },
            );
        }
        let run = match &served {
            Some((_, hub, served)) => served.open(&graph, builder, &hub.store)?,
            None => builder.open()?,
        };
        let interrupted = watch_signals(controls.stop)?;
        let is_endless = run.is_endless();
        let Ended { mut summary, is_finished, files } = match &served {
            Some((_, hub, served)) => served.execute(run, &hub.store, None).await,
            None => {
                let progress = progress::show(&run, &plan.request.span);
                tokio::select! {
                    ended = run.execute() => ended,
                    never = progress => match never {},
                }
            }
        };

        if self.stats || !plan.graph.is_built_in() {
            terminal::note(&summary);
        } else {
            summary.drops().for_each(terminal::note);
        }
        terminal::to_program("files", || files.iter().map(|path| path.to_string_lossy()).collect());
        let failure = (!summary.errors.is_empty()).then(|| summary.errors.remove(0));
        summary.errors.iter().for_each(|error| terminal::note(format_args!("error: {error}")));
        // A client may hear of the end before this line is reached, and a Ctrl-C after the end cuts nothing
        // short.
        let was_interrupted = summary.was_stopped && interrupted.is_cancelled();
        let verb = if is_finished { "wrote" } else { "the run did not finish, and left" };
        files.iter().for_each(|path| terminal::note(format_args!("{verb} {}", path.display())));

        if let Some((server, ..)) = served {
            if failure.is_none() && !was_interrupted {
                terminal::note(format_args!(
                    "the run has ended; still serving on {} until Ctrl-C",
                    server.address
                ));
                interrupted.cancelled().await;
            }
            server.stop().await;
        }
        failure.map_or(
            Ok(if was_interrupted && !is_endless { INTERRUPTED.into() } else { ExitCode::SUCCESS }),
            Err,
        )
    }

    async fn listen(
        &self,
        address: &str,
        plan: &Plan,
        graph: &Graph,
        controls: Controls,
    ) -> Result<(Server, Arc<Hub>, Arc<ServedRun>)> {
        let hub =
            Hub::new(Store::in_memory()?, None, Limits { runs: 1, subscribers: MAX_SUBSCRIBERS as usize })?;
        let recording = self.recording.as_ref().or(self.video.as_ref()).and_then(|path| path.file_name());
        let recording = recording.unwrap_or_default().to_string_lossy().into_owned();
        let run = Arc::new(ServedRun::new(hub.new_id(), recording, [].into(), plan.clone(), graph, controls));
        hub.add(&run)?;
        let server = Server::start(address, self.access.read()?, hub.clone()).await?;
        terminal::note(format_args!("listening on {} with {}", server.address, run.id));
        terminal::note(format_args!("the viewer is at {}", server.viewer));
        Ok((server, hub, run))
    }

    /// What goes to standard output: the tapped streams, or else the captions. Python gets all that is no
    /// picture or sound.
    fn printed<'a>(&self, graph: &'a Graph) -> Result<Vec<&'a Stream>> {
        let is_usual = |stream: &&Stream| match stream.kind {
            Kind::Captions => true,
            Kind::Frames | Kind::Windows | Kind::Audio | Kind::Notices => false,
            _ => *terminal::IS_FOR_A_PROGRAM,
        };
        let mut printed = Vec::from_iter(graph.streams().filter(is_usual).filter(|_| self.tap.is_empty()));
        for name in self.tap.iter().chain(&self.maps_of).chain(&self.pixels_of) {
            let stream = graph.stream(name)?;
            terminal::to_program("name", || serde_json::json!([name, stream.name]));
            if printed.iter().all(|other| other.name != stream.name) {
                printed.push(stream);
            }
        }
        Ok(printed)
    }

    fn request(&self) -> Result<Request> {
        let flags = [("video", &self.video), ("gaze", &self.gaze), ("audio", &self.audio)];
        let given = flags.into_iter().filter_map(|(stream, path)| Some((stream, path.clone()?))).collect();
        let span = self.from.unwrap_or(Time::MIN)..self.to.unwrap_or(Time::MAX);
        if span.is_empty() {
            return Err(Error::input("--to must be later than --from"));
        }
        Ok(Request {
            param_changes: Vec::new(),
            recording: self.recording.clone(),
            given,
            out: self.out.clone(),
            device: self.device,
            span,
            with_shown_frame: false,
            as_of: Default::default(),
        })
    }
}
