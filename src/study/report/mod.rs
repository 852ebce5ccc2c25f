//! The tables, figures and page of what was looked at in a study.

mod charts;
mod classes;
mod find;
mod maps;
mod metrics;
mod page;
mod scenes;
mod sections;
mod study;
mod tables;
mod text;

use std::path::Path;

pub use study::Study;

use scanpath_engine::error::Result;
use scanpath_io::formats::write::claim_folder;

/// `sigma` is that of the heat maps, in the frame's pixels.
pub fn write(study: &Study, out: &Path, sigma: Option<f64>) -> Result<()> {
    let _claim = claim_folder(out)?;
    let mut page = page::Page::create(out)?;
    tables::write(study, out)?;
    sections::write(study, sigma, &mut page)?;
    page.finish()
}
