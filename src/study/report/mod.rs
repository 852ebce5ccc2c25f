//! The tables, figures and page of what was looked at in a study.

mod accuracy;
mod charts;
mod classes;
mod comparison;
mod maps;
mod metrics;
mod page;
mod pictures;
mod scenes;
mod sections;
mod speech;
mod study;
mod tables;
mod trial_sections;
mod trial_tables;
mod trials;

use std::path::Path;

pub use accuracy::Accuracy;
pub use comparison::Comparison;
pub use study::Study;
pub use trials::Rules;

use scanpath_engine::error::Result;
use scanpath_io::formats::write::claim_folder;

pub struct Report<'a> {
    pub study: &'a Study,
    pub accuracy: Option<&'a Accuracy>,
    pub comparison: Option<&'a Comparison>,
    /// That of the heat maps, in the frame's pixels.
    pub sigma: Option<f64>,
}

pub fn write(report: &Report, out: &Path) -> Result<()> {
    let _claim = claim_folder(out)?;
    let mut page = page::Page::create(out)?;
    tables::write(report.study, out)?;
    tables::write_accuracy(report.accuracy, out)?;
    trial_tables::write_trials(report.study, out)?;
    trial_tables::write_excluded(report.study, out)?;
    trial_tables::write_comparison(report.study, report.comparison, out)?;
    sections::write(report, &mut page)?;
    page.finish()
}
