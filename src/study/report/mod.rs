//! The tables, figures and page of what was looked at in a study.

mod accuracy;
mod charts;
mod classes;
mod maps;
mod metrics;
mod page;
mod scenes;
mod sections;
mod speech;
mod study;
mod tables;

use std::path::Path;

pub use accuracy::Accuracy;
pub use study::Study;

use scanpath_engine::error::Result;
use scanpath_io::formats::write::claim_folder;

/// `sigma` is that of the heat maps, in the frame's pixels.
pub fn write(study: &Study, accuracy: Option<&Accuracy>, out: &Path, sigma: Option<f64>) -> Result<()> {
    let _claim = claim_folder(out)?;
    let mut page = page::Page::create(out)?;
    tables::write(study, out)?;
    tables::write_accuracy(accuracy, out)?;
    sections::write(study, accuracy, sigma, &mut page)?;
    page.finish()
}
