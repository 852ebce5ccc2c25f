//! Finds a graph by path or by built-in name.

use std::path::{Path, PathBuf};

use crate::config::{nearest, read_text};
use crate::error::{Error, Result};

const BUILT_IN: &[(&str, &str)] = &[
    ("attention", include_str!("../../graphs/attention.yaml")),
    ("caption", include_str!("../../graphs/caption.yaml")),
    ("overlay", include_str!("../../graphs/overlay.yaml")),
    ("ultrasound", include_str!("../../graphs/ultrasound.yaml")),
];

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

    /// A built-in name wins over a file of that name, which `./NAME` still reaches.
    pub fn find(graph: &Path) -> Result<Self> {
        let name = graph.display().to_string();
        if let Some((_, text)) = BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            return Ok(Self { name, text: (*text).to_owned(), path: None });
        }
        if !graph.exists() {
            let help = nearest(&name, Self::built_in_names());
            return Err(Error::input(format!("`{name}` is neither a file nor a built-in graph; {help}")));
        }
        Ok(Self { name, text: read_text(graph)?, path: Some(graph.to_owned()) })
    }
}
