//! The recordings and graphs that clients can name. No name leads anywhere else.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use scanpath_engine::config::nearest;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::{GraphText, Param};
use scanpath_io::recording::find::search::{self, Access};
use scanpath_io::recording::folder::{DEPTH, Recording, is_gaze_file, is_hidden, is_plain_name};
use scanpath_models::compute::DeviceChoice;
use tonic::Status;
use walkdir::WalkDir;

use super::proto;
use crate::batch::{self, Found};
use crate::run::{Plan, Request};

pub struct Library {
    recordings: PathBuf,
    graphs: Option<PathBuf>,
    device: DeviceChoice,
}

fn remote_params(graph: &GraphText) -> Vec<Param> {
    graph.params().into_iter().filter(|param| param.remote).collect()
}

impl Library {
    pub fn open(recordings: &Path, graphs: Option<&Path>, device: DeviceChoice) -> Result<Self> {
        let real = |folder: &Path| {
            folder
                .read_dir()
                .and_then(|_| folder.canonicalize())
                .map_err(|cause| Error::in_file(folder, cause))
        };
        Ok(Self { recordings: real(recordings)?, graphs: graphs.map(real).transpose()?, device })
    }

    pub fn folder(&self) -> &Path {
        &self.recordings
    }

    /// Maps each graph's name to what [`GraphText::find`] takes. The server's own graphs hide built-in ones.
    fn graphs(&self) -> BTreeMap<String, PathBuf> {
        let files = self
            .graphs
            .iter()
            .flat_map(|folder| folder.read_dir())
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let is_yaml = |path: &PathBuf| {
            path.extension()
                .is_some_and(|end| ["yaml", "yml"].iter().any(|yaml| end.eq_ignore_ascii_case(yaml)))
        };
        let is_a_graph = |path: &PathBuf| !GraphText::find(path).is_ok_and(|text| text.is_something_else());
        let own = files.filter(is_yaml).filter(is_a_graph).filter_map(|path| {
            Some((path.file_stem().filter(|name| !is_hidden(name))?.to_str()?.to_owned(), path))
        });
        GraphText::built_in_names().map(|name| (name.to_owned(), name.into())).chain(own).collect()
    }

