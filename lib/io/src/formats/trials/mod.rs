//! Reads an experiment's trials, on the clock of the file that has them.

pub mod messages;
pub mod table;

use std::path::Path;

use crate::formats::files::has_extension;
use scanpath_engine::data::{Point, Size, Time};
use scanpath_engine::error::Result;

use super::gaze::{self, GazeSettings, Presented};

pub const MAX_TRIALS: usize = 100_000;
const STILLS: &[&str] = &["jpg", "jpeg", "png", "bmp"];
const FILMS: &[&str] = &["mp4", "mkv", "mov", "avi", "webm", "m4v", "mpg", "wmv", "xvd"];
/// What a variable is usually called that names the picture. They are simplified.
const PICTURE_NAMES: &[&str] =
    &["picture", "image", "img", "stimulus", "stim", "imagefile", "stimfile", "file", "video"];

pub fn is_a_film(name: &str) -> bool {
    has_extension(name.as_ref(), FILMS)
}

pub fn is_a_stimulus(name: &str) -> bool {
    has_extension(name.as_ref(), STILLS) || is_a_film(name)
}

/// Where a file says that a picture stood, in the screen's pixels. With no size, it had its own.
#[derive(Debug, Clone, Copy)]
pub enum Position {
    Unstated,
    Fill,
    Corner(Point, Option<Size>),
    Centre(Point, Option<Size>),
}

#[derive(Debug, Clone, Default)]
pub struct FileTrial {
    /// When its picture came on.
    pub onset: Time,
    pub end: Time,
    /// The pictures that were shown together, the lowest first.
    pub pictures: Vec<(String, Position)>,
    pub variables: Vec<(String, String)>,
    /// What follows `!V IAREA` in each such message.
    pub areas: Vec<String>,
}

impl FileTrial {
    /// Makes one of its variables its picture: the one `named`, or else one that has a usual name, or else the
    /// only one that holds a picture's file name.
    fn take_picture(&mut self, named: Option<&str>) {
        let key = |at: usize| super::text::table::simplified(&self.variables[at].0);
        let all = || 0..self.variables.len();
        let files = Vec::from_iter(all().filter(|&at| is_a_stimulus(&self.variables[at].1)));
        let usual = || PICTURE_NAMES.iter().find_map(|name| all().find(|&at| key(at) == *name));
        let found = match named {
            Some(name) => all().find(|&at| key(at) == super::text::table::simplified(name)),
            None if files.len() == 1 => Some(files[0]),
            None => usual(),
        };
        if let Some((_, name)) = found.map(|at| self.variables.remove(at)) {
            self.pictures = Vec::from_iter((!name.is_empty()).then_some((name, Position::Unstated)));
        }
    }
}

/// One trial for each stimulus in a Tobii export.
pub fn in_tobii_export(path: &Path, layout: &GazeSettings) -> Result<Vec<FileTrial>> {
    let trial = |Presented { start, end, stimulus, media, place }| {
        let position = place.map_or(Position::Unstated, |(at, size)| Position::Corner(at, Some(size)));
        let pictures = Vec::from_iter(is_a_stimulus(&media).then_some((media, position)));
        FileTrial {
            onset: start,
            end,
            pictures,
            variables: vec![("stimulus".to_owned(), stimulus)],
            areas: Vec::new(),
        }
    };
    Ok(gaze::presented(path, layout)?
        .into_iter()
        .filter(|shown| shown.start < shown.end)
        .map(trial)
        .collect())
}
