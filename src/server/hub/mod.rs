//! All that one server has: its store, its runs and its subscribers.

mod migration;
pub mod opening;
mod standing;
mod starting;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use scanpath_engine::error::Result;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::convert::unix_seconds;
use super::delivery::subscriber::Subscriber;
use super::footage::Footage;
use super::library::Library;
use super::proto::{ListRunsRequest, ListRunsResponse};
use super::run::ServedRun;
use super::store::Store;
use super::studies::Studies;
use super::{blocking, lock};
use opening::Opening;

/// This many runs stay in memory after their end, with the last of their streams that are not stored.
const MOST_ENDED: usize = 16;
/// The most recordings that pages can watch at once.
const MOST_WATCHED: usize = 32;

#[derive(Clone, Copy)]
pub struct Limits {
    pub runs: usize,
    pub subscribers: usize,
}

pub struct Hub {
    pub store: Arc<Store>,
    /// `None` for a server of one run.
    pub(super) library: Option<Library>,
    pub(super) limits: Limits,
    pub(super) places: Arc<Semaphore>,
    /// The runs that pages have asked for, by their tickets, while they open and for a while after.
    pub(super) openings: Mutex<BTreeMap<String, Arc<Opening>>>,
    pub(super) studies: Studies,
    footage: Mutex<BTreeMap<String, Arc<Footage>>>,
    pub(super) subscribers: Mutex<BTreeMap<u64, Arc<Subscriber>>>,
    pub(super) reading: tokio::sync::Mutex<()>,
    pub(super) closing: CancellationToken,
    runs: Mutex<BTreeMap<String, Arc<ServedRun>>>,
    newest: AtomicU64,
}

impl Hub {
    pub fn new(store: Store, library: Option<Library>, limits: Limits) -> Result<Arc<Self>> {
        // Ids go on rising even if the clock is set back.
        let newest =
            store.ids(None, 1)?.first().and_then(|id| u64::from_str_radix(id.strip_prefix("run-")?, 16).ok());
        Ok(Arc::new(Self {
            store: store.into(),
            library,
            limits,
            places: Semaphore::new(limits.runs).into(),
            openings: Default::default(),
            studies: Default::default(),
            footage: Default::default(),
            subscribers: Default::default(),
            reading: Default::default(),
            closing: Default::default(),
            runs: Default::default(),
            newest: newest.unwrap_or(0).into(),
        }))
    }

    pub fn new_id(&self) -> String {
        self.newest
            .fetch_max(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64, Relaxed);
        format!("run-{:011x}", self.newest.fetch_add(1, Relaxed) + 1)
    }

    /// From now on clients can find `run`.
    pub fn add(&self, run: &Arc<ServedRun>) -> Result<()> {
        // The run goes into memory first, since one that is only in the store is taken for a past run.
        lock(&self.runs).insert(run.id.clone(), run.clone());
        let saved = self.store.save(&run.describe());
        let mut runs = lock(&self.runs);
        if saved.is_err() {
            runs.remove(&run.id);
        }
        let mut spare =
            runs.values().filter(|run| run.ended.is_cancelled()).count().saturating_sub(MOST_ENDED);
        runs.retain(|_, run| {
            let goes = spare > 0 && run.ended.is_cancelled();
            spare -= usize::from(goes);
            !goes
        });
        saved
    }

    pub(super) fn in_memory(&self) -> Vec<Arc<ServedRun>> {
        lock(&self.runs).values().cloned().collect()
    }

    fn only_id(&self) -> Result<String, Status> {
        match &self.store.ids(None, 2)?[..] {
            [only] => Ok(only.clone()),
            [] => Err(Status::not_found("the server has no run yet; StartRun starts one")),
            [newest, ..] => Err(Status::invalid_argument(format!(
                "the server has several runs; name one, such as the newest, `{newest}`"
            ))),
        }
    }

    fn find_now(&self, id: &str) -> Result<Arc<ServedRun>, Status> {
        if let Some(run) = lock(&self.runs).get(id).cloned() {
            return Ok(run);
        }
        let past = self.store.past_run(id)?.map(ServedRun::past).map(Arc::new);
        past.ok_or_else(|| Status::not_found("there is no such run, or it is past the store's retention"))
    }

    /// An empty `id` means the only run.
    pub(super) async fn find(self: &Arc<Self>, id: String) -> Result<Arc<ServedRun>, Status> {
        if let Some(run) = lock(&self.runs).get(&id).cloned() {
            return Ok(run);
        }
        let hub = self.clone();
        let _turn = self.reading.lock().await;
        blocking(move || hub.find_now(&if id.is_empty() { hub.only_id()? } else { id })).await
    }

    pub(super) async fn list(self: &Arc<Self>, request: ListRunsRequest) -> Result<ListRunsResponse, Status> {
        let hub = self.clone();
        let count = if request.page_size == 0 { 100 } else { request.page_size.min(1000) };
        let _turn = self.reading.lock().await;
        blocking(move || {
            let mut ids =
                hub.store.ids(Some(&*request.page_token).filter(|token| !token.is_empty()), count + 1)?;
            let has_more = ids.len() > count as usize;
            ids.truncate(count as usize);
            let runs =
                ids.iter().map(|id| Ok(hub.find_now(id)?.describe())).collect::<Result<_, Status>>()?;
            Ok(ListRunsResponse { runs, next_page_token: ids.pop().filter(|_| has_more).unwrap_or_default() })
        })
        .await
    }

    /// The footage of that `name`, which then counts as watched. It blocks.
    pub(super) fn footage(&self, name: &str, tracks: usize) -> Result<Arc<Footage>, Status> {
        let mut open = lock(&self.footage);
        open.retain(|_, footage| {
            footage.is_watched() || Arc::strong_count(footage) > 1 || !self.store.is_lasting()
        });
        if let Some(footage) = open.get(name) {
            footage.watch();
            return Ok(footage.clone());
        } else if open.values().filter(|footage| footage.is_watched()).count() >= MOST_WATCHED {
            return Err(Status::resource_exhausted(format!(
                "{MOST_WATCHED} other runs are being watched, which is the limit"
            )));
        }
        let footage = Footage::open(self.store.footage_file(name)?.as_deref(), tracks)?;
        Ok(open.entry(name.to_owned()).or_insert(footage.into()).clone())
    }

    /// Deletes a run that has ended.
    pub(super) fn forget(&self, id: &str) -> Result<()> {
        if let Some(footage) = self.store.forget(id)? {
            lock(&self.footage).retain(|name, _| !name.starts_with(&footage));
        }
        lock(&self.runs).remove(id);
        Ok(())
    }

    pub(super) fn forget_if_ended(&self, id: &str) -> Result<()> {
        let is_going = lock(&self.runs).get(id).is_some_and(|run| !run.ended.is_cancelled());
        if is_going { Ok(()) } else { self.forget(id) }
    }

    /// Deletes the runs that ended over `keep` ago.
    pub fn forget_old_runs(&self, keep: Duration) -> Result<()> {
        for id in self.store.ended_before(unix_seconds(SystemTime::now()) - keep.as_secs_f64())? {
            self.forget(&id)?;
            tracing::info!(run = id, "a run was deleted, since it is past the retention");
        }
        Ok(())
    }

    /// Stops every run, and waits until each has finished what is under way.
    pub async fn stop_runs(&self) {
        self.closing.cancel();
        let _all = self.places.acquire_many(self.limits.runs as u32).await;
    }
}
