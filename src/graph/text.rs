//! Finds a graph by path or by built-in name.

use std::path::{Path, PathBuf};

use crate::config::{nearest, read_text};
use crate::error::{Error, Result};

const BUILT_IN: &[(&str, &str)] = &[
    ("attention", include_str!("../../graphs/attention.yaml")),
    ("caption", include_str!("../../graphs/caption.yaml")),
    ("ultrasound", include_str!("../../graphs/ultrasound.yaml")),
];

pub struct GraphText {
    /// What messages call it.
    pub name: String,
    pub text: String,
    /// `None` for a built-in graph.
    pub path: Option<PathBuf>,
}

impl GraphText {
    /// A built-in name wins over a file of that name, which `./NAME` still reaches.
    pub fn find(graph: &Path) -> Result<Self> {
        let name = graph.display().to_string();
        if let Some((_, text)) = BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            return Ok(Self { name, text: (*text).to_owned(), path: None });
        }
        if !graph.exists() {
            let help = nearest(&name, BUILT_IN.iter().map(|(name, _)| *name));
            return Err(Error::input(format!("`{name}` is neither a file nor a built-in graph; {help}")));
        }
        Ok(Self { name, text: read_text(graph)?, path: Some(graph.to_owned()) })
    }
}
