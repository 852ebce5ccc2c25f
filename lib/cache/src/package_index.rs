//! Fetches wheels from PyPI, or from the index that `PIP_INDEX_URL` names.

use std::fs::File;
use std::path::Path;

use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;
use zip::ZipArchive;

use crate::download;

const MOST_BYTES: u64 = 2 << 30;

/// The link on a project's page to the file with this checksum. PEP 503 puts it in the link's fragment.
fn link_to(page: &str, sha256: &str) -> Option<String> {
    let (before, _) = page.split_once(&format!("#sha256={sha256}"))?;
    let (_, link) = before.rsplit_once(['"', '\''])?;
    Some(link.replace("&amp;", "&"))
}

/// Opens the wheel of `project` that has this checksum. It takes room in `folder` only until it is dropped.
pub fn fetch_wheel(project: &str, version: &str, sha256: &str, folder: &Path) -> Result<ZipArchive<File>> {
    notices::note("fetching", format_args!("fetching {project}-{version}"));
    let index = std::env::var("PIP_INDEX_URL").unwrap_or_else(|_| "https://pypi.org/simple".to_owned());
    let index = reqwest::Url::parse(&format!("{}/{project}/", index.trim_end_matches('/')))
        .map_err(|cause| Error::failed(format!("PIP_INDEX_URL is no URL: {cause}")))?;
    let response = download::get(index.to_string(), None)?;
    let page_url = response.url().clone();
    let page = response.text().map_err(download::failed)?;
    let mut url = link_to(&page, sha256)
        .and_then(|link| page_url.join(&link).ok())
        .ok_or_else(|| Error::failed(format!("{page_url} lists no file with the SHA-256 {sha256}")))?;
    if url.origin() == index.origin() {
        // These fail only for a URL with no host.
        let _ = url.set_username(index.username());
        let _ = url.set_password(index.password());
    }

    let path = folder.join(format!("{project}-{version}.whl"));
    let response = download::get(url.to_string(), None)?;
    download::save(response, &path, MOST_BYTES, sha256)?;
    let file = File::open(&path).map_err(|cause| Error::in_file(&path, cause))?;
    std::fs::remove_file(&path).map_err(|cause| Error::writing(&path, cause))?;
    ZipArchive::new(file).map_err(|cause| Error::in_file(&path, cause))
}
