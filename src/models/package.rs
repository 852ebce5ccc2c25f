//! Model packages: folders with a `model.yaml` and ONNX files.

use std::path::{Path, PathBuf};

use super::{smolvlm, whisper};
use crate::cache;
use crate::config::{self, Keys, Value, nearest};
use crate::error::{Error, Result};

const VERSION: u32 = 1;

/// A package that scanpath can fetch by name.
pub struct Known {
    pub name: &'static str,
    pub about: &'static str,
    /// Changes whenever `fill` would make something else, so that an old copy is not used.
    revision: u32,
    fill: fn(&Path) -> Result<()>,
}

pub const KNOWN: &[Known] = &[
    Known {
        name: "smolvlm-256m",
        about: "general captions; Hugging Face's SmolVLM-256M-Instruct, trained on The Cauldron and Docmatix (Apache-2.0, 517 MB)",
        revision: 1,
        fill: smolvlm::fill,
    },
    Known {
        name: "whisper-tiny",
        about: "speech; OpenAI's Whisper tiny, trained on 680,000 hours from the web (Apache-2.0, 154 MB)",
        revision: 1,
        fill: |folder| whisper::TINY.fill(folder),
    },
    Known {
        name: "whisper-base",
        about: "speech; the next size of Whisper (293 MB)",
        revision: 1,
        fill: |folder| whisper::BASE.fill(folder),
    },
    Known {
        name: "whisper-small",
        about: "speech; the size of Whisper after that (970 MB)",
        revision: 1,
        fill: |folder| whisper::SMALL.fill(folder),
    },
];

impl Known {
    pub fn named(name: &str) -> Result<&'static Self> {
        KNOWN.iter().find(|known| known.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let help = nearest(name, KNOWN.iter().map(|known| known.name));
            Error::input(format!("there is no model `{name}`; {help} (a package of your own is named by its folder, as in `./{name}`)"))
        })
    }

    fn entry(&self) -> String {
        format!("models/{}-{}", self.name, self.revision)
    }

    pub fn find(&self) -> Option<PathBuf> {
        cache::find(&self.entry())
    }

    pub fn ensure(&self) -> Result<PathBuf> {
        cache::ensure(&self.entry(), self.fill)
    }
}

/// What a graph's `model` key names.
pub enum ModelName {
    Known(&'static Known),
    Folder(PathBuf),
}

impl crate::config::FromValue for ModelName {
    fn from_value(value: &Value) -> Result<Self, String> {
        let name = String::from_value(value)?;
        match Known::named(&name) {
            Ok(known) => Ok(Self::Known(known)),
            Err(_) if name.contains(std::path::is_separator) || Path::new(&name).is_dir() => {
                Ok(Self::Folder(name.into()))
            }
            Err(unknown) => Err(unknown.to_string()),
        }
    }
}

impl ModelName {
    /// The package's folder, fetched first if need be.
    pub fn folder(&self) -> Result<PathBuf> {
        match self {
            Self::Known(known) => known.ensure(),
            Self::Folder(folder) => Ok(folder.clone()),
        }
    }
}

/// Reads the `model.yaml` in `folder`, which must be of `kind`, with `read`. It also gives the model's name.
pub(super) fn read_manifest<T>(
    folder: &Path,
    kind: &str,
    read: impl FnOnce(&mut Keys) -> Option<T>,
) -> Result<(String, T)> {
    let (path, example) = (folder.join("model.yaml"), "{ version: 1, kind: ... }");
    config::read_manifest(&path, "the model package", example, VERSION, |mut keys| {
        if keys.required::<String>("kind", "it says which operator runs the package")? != kind {
            keys.reject("kind", &format!("this operator runs `{kind}` packages"));
            return None;
        }
        keys.optional::<String>("about", "what the model was trained on, and its licence");
        let (name, rest) = (keys.required("name", "results carry it"), read(&mut keys));
        keys.finish();
        name.zip(rest)
    })
}
