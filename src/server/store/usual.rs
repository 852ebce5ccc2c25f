//! Finds the store of a recordings folder, for a server that is given none.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use scanpath_cache::short_digest;
use scanpath_engine::error::{Error, Result};

const FILE_NAME: &str = "recordings.json";

/// Which folder a store is for. A folder that is renamed or moved on its disk keeps its `identity`.
#[derive(serde::Serialize, serde::Deserialize)]
struct Owner {
    path: String,
    /// Its inode and when it was made. The inode alone may be given to another folder.
    identity: Option<(u64, SystemTime)>,
}

impl Owner {
    fn of(recordings: &Path) -> Self {
        let about = recordings.metadata().ok();
        let identity = about.and_then(|about| Some((about.ino(), about.created().ok()?)));
        Self { path: recordings.to_string_lossy().into_owned(), identity }
    }

    fn of_store(store: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(store.join(FILE_NAME)).ok()?).ok()
    }
}

/// The store's folder. It goes by the recordings' path, and follows them when they are renamed.
pub fn folder(recordings: &Path) -> Result<PathBuf> {
    let data = dirs::data_local_dir()
        .ok_or_else(|| Error::input("there is no data folder; name one with --store"))?;
    let stores = data.join("scanpath/stores");
    let own = stores.join(short_digest(recordings.as_os_str().as_encoded_bytes(), 6));
    let identity = Owner::of(recordings).identity;
    let is_it = |owner: Owner| identity.is_some() && owner.identity == identity;
    let mut all = stores.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_taken = |store: &Path| Owner::of_store(store).is_some_and(is_it);
    Ok(if own.exists() { own } else { all.find(|store| is_taken(store)).unwrap_or(own) })
}

/// Notes in the `store` which `recordings` it is for.
pub fn mark(store: &Path, recordings: &Path) -> Result<()> {
    let path = store.join(FILE_NAME);
    fs::write(&path, serde_json::json!(Owner::of(recordings)).to_string())
        .map_err(|it| Error::writing(&path, it))
}
