use std::path::PathBuf;

use scanpath_engine::error::Result;
use scanpath_engine::terminal;

use crate::study::report::{Options, Rules, make};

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
    /// Compare the levels of this variable of the trials, with intervals over participants
    #[arg(long, value_name = "VARIABLE")]
    by: Option<String>,
    /// Leave out the trials with less valid gaze than this, such as 75%
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    min_valid: Option<f64>,
    /// Leave out the trials with this value, such as block=practice. It can be repeated
    #[arg(long, value_name = "VARIABLE=VALUE", value_parser = parse_value)]
    leave_out: Vec<(String, String)>,
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    let share = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
        None => text.trim().parse(),
    };
    share.ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("it must be a share, such as 75% or 0.75")
}

fn parse_value(text: &str) -> Result<(String, String), &'static str> {
    let (variable, value) =
        text.split_once('=').ok_or("it must be a variable and a value, as in block=practice")?;
    Ok((variable.trim().to_owned(), value.trim().to_owned()))
}

fn parse_sigma(text: &str) -> Result<f64, &'static str> {
    let pixels = text.to_lowercase().trim_end_matches("px").trim().parse().ok();
    pixels.filter(|pixels| (1.0..=4000.0).contains(pixels)).ok_or("it must be from 1px to 4000px")
}

impl Args {
    pub fn run(self) -> Result<()> {
        let rules = Rules { least_valid: self.min_valid, unwanted: self.leave_out };
        let options = Options { rules, by: self.by, audit: self.audit, sigma: self.sigma };
        make(&self.folder, &options, &self.out, terminal::warn)?.iter().for_each(terminal::note);
        terminal::note(format_args!(
            "wrote {}, with its tables and figures",
            self.out.join("index.html").display()
        ));
        Ok(())
    }
}
