//! Runs that start with the server, and again whenever they fail.

use std::sync::Arc;
use std::time::{Duration, Instant};

use scanpath_engine::error::{Error, Result};
use tonic::Status;

use super::Hub;
use super::opening::Opening;
use crate::server::proto::{Outcome, StartRunRequest};

/// The pause after a failure doubles from the first of these to the second.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

impl Hub {
    /// Fails if no run of `graph` could ever start.
    pub fn check_standing(&self, graph: &str) -> Result<()> {
        let plan = self.library().and_then(|library| library.plan(graph, "", &Default::default()));
        let plan = plan.map_err(|status| Error::input(status.message()));
        plan.and_then(|plan| plan.check()).map(drop).map_err(|error| error.within(format!("--start {graph}")))
    }

    /// Returns when a run has completed or has been stopped.
    async fn run_once(self: &Arc<Self>, graph: &str) -> Result<(), Status> {
        let request = StartRunRequest { graph: graph.to_owned(), ..StartRunRequest::default() };
        let started = self.start(request, Opening::new(Default::default(), None)).await?;
        let run = self.find(started.id).await?;
        run.ended.cancelled().await;
        let ended = run.describe();
        if ended.outcome() == Outcome::Failed { Err(Status::aborted(ended.error)) } else { Ok(()) }
    }

    pub async fn keep_running(self: Arc<Self>, graph: String) {
        let mut pause = FIRST_PAUSE;
        loop {
            let began = Instant::now();
            let Err(status) = self.run_once(&graph).await else { return };
            if began.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            tracing::warn!(graph, error = status.message(), "it starts again in {} s", pause.as_secs());
            if tokio::time::timeout(pause, self.closing.cancelled()).await.is_ok() {
                return;
            }
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }
}
