use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use scanpath_engine::error::Result;
use scanpath_engine::terminal;
use scanpath_models::compute::{Device, DeviceChoice};

use super::access::{AccessArgs, MAX_SUBSCRIBERS};
use super::signals::watch_signals;
use crate::server::{Hub, Library, Limits, Server, Store, usual_store};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// Serve a folder of recordings: gRPC, a viewer and metrics
#[derive(clap::Args)]
pub struct Args {
    /// The folder of the recordings that clients can replay
    #[arg(long, value_name = "DIR")]
    recordings: PathBuf,
    /// A folder of graphs that clients can name, beside the built-in ones
    #[arg(long, value_name = "DIR")]
    graphs: Option<PathBuf>,
    /// Run this graph, which names its own sources, from the start and again after a failure. It can be repeated
    #[arg(long, value_name = "GRAPH")]
    start: Vec<String>,
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:50051")]
    listen: String,
    /// The folder for stored captions and the runs' files [default: one for these recordings, in the user's
    /// data folder]
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    /// Delete a run this many days after it ended [default: keep all]
    #[arg(long, value_name = "DAYS", value_parser = value_parser!(u32).range(1..))]
    keep_days: Option<u32>,
    /// The most runs at once
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u32).range(1..=256))]
    max_runs: u32,
    /// The most subscriptions at once
    #[arg(long, value_name = "N", default_value_t = MAX_SUBSCRIBERS)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    max_subscribers: u32,
    /// Where to compute: auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    #[command(flatten)]
    access: AccessArgs,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let access = self.access.read()?;
        let library = Library::open(&self.recordings, self.graphs.as_deref(), self.device)?;
        Device::open(self.device)?;
        let recordings = library.folder().to_owned();
        let folder = self.store.map_or_else(|| usual_store::folder(&recordings), Ok)?;
        let limits = Limits { runs: self.max_runs as usize, subscribers: self.max_subscribers as usize };
        let hub = Hub::new(Store::open(&folder)?, Some(library), limits)?;
        self.start.iter().try_for_each(|graph| hub.check_standing(graph))?;
        // With a full disk this fails, and what is stored can still be served.
        let closed = hub.store.close_interrupted().and_then(|()| usual_store::mark(&folder, &recordings));
        let forget = || self.keep_days.map_or(Ok(()), |days| hub.forget_old_runs(DAY * days));
        let unmoved = hub.move_all_corrections().unwrap_or_else(|error| vec![error.to_string()]);
        let tidied = closed.and_then(|()| forget());
        let interrupted = watch_signals(Default::default())?;
        let server = Server::start(&self.listen, access, hub.clone()).await?;
        terminal::note(format_args!("listening on {}", server.address));
        terminal::note(format_args!("the viewer is at {}", server.viewer));
        let how_long = self.keep_days.map(|days| format!(" for {days} days")).unwrap_or_default();
        terminal::note(format_args!("runs are kept in {}{how_long}", folder.display()));
        terminal::start_logging(true)?;
        unmoved.iter().for_each(terminal::warn);
        tidied.unwrap_or_else(terminal::warn);
        for graph in self.start {
            tokio::spawn(hub.clone().keep_running(graph));
        }
        while tokio::time::timeout(DAY / 24, interrupted.cancelled()).await.is_err() {
            forget().unwrap_or_else(terminal::warn);
        }
        hub.stop_runs().await;
        server.stop().await;
        Ok(())
    }
}
