//! People's names, as a key gives them.

use std::path::{Path, PathBuf};

use scanpath_engine::config::{Data, FromValue, Shape, Value};
use scanpath_engine::error::Result;
use scanpath_io::formats::study::names;

#[derive(Clone)]
pub enum NameList {
    Listed(Vec<String>),
    InFile(PathBuf),
}

impl Default for NameList {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

impl FromValue for NameList {
    fn from_value(value: &Value) -> Result<Self, String> {
        match &value.data {
            Data::List(_) => Vec::from_value(value).map(Self::Listed),
            _ => PathBuf::from_value(value).map(Self::InFile),
        }
    }

    fn shape() -> Shape {
        Shape::Either(vec![Vec::<String>::shape(), Shape::Text])
    }

    fn file(&self) -> Option<&Path> {
        if let Self::InFile(path) = self { Some(path) } else { None }
    }
}

impl NameList {
    /// The items of the list, or the lines of the file.
    pub fn read(&self) -> Result<Vec<String>> {
        match self {
            Self::Listed(names) => Ok(names.clone()),
            Self::InFile(path) => names::read(path),
        }
    }

    /// What Whisper is to expect: the items of the list, or those cells of the file that hold a word.
    pub fn phrases(&self) -> Result<Vec<String>> {
        let lines = self.read()?;
        if matches!(self, Self::Listed(_)) {
            return Ok(lines);
        }
        let cells = lines.iter().flat_map(|line| line.split([',', ';', '\t']));
        let cells = cells.map(|cell| cell.trim_matches(|letter: char| !letter.is_alphabetic()));
        Ok(cells.filter(|cell| names::names_in(cell).next().is_some()).map(str::to_owned).collect())
    }
}
