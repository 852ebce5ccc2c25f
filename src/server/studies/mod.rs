//! Studies: batches that a page has started, with the answers that people have given about their fixations.
//!
//! A study is a folder in the store, on which the code of `batch`, `label`, `find` and `report` works. So its
//! results are those of the command line.

mod grid;
mod record;
mod reporting;
mod running;
mod showing;
mod teaching;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use scanpath_cache::short_digest;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::Stream;
use scanpath_io::formats::study::looks;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tonic::Status;

use super::hub::Hub;
use super::lock;
use crate::batch::Results;
use crate::operator::definition::Graph;
use crate::study::labelling::Labelled;
pub use grid::Selection;
use record::Record;
pub use reporting::ReportOptions;
use running::Job;
pub use teaching::Change;

const MOST_STUDIES: usize = 1000;
const THUMBNAILS_AT_ONCE: usize = 2;

pub struct Studies {
    /// Those that have been read from the store, by their ids.
    open: Mutex<BTreeMap<String, Arc<Study>>>,
    /// A batch uses all cores, so only one runs at a time.
    turn: tokio::sync::Mutex<()>,
    pub thumbnails: Arc<Semaphore>,
}

impl Default for Studies {
    fn default() -> Self {
        let thumbnails = Semaphore::new(THUMBNAILS_AT_ONCE).into();
        Self { open: Mutex::default(), turn: Default::default(), thumbnails }
    }
}

pub struct Study {
    id: String,
    folder: PathBuf,
    job: Mutex<Job>,
    state: Mutex<State>,
}

/// Which results there are: how often they have been changed, and why some recordings have none.
type Edition = (u64, BTreeMap<String, String>);

struct State {
    record: Record,
    revision: u64,
    tables: Option<(Edition, Arc<Labelled>)>,
    /// The files of the report, by their names.
    report: Option<(Edition, BTreeMap<String, PathBuf>)>,
    /// For each recording, the run that shows it with the labels that it had then.
    shown: BTreeMap<String, (Vec<scanpath_engine::data::Event>, String)>,
}

/// The stream that a graph writes to looks.csv.
pub fn stream_of_looks(graph: &Graph) -> Option<&Stream> {
    let is_it = |node: &&_| super::privacy::writes(node, looks::FILE_NAME);
    graph.nodes.iter().find(is_it)?.links().next().map(|(_, stream)| stream)
}

impl Study {
    fn new(id: String, folder: PathBuf, record: Record) -> Arc<Self> {
        let state = State { record, revision: 0, tables: None, report: None, shown: BTreeMap::new() };
        Arc::new(Self { id, folder, job: Mutex::default(), state: state.into() })
    }

    fn results(&self) -> Results {
        Results(self.folder.join("results"))
    }

    fn edition(&self, state: &State) -> Result<Edition> {
        Ok((state.revision, self.results().stale(&[])?))
    }

    /// The labelled fixations of the recordings whose results are current.
    fn tables(&self, state: &mut State) -> Result<Arc<Labelled>> {
        if lock(&self.job).is_running() {
            return Err(Error::input("the study is still running"));
        }
        self.tables_of(self.edition(state)?, state)
    }

    /// The same for a study that is not running, and whose `edition` is known.
    fn tables_of(&self, edition: Edition, state: &mut State) -> Result<Arc<Labelled>> {
        if let Some((_, tables)) = state.tables.as_ref().filter(|(own, _)| *own == edition) {
            return Ok(tables.clone());
        }
        let tables = Arc::new(Labelled::read_quietly(&self.results().0)?);
        Ok(state.tables.insert((edition, tables)).1.clone())
    }

    /// What the library shows of it.
    pub fn summary(&self) -> Value {
        let is_running = lock(&self.job).is_running();
        let Record { folder, graph, params, started_at, recordings, .. } = &lock(&self.state).record;
        json!({
            "id": self.id, "folder": folder, "graph": graph, "params": params, "startedAt": started_at,
            "count": recordings.len(), "isRunning": is_running,
        })
    }

    /// All that its page shows, but for the fixations.
    pub fn describe(&self) -> Result<Value, Status> {
        let mut about = self.summary();
        let mut state = lock(&self.state);
        let edition = self.edition(&state)?;
        let (revision, stale) = &edition;
        about["recordings"] = self.progress(&state.record, stale).into();
        about["error"] = json!(lock(&self.job).error);
        about["revision"] = json!([revision, stale.len()]);
        about["files"] = json!(Vec::from_iter(self.files(&edition, &state).into_keys()));
        let is_running = lock(&self.job).is_running();
        if !is_running && let Ok(tables) = self.tables_of(edition, &mut state) {
            about["labels"] = self.describe_labels(&state.record, &tables);
        }
        Ok(about)
    }
}

impl Hub {
    fn studies_folder(&self) -> Result<PathBuf, Status> {
        self.library()?;
        self.store.studies().ok_or_else(|| Status::failed_precondition("this server keeps no studies"))
    }

    pub(super) fn study(&self, id: &str) -> Result<Arc<Study>, Status> {
        let mut open = lock(&self.studies.open);
        if let Some(study) = open.get(id) {
            return Ok(study.clone());
        }
        let folder = self.studies_folder()?.join(id);
        let is_an_id = id.strip_prefix("study-").is_some_and(|rest| hex::decode(rest).is_ok());
        if !is_an_id || !Record::is_in(&folder) {
            return Err(Status::not_found("there is no such study; it may have been deleted"));
        }
        let study = Study::new(id.to_owned(), folder.clone(), Record::read(&folder)?);
        Ok(open.entry(id.to_owned()).or_insert(study).clone())
    }

    /// A study that cannot be read says why when its own page is opened.
    pub(super) fn all_studies(&self) -> Vec<Arc<Study>> {
        let entries =
            self.studies_folder().into_iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        entries.filter_map(|entry| self.study(entry.file_name().to_str()?).ok()).collect()
    }

    /// Starts a study, unless one has been started with this `ticket`, and gives its id.
    pub(super) fn create_study(
        self: &Arc<Self>,
        ticket: &str,
        folder: String,
        graph: String,
        params: BTreeMap<String, String>,
    ) -> Result<String, Status> {
        let id = format!("study-{}", short_digest(ticket, 6));
        if self.study(&id).is_ok() {
            return Ok(id);
        } else if self.all_studies().len() >= MOST_STUDIES {
            return Err(Status::resource_exhausted(format!(
                "the limit is {MOST_STUDIES} studies; delete one"
            )));
        }
        let new =
            Study::new(id.clone(), self.studies_folder()?.join(&id), Record::new(folder, graph, params));
        let study = lock(&self.studies.open).entry(id.clone()).or_insert(new).clone();
        study.start(self).inspect_err(|_| drop(lock(&self.studies.open).remove(&id)))?;
        Ok(id)
    }

    pub(super) fn delete_study(&self, study: &Study) -> Result<(), Status> {
        let state = lock(&study.state);
        if lock(&study.job).is_running() {
            return Err(Status::failed_precondition("the study is still running; stop it first"));
        }
        state.shown.values().try_for_each(|(_, run)| self.forget_if_ended(run))?;
        remove(&study.folder)?;
        lock(&self.studies.open).remove(&study.id);
        Ok(())
    }
}

fn remove(folder: &Path) -> Result<()> {
    scanpath_io::formats::files::remove_folder(folder).map_err(|cause| Error::writing(folder, cause))
}
