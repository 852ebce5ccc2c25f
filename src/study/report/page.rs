//! Writes index.html from top to bottom, and saves each figure as a file too.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use maud::{Markup, PreEscaped, Render, html};
use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::files::{files_in, lower_name};

use crate::study::figure::{OPENING, Svg};

const FIGURES: &str = "figures";
/// The figures of which a report has as many as it needs.
const NUMBERED: [&str; 4] = ["comparison-", "heat-", "scanpath-", "timeline-"];

pub struct Page {
    path: PathBuf,
    file: BufWriter<File>,
    figures: PathBuf,
    /// The shared pictures that the page has so far.
    pictures: HashSet<usize>,
}

const HEAD: &str = include_str!("head.html");

fn begins_with(file: &Path, text: &str) -> bool {
    let mut start = vec![0; text.len()];
    File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == text.as_bytes()
}

/// Whether an earlier report wrote `file`, and no editor has saved it since.
fn is_an_old_figure(file: &Path) -> bool {
    NUMBERED.iter().any(|kind| lower_name(file).starts_with(kind)) && begins_with(file, OPENING)
}

impl Page {
    pub fn create(out: &Path) -> Result<Self> {
        let path = out.join("index.html");
        if path.metadata().is_ok_and(|old| old.len() > 0) && !begins_with(&path, HEAD) {
            return Err(Error::writing(&path, super::tables::NOT_A_REPORTS));
        }
        let figures = out.join(FIGURES);
        fs::create_dir_all(&figures).map_err(|cause| Error::writing(&figures, cause))?;
        // The figures of a recording that has since been excluded must not pass for part of this report.
        for old in files_in(&figures)?.iter().filter(|file| is_an_old_figure(file)) {
            fs::remove_file(old).map_err(|cause| Error::writing(old, cause))?;
        }
        let file = BufWriter::new(File::create(&path).map_err(|cause| Error::writing(&path, cause))?);
        let mut page = Self { path, file, figures, pictures: HashSet::new() };
        page.add(html! {
            (PreEscaped(HEAD))
            style { (PreEscaped(include_str!("page.css"))) }
        })?;
        Ok(page)
    }

    pub fn add(&mut self, markup: Markup) -> Result<()> {
        writeln!(self.file, "{}", markup.into_string()).map_err(|cause| Error::writing(&self.path, cause))
    }

    /// `name` has only letters, digits and hyphens.
    pub fn save(&self, name: &str, svg: &Svg) -> Result<()> {
        svg.save(&self.figures.join(format!("{name}.svg")))
    }

    /// Saves `svg`, and gives what shows it over its `caption`.
    pub fn figure(&mut self, name: &str, svg: &Svg, caption: impl Render) -> Result<Markup> {
        self.save(name, svg)?;
        let with_picture = svg.picture.as_ref().is_some_and(|picture| self.pictures.insert(picture.id));
        Ok(html! {
            figure id=(name) {
                (svg.markup(with_picture))
                figcaption { (caption) " " a href={ (FIGURES) "/" (name) ".svg" } { "SVG" } }
            }
        })
    }

    pub fn finish(mut self) -> Result<()> {
        self.file.flush().map_err(|cause| Error::writing(&self.path, cause))
    }
}
