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

use std::path::{Path, PathBuf};

pub use accuracy::Accuracy;
use comparison::Comparison;
use study::Study;
pub use trials::Rules;

use scanpath_engine::error::Result;
use scanpath_io::formats::write::claim_folder;

pub struct Options {
    pub rules: Rules,
    /// The variable of the trials whose levels are compared.
    pub by: Option<String>,
    /// A filled-in audit.
    pub audit: Option<PathBuf>,
    /// That of the heat maps, in the frame's pixels.
    pub sigma: Option<f64>,
}

/// Writes the report of the results in `folder` into `out`, and gives the lines that sum it up.
pub fn make(folder: &Path, options: &Options, out: &Path, warn: impl FnMut(String)) -> Result<Vec<String>> {
    let mut study = Study::read(folder, &options.rules)?;
    let comparison = options.by.as_ref().map(|variable| Comparison::of(&study, variable)).transpose()?;
    study.warnings.extend(comparison.iter().filter_map(|comparison| comparison.warning.clone()));
    let accuracy = options.audit.as_ref().map(|audit| Accuracy::of(&study, folder, audit)).transpose()?;
    study.warnings.extend(accuracy.iter().flat_map(|accuracy| accuracy.warnings.clone()));
    study.warnings.iter().cloned().for_each(warn);
    let (accuracy, comparison) = (accuracy.as_ref(), comparison.as_ref());
    write(&Report { study: &study, accuracy, comparison, sigma: options.sigma }, out)?;
    Ok([study.describe()].into_iter().chain(accuracy.map(Accuracy::describe)).collect())
}

pub struct Report<'a> {
    pub study: &'a Study,
    pub accuracy: Option<&'a Accuracy>,
    pub comparison: Option<&'a Comparison>,
    pub sigma: Option<f64>,
}

fn write(report: &Report, out: &Path) -> Result<()> {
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
