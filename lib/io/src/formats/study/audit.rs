//! `.audit.json`: the fixations that were drawn for an audit, which must teach no model.

use std::path::Path;

use scanpath_engine::error::{Error, Result};
use serde::{Deserialize, Serialize};

const FILE_NAME: &str = ".audit.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Drawn {
    pub recording: String,
    /// The fixation's middle, in seconds.
    pub time: f64,
    /// The label that is being judged, which a correction of the table would hide.
    pub label: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    drawn: T,
}

/// The latest audit of the results in `folder`. It is empty if there has been none.
pub fn read(folder: &Path) -> Result<Vec<Drawn>> {
    let path = folder.join(FILE_NAME);
    if !path.exists() {
        return Ok(Vec::new());
    }
    let bytes = std::fs::read(&path).map_err(|cause| Error::in_file(&path, cause))?;
    let stored = serde_json::from_slice(&bytes).ok().filter(|stored: &Stored<_>| stored.version <= VERSION);
    let fault = "it is damaged, or from a later scanpath; `scanpath label --audit` draws a new audit";
    stored.map(|stored| stored.drawn).ok_or_else(|| Error::in_file(&path, fault))
}

pub fn write(folder: &Path, drawn: &[Drawn]) -> Result<()> {
    let path = folder.join(FILE_NAME);
    let new = path.with_extension("new");
    let text = format!("{}\n", serde_json::json!(Stored { version: VERSION, drawn }));
    let written = std::fs::write(&new, text).and_then(|()| std::fs::rename(&new, &path));
    written.map_err(|cause| Error::writing(&path, cause))
}

#[test]
fn version_1_opens() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/labelled-v1");
    let drawn = read(&folder).unwrap();
    assert_eq!((&*drawn[0].recording, drawn[0].time, drawn[0].label.as_deref()), ("p01", 1.25, Some("cup")));
}
