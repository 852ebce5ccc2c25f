use std::path::PathBuf;

use scanpath_engine::error::Result;
use scanpath_engine::terminal;

use crate::study::report::{Accuracy, Study, write};

/// Make tables, figures and a page of what was looked at, from the results of the graph `looks`
#[derive(clap::Args)]
pub struct Args {
    /// The --out of one run, or of a batch
    folder: PathBuf,
    /// The folder for index.html, the tables and the figures
    #[arg(long, value_name = "DIR", default_value = "report")]
    out: PathBuf,
    /// The heat maps' Gaussian, in the frame's pixels, such as 40px [default: 1/40 of the longer side]
    #[arg(long, value_name = "PIXELS", value_parser = parse_sigma)]
    sigma: Option<f64>,
    /// The table of `scanpath label --audit`, filled in. It adds the labels' accuracy, and corrected shares
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
}

fn parse_sigma(text: &str) -> Result<f64, &'static str> {
    let pixels = text.to_lowercase().trim_end_matches("px").trim().parse().ok();
    pixels.filter(|pixels| (1.0..=4000.0).contains(pixels)).ok_or("it must be from 1px to 4000px")
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut study = Study::read(&self.folder)?;
        let accuracy = self.audit.map(|audit| Accuracy::of(&study, &self.folder, &audit)).transpose()?;
        study.warnings.extend(accuracy.iter().flat_map(|accuracy| accuracy.warnings.clone()));
        study.warnings.iter().for_each(terminal::warn);
        write(&study, accuracy.as_ref(), &self.out, self.sigma)?;
        terminal::note(study.describe());
        accuracy.iter().for_each(|accuracy| terminal::note(accuracy.describe()));
        terminal::note(format_args!(
            "wrote {}, with its tables and figures",
            self.out.join("index.html").display()
        ));
        Ok(())
    }
}
