//! Runs a study's batch, and says how far it has come.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use scanpath_engine::error::Result;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::Study;
use super::record::Record;
use crate::batch::{Batch, Found};
use crate::run::Plan;
use crate::server::hub::Hub;
use crate::server::lock;
use crate::study::concluding::conclude;

#[derive(Default)]
pub struct Job {
    /// It is there while the batch runs or waits for its turn.
    stop: Option<CancellationToken>,
    /// The recordings that are being run.
    current: BTreeSet<String>,
    /// Why the latest batch failed as a whole.
    pub error: Option<String>,
}

impl Job {
    pub fn is_running(&self) -> bool {
        self.stop.is_some()
    }
}

impl Study {
    /// Runs the recordings that have no current result, in the background.
    pub fn start(self: Arc<Self>, hub: &Arc<Hub>) -> Result<(), Status> {
        let mut state = lock(&self.state);
        if lock(&self.job).is_running() {
            return Ok(());
        }
        let record = &mut state.record;
        let plan = hub.library()?.plan(&record.graph, "", &record.params)?;
        plan.check()?;
        let (folder, all) = hub.library()?.batch_in(&record.folder, &self.results().0)?;
        record.recordings = all.iter().map(|recording| recording.name.clone()).collect();
        record.recordings.iter().try_for_each(|name| hub.move_corrections(&record.in_library(name)))?;
        record.save(&self.folder)?;
        let stop = hub.closing.child_token();
        *lock(&self.job) = Job { stop: Some(stop.clone()), ..Job::default() };
        drop(state);

        let (hub, runtime) = (hub.clone(), Handle::current());
        // A run's process ends with the thread that started it, so that must be no thread of a pool.
        std::thread::spawn(move || {
            let outcome = runtime.block_on(async {
                let Some(_turn) = stop.run_until_cancelled(hub.studies.turn.lock()).await else {
                    return Ok(());
                };
                self.run_batch(&plan, &folder, &all, &stop).await
            });
            let mut state = lock(&self.state);
            let outcome = outcome.and_then(|()| self.teach_again(&state.record));
            state.revision += 1;
            *lock(&self.job) = Job { error: outcome.err().map(|error| error.to_string()), ..Job::default() };
        });
        Ok(())
    }

    async fn run_batch(
        &self,
        plan: &Plan,
        folder: &Path,
        all: &[Found],
        stop: &CancellationToken,
    ) -> Result<()> {
        let graph = plan.check()?;
        let name = plan.graph.path.as_deref().unwrap_or(plan.graph.name.as_ref());
        let device = plan.request.device.to_string();
        let batch = Batch::new(&graph, name, &plan.overrides, &[], &device, self.results())?;
        let _claim = batch.claim()?;
        batch.announce(folder, all, true)?;
        let run = async |recording: &Found| {
            lock(&self.job).current.insert(recording.name.clone());
            // The results keep each failure.
            batch.run(recording, false).await;
            lock(&self.job).current.remove(&recording.name);
        };
        let jobs = batch.gpus.usual_jobs();
        stream::iter(all).map(run).buffer_unordered(jobs).take_until(stop.cancelled()).count().await;
        conclude(&batch, all, false).map(drop)
    }

    pub fn stop(&self) {
        lock(&self.job).stop.iter().for_each(CancellationToken::cancel);
    }

    /// The state of each recording. `stale` says why some have no current result.
    pub(super) fn progress(&self, record: &Record, stale: &BTreeMap<String, String>) -> Vec<Value> {
        let job = lock(&self.job);
        let results = self.results();
        let failures = results.failures();
        let describe = |name: &String| {
            let stamp = results.stamp(name).ok().flatten();
            let (state, notes) = match (failures.get(name), stamp) {
                _ if job.current.contains(name) => ("running", Vec::new()),
                (Some(error), _) => ("failed", vec![error.clone()]),
                (None, None) => ("waiting", Vec::new()),
                (None, Some(_)) if stale.contains_key(name) => ("out of date", Vec::new()),
                (None, Some(stamp)) => ("done", stamp.notes),
            };
            json!({ "name": name, "inLibrary": record.in_library(name), "state": state, "notes": notes })
        };
        record.recordings.iter().map(describe).collect()
    }
}
