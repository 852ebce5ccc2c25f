//! What a run tells the batch that started it: its notices, and the error that ended it.

use std::path::Path;

use scanpath_engine::data::{Level, Notice};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::{Notices, SummedNotices};

use crate::operator::privacy::Privacy;

/// A notice with its JSON fields.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct StoredNotice {
    time: f64,
    level: Level,
    code: String,
    node: Option<String>,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
}

impl StoredNotice {
    fn of(notice: &Notice) -> Self {
        let Notice { level, code, node, time, text, count } = notice.clone();
        Self { time: time.seconds(), level, code: code.into(), node, text, count }
    }

    pub fn anonymous(self, privacy: &Privacy) -> Self {
        Self { text: privacy.anonymous(&self.text), ..self }
    }

    /// The notice's line in the batch's table. Only warnings have one.
    pub fn line(&self) -> Option<String> {
        let start = if self.count.is_some() { "" } else { "warning: " };
        (self.level == Level::Warning).then(|| format!("{start}{}", self.text))
    }
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Reported {
    pub notices: Vec<StoredNotice>,
    pub error: Option<String>,
}

pub struct RunReport(SummedNotices);

impl RunReport {
    pub fn watch(notices: &Notices) -> Self {
        Self(notices.summed())
    }

    pub fn save(self, path: &Path, error: Option<&Error>) -> Result<()> {
        let notices = self.0.take().iter().map(StoredNotice::of).collect();
        let text = serde_json::json!(Reported { notices, error: error.map(ToString::to_string) }).to_string();
        std::fs::write(path, text).map_err(|cause| Error::writing(path, cause))
    }

    /// Reads and deletes the report at `path`. A run that died has left none.
    pub fn take(path: &Path) -> Option<Reported> {
        let bytes = std::fs::read(path).ok()?;
        let _ = std::fs::remove_file(path);
        serde_json::from_slice(&bytes).ok()
    }
}
