//! Makes a study's report, and knows which of its files may be given out.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::study::overview;
use serde::Deserialize;
use tonic::Status;
use walkdir::WalkDir;

use super::teaching::{ANSWERS, AUDIT};
use super::{Edition, State, Study, remove};
use crate::batch::TABLE;
use crate::server::hub::Hub;
use crate::server::lock;
use crate::server::privacy::{files_to_serve, writes};
use crate::study::report::{Options, Rules, make};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReportOptions {
    /// The variable of the trials whose levels are compared.
    by: Option<String>,
    /// The share of valid gaze that a trial needs.
    least_valid: Option<f64>,
}

impl Study {
    /// Gives the report's warnings, and then what sums it up.
    pub fn make_report(
        &self,
        hub: &Hub,
        ReportOptions { by, least_valid }: ReportOptions,
    ) -> Result<Vec<String>, Status> {
        let mut state = lock(&self.state);
        let tables = self.tables(&mut state)?;
        let graph = hub.library()?.plan(&state.record.graph, "", &state.record.params)?.check()?;
        let has_overview = graph.nodes.iter().any(|node| writes(node, overview::FILE_NAME));
        if has_overview && files_to_serve(&graph).all(|served| served != overview::FILE_NAME) {
            return Err(Status::permission_denied("its report would show what the graph crops or redacts"));
        } else if least_valid.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
            return Err(Status::invalid_argument("the share of valid gaze must be from 0 to 100 %"));
        }
        let edition = self.edition(&state)?;
        let rules = Rules { least_valid, unwanted: Vec::new() };
        let options = Options { rules, by, audit: self.audit_table(&state.record, &tables)?, sigma: None };
        let out = self.folder.join("report");
        state.report = None;
        remove(&out)?;
        let mut said = Vec::new();
        let summary = make(&self.results().0, &options, &out, |warning| said.push(warning))?;
        let entries = WalkDir::new(&out).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let named = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.')).filter_map(
            |entry| {
                Some((entry.path().strip_prefix(&self.folder).ok()?.to_str()?.to_owned(), entry.into_path()))
            },
        );
        state.report = Some((edition, named.collect()));
        Ok([said, summary].concat())
    }

    /// The files that a page may have, by their names. A report is not among them once the results have changed
    /// or a recording hides more.
    pub(super) fn files(&self, edition: &Edition, state: &State) -> BTreeMap<String, PathBuf> {
        let report =
            state.report.iter().filter(|(own, _)| own == edition).flat_map(|(_, files)| files.clone());
        let tables =
            [(TABLE, self.results().0), (ANSWERS, self.folder.clone()), (AUDIT, self.folder.clone())];
        let tables = tables.map(|(name, folder)| (name.to_owned(), folder.join(name)));
        tables.into_iter().filter(|(_, path)| path.exists()).chain(report).collect()
    }

    pub fn open_file(&self, name: &str) -> Result<File, Status> {
        let state = lock(&self.state);
        let path = self.files(&self.edition(&state)?, &state).remove(name);
        let gone = || {
            Status::not_found("there is no such file, or the study has changed since; make the report again")
        };
        Ok(File::open(path.ok_or_else(gone)?).map_err(|cause| Error::in_file(name.as_ref(), cause))?)
    }
}
