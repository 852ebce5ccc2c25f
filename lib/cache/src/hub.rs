//! Models on Hugging Face.

use std::path::Path;

use scanpath_engine::error::Result;
use scanpath_engine::notices;

use crate::download;

/// Some files of one commit of a model.
pub struct Repository {
    pub name: &'static str,
    pub revision: &'static str,
    /// Each file's name, size in bytes and SHA-256.
    pub files: &'static [(&'static str, u64, &'static str)],
}

impl Repository {
    /// Fetches the files into `folder`, from Hugging Face or from the mirror that `HF_ENDPOINT` names.
    pub fn download(&self, folder: &Path) -> Result<()> {
        let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
        let hub = hub.trim_end_matches('/');
        for &(name, bytes, sha256) in self.files {
            let megabytes = bytes.div_ceil(1_000_000);
            notices::note("fetching", format_args!("fetching {}/{name} ({megabytes} MB)", self.name));
            let url = |revision| format!("{hub}/{}/resolve/{revision}/{name}", self.name);
            // Some mirrors keep only the newest commit. The checksum shows whether its file is the same.
            let response = download::get(url(self.revision), Some(url("main")))?;
            download::save(response, &folder.join(name), bytes, sha256)?;
        }
        Ok(())
    }
}