    pub(super) fn is_inside(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| real.starts_with(&self.recordings))
    }

    /// A folder with a link that leads out is not opened, since readers would follow the link.
    fn access(&self, path: &Path) -> Access {
        if !self.is_inside(path) {
            Access::Skip
        } else if path.is_dir() && self.check_links(path, 1).is_err() {
            Access::OnlyBelow
        } else {
            Access::Open
        }
    }

    pub(super) fn list(&self) -> proto::ListRecordingsResponse {
        let listing = search::list(&self.recordings, &|path| self.access(path)).unwrap_or_default();
        let describe = |found: search::Found| {
            let name = found.path.strip_prefix(&self.recordings).ok()?.to_str()?.to_owned();
            Some(proto::Recording { name, streams: found.streams })
        };
        let recordings = listing.found.into_iter().filter_map(describe).collect();
        proto::ListRecordingsResponse { recordings, ..self.list_graphs() }
    }

    /// Lists the graphs and their parameters, and leaves the recordings empty.
    pub(super) fn list_graphs(&self) -> proto::ListRecordingsResponse {
        let graphs = self.graphs();
        let mut params = Vec::new();
        for (graph, file) in &graphs {
            let remote = GraphText::find(file).map(|text| remote_params(&text)).unwrap_or_default();
            params.extend(remote.into_iter().map(|Param { name, default, help, choices, .. }| {
                proto::Param {
                    graph: graph.clone(),
                    name,
                    default_value: default.unwrap_or_default(),
                    help,
                    choices,
                }
            }));
        }
        proto::ListRecordingsResponse { recordings: Vec::new(), graphs: graphs.into_keys().collect(), params }
    }

    fn leads_out(&self, path: &Path) -> Status {
        let name = path.strip_prefix(&self.recordings).unwrap_or(path).display();
        Status::permission_denied(format!(
            "`{name}` leads out of the recordings folder, or nowhere; put the file itself there"
        ))
    }

    /// Readers look beside the files that they are given, so no link down to `depth` may lead out.
    fn check_links(&self, folder: &Path, depth: usize) -> Result<(), Status> {
        let mut entries = WalkDir::new(folder).max_depth(depth).follow_links(true).into_iter().flatten();
        let outward = entries.find(|entry| {
            entry.path_is_symlink()
                && (depth > 1 || entry.file_type().is_file())
                && !self.is_inside(entry.path())
        });
        outward.map_or(Ok(()), |entry| Err(self.leads_out(entry.path())))
    }

    pub(super) fn recording(&self, name: &str) -> Result<PathBuf, Status> {
        let path = self.recordings.join(name);
        if !is_plain_name(name) || !self.is_inside(&path) {
            return Err(Status::not_found("there is no such recording; ListRecordings has the names"));
        }
        self.check_links(&path, DEPTH)?;
        if path.is_dir() || is_gaze_file(&path) {
            let recording = Recording::open(&path)?;
            let of_trials = Vec::from_iter(recording.trial_files());
            for file in recording.manifest.files().chain(of_trials.iter().map(PathBuf::as_path)) {
                let folder = file.parent().filter(|folder| self.is_inside(folder) && self.is_inside(file));
                self.check_links(folder.ok_or_else(|| self.leads_out(file))?, 1)?;
            }
            of_trials.iter().try_for_each(|path| self.check_links(path, DEPTH))?;
            path.parent().filter(|_| path.is_file()).map_or(Ok(()), |study| self.check_links(study, 1))?;
        }
        Ok(path)
    }

    /// The recordings of a batch on the folder called `name`, which is the whole library if that is empty.
    pub(super) fn batch_in(&self, name: &str, out: &Path) -> Result<(PathBuf, Vec<Found>), Status> {
        let folder = self.recordings.join(name);
        if !(name.is_empty() || is_plain_name(name)) || !self.is_inside(&folder) {
            return Err(Status::not_found("there is no such folder"));
        }
        let all = batch::find(&folder, out)?;
        for Found { name: own, path } in &all {
            if !self.is_inside(path) {
                return Err(self.leads_out(path));
            }
            // A recording that cannot be read fails by itself, and says why.
            match self.recording(&Path::new(name).join(own).to_string_lossy()) {
                Err(refusal) if refusal.code() == tonic::Code::PermissionDenied => return Err(refusal),
                _ => {}
            }
        }
        Ok((folder, all))
    }

    /// Makes the request for `recording`. An empty name means that the run has no recording.
    pub(super) fn request(&self, recording: &str) -> Result<Request, Status> {
        let recording = (!recording.is_empty()).then(|| self.recording(recording)).transpose()?;
        Ok(Request { recording, ..Request::of(&self.recordings, self.device) })
    }

    pub(super) fn plan(
        &self,
        graph: &str,
        recording: &str,
        params: &BTreeMap<String, String>,
    ) -> Result<Plan, Status> {
        let graphs = self.graphs();
        let file = graphs.get(graph).ok_or_else(|| {
            let help = nearest(graph, graphs.keys().map(String::as_str));
            if graph.is_empty() {
                Status::invalid_argument(format!("`graph` is empty; {help}"))
            } else {
                Status::not_found(format!("there is no such graph; {help}"))
            }
        })?;
        let request = self.request(recording)?;
        let graph = GraphText { name: graph.to_owned(), ..GraphText::find(file)? };
        let remote = remote_params(&graph);
        let known = || remote.iter().map(|param| param.name.as_str());
        if let Some(name) = params.keys().find(|name| known().all(|known| known != *name)) {
            let help = nearest(name, known());
            return Err(Status::invalid_argument(format!(
                "the graph lets clients set no such parameter; {help}"
            )));
        }
        let plan = Plan {
            graph,
            overrides: params.iter().map(|(name, value)| format!("{name}={value}")).collect(),
            request,
        };
        if !params.is_empty() {
            plan.check().map_err(|error| Status::invalid_argument(error.to_string()))?;
        }
        Ok(plan)
    }
}
