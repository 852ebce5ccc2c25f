//! What a run tells the batch that started it: its notices, and the error that ended it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::data::{Level, Notice, Reason};
use crate::error::{Error, Result};
use crate::notices::{Dropped, Notices};
use crate::sync::lock;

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

    /// Its line in the batch's table. A note has none.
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

#[derive(Default)]
struct Heard {
    notices: Vec<StoredNotice>,
    /// One sum for each node and reason.
    drops: BTreeMap<(Arc<str>, Reason), Dropped>,
}

pub struct RunReport(Arc<Mutex<Heard>>);

impl RunReport {
    pub fn watch(notices: &Notices) -> Self {
        let heard = Arc::<Mutex<Heard>>::default();
        let [for_notices, for_drops] = [heard.clone(), heard.clone()];
        notices.observe(move |notice| {
            lock(&for_notices).notices.extend(notice.count.is_none().then(|| StoredNotice::of(notice)))
        });
        notices.observe_drops(move |dropped| {
            let (drops, key) = (&mut lock(&for_drops).drops, (dropped.node.clone(), dropped.reason));
            drops.entry(key).and_modify(|sum| sum.count += dropped.count).or_insert_with(|| dropped.clone());
        });
        Self(heard)
    }

    pub fn save(self, path: &Path, error: Option<&Error>) -> Result<()> {
        let Heard { mut notices, drops } = std::mem::take(&mut *lock(&self.0));
        notices.extend(drops.into_values().map(|sum| StoredNotice::of(&sum.into())));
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
