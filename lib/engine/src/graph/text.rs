//! Finds a graph by path or by built-in name.

use std::path::{Path, PathBuf};

use crate::config::{nearest, read_text};
use crate::error::{Error, Result};

const BUILT_IN: &[(&str, &str)] = &[
    ("attention", include_str!("../../graphs/attention.yaml")),
    ("caption", include_str!("../../graphs/caption.yaml")),
    ("looks", include_str!("../../graphs/looks.yaml")),
    ("overlay", include_str!("../../graphs/overlay.yaml")),
    ("story", include_str!("../../graphs/story.yaml")),
    ("ultrasound", include_str!("../../graphs/ultrasound.yaml")),
];

/// These have inputs, so they can be included but not run.
const PARTS: &[(&str, &str)] = &[("maps", include_str!("../../graphs/maps.yaml"))];

#[derive(Clone)]
pub struct GraphText {
    /// What messages call it.
    pub name: String,
    pub text: String,
    /// `None` for a built-in graph.
    pub path: Option<PathBuf>,
}

impl GraphText {
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    pub fn is_built_in(&self) -> bool {
        self.path.is_none() && Self::built_in_names().any(|name| name == self.name)
    }

    /// A built-in name wins over a file of that name, which `./NAME` still reaches.
    pub fn find(graph: &Path) -> Result<Self> {
        Self::among(BUILT_IN, graph, graph)
    }

    /// The graph that a file in `folder` calls `name`.
    pub(super) fn included(name: &str, folder: &Path) -> Result<Self> {
        let built_in = [BUILT_IN, PARTS].concat();
        let path = folder.join(name);
        // Reading a pipe or a device might never end.
        if path.exists() && !path.is_file() && built_in.iter().all(|(known, _)| *known != name) {
            return Err(Error::in_file(&path, "not a regular file"));
        }
        Self::among(&built_in, Path::new(name), &path)
    }

    fn among(built_in: &[(&str, &str)], name: &Path, path: &Path) -> Result<Self> {
        if let Some((name, text)) = built_in.iter().find(|(known, _)| name.as_os_str() == *known) {
            return Ok(Self { name: (*name).to_owned(), text: (*text).to_owned(), path: None });
        }
        if !path.exists() {
            let help = nearest(&name.to_string_lossy(), built_in.iter().map(|(name, _)| *name));
            return Err(Error::input(format!(
                "`{}` is neither a file nor a built-in graph; {help}",
                path.display()
            )));
        }
        Ok(Self { name: path.display().to_string(), text: read_text(path)?, path: Some(path.to_owned()) })
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        match (&self.path, &other.path) {
            (Some(own), Some(other)) => same_file::is_same_file(own, other).unwrap_or(false),
            (None, None) => self.name == other.name,
            _ => false,
        }
    }
}
