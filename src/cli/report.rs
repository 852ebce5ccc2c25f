use std::path::PathBuf;

use scanpath_engine::error::Result;
use scanpath_engine::terminal;

use crate::study::report::{Study, write};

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
}

fn parse_sigma(text: &str) -> Result<f64, &'static str> {
    let pixels = text.to_lowercase().trim_end_matches("px").trim().parse().ok();
    pixels.filter(|pixels| (1.0..=4000.0).contains(pixels)).ok_or("it must be from 1px to 4000px")
}

impl Args {
    pub fn run(self) -> Result<()> {
        let study = Study::read(&self.folder)?;
        study.warnings.iter().for_each(terminal::warn);
        write(&study, &self.out, self.sigma)?;
        terminal::note(study.describe());
        terminal::note(format_args!(
            "wrote {}, with its tables and figures",
            self.out.join("index.html").display()
        ));
        Ok(())
    }
}
