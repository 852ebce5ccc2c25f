//! Model packages: folders with a `model.yaml` and ONNX files.

pub mod shared;

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use scanpath_cache::short_digest;
use scanpath_engine::config::{self, Keys, Value, nearest};
use scanpath_engine::error::{Error, Result};

use super::convert::{bert, dinov2, ppocr, siglip2, smolvlm, voices, whisper};
use crate::kinds::{
    CLIP_CAPTIONER, IMAGE_TEXT, NAME_RECOGNITION, PATCH_FEATURES, SPEAKERS, SPEECH, TEXT_DETECTION,
    VISION_LANGUAGE,
};

const VERSION: u32 = 1;
const MANIFEST: &str = "model.yaml";
const ABOUT_KIND: &str = "it says which operator runs the package";
const BUNDLED_NAME: &str = "ultrasound";
static BUNDLED: Dir = include_dir!("$CARGO_MANIFEST_DIR/ultrasound");

/// A package that scanpath can fetch by name.
pub struct Known {
    pub name: &'static str,
    pub kind: &'static str,
    pub about: &'static str,
    /// Changes whenever `fill` would make something else, so that an old copy is not used.
    revision: u32,
    fill: fn(&Path) -> Result<()>,
}

pub const KNOWN: &[Known] = &[
    Known {
        name: BUNDLED_NAME,
        kind: CLIP_CAPTIONER,
        about: "fetal ultrasound captions and saliency; trained on simulated scans and FETAL_PLANES_DB's \
                stills; not for clinical use",
        revision: 1,
        fill: |folder| BUNDLED.extract(folder).map_err(|cause| Error::writing(folder, cause)),
    },
    Known {
        name: "ultrasound-exact",
        kind: CLIP_CAPTIONER,
        about: "the same with its CNN in 32 bits, which is slower on a CPU; it needs no download",
        revision: 1,
        fill: |folder| extract_as_exact(folder).map_err(|cause| Error::writing(folder, cause)),
    },
    Known {
        name: "smolvlm-256m",
        kind: VISION_LANGUAGE,
        about: "general captions; Hugging Face's SmolVLM-256M-Instruct, trained on The Cauldron and \
                Docmatix (Apache-2.0, 517 MB)",
        revision: 3,
        fill: |folder| smolvlm::fill(&smolvlm::SMALL, folder),
    },
    Known {
        name: "smolvlm-256m-8bit",
        kind: VISION_LANGUAGE,
        about: "the same in 8 bits, which is faster on a CPU (235 MB more)",
        revision: 3,
        fill: |folder| {
            smolvlm::fill_in_eight_bits(&smolvlm::SMALL, &Known::named("smolvlm-256m")?.ensure()?, folder)
        },
    },
    Known {
        name: "smolvlm2-500m",
        kind: VISION_LANGUAGE,
        about: "better answers to a prompt; Hugging Face's SmolVLM2-500M-Video-Instruct, trained on general \
                pictures, text and videos (Apache-2.0, 2,034 MB)",
        revision: 3,
        fill: |folder| smolvlm::fill(&smolvlm::LARGE, folder),
    },
    Known {
        name: "siglip2-base",
        kind: IMAGE_TEXT,
        about: "labels from names, and search; Google's SigLIP 2, trained on pictures from the web with their \
                texts (Apache-2.0, 1,536 MB)",
        revision: 2,
        fill: siglip2::fill,
    },
    Known {
        name: "dinov2-small",
        kind: PATCH_FEATURES,
        about: "labels by appearance; Meta's DINOv2, trained without labels on 142 million pictures from the \
                web (Apache-2.0, 89 MB)",
        revision: 2,
        fill: dinov2::fill,
    },
    Known {
        name: "whisper-tiny",
        kind: SPEECH,
        about: "speech; OpenAI's Whisper tiny, trained on 680,000 hours from the web (Apache-2.0, 154 MB)",
        revision: 2,
        fill: |folder| whisper::fill(&whisper::TINY, folder),
    },
    Known {
        name: "whisper-base",
        kind: SPEECH,
        about: "speech; the next size of Whisper (293 MB)",
        revision: 2,
        fill: |folder| whisper::fill(&whisper::BASE, folder),
    },
    Known {
        name: "whisper-small",
        kind: SPEECH,
        about: "speech; the size of Whisper after that (970 MB)",
        revision: 2,
        fill: |folder| whisper::fill(&whisper::SMALL, folder),
    },
    Known {
        name: "voices",
        kind: SPEAKERS,
        about: "who speaks when; pyannote's segmentation 3.0 and Resemble AI's Resemblyzer (MIT and \
                Apache-2.0, 12 MB)",
        revision: 1,
        fill: voices::fill,
    },
    Known {
        name: "ppocr-small",
        kind: TEXT_DETECTION,
        about: "text to redact in pictures; Baidu's PP-OCRv6 small detector and reader (Apache-2.0, 31 MB)",
        revision: 1,
        fill: ppocr::fill,
    },
    Known {
        name: "bert-base-ner",
        kind: NAME_RECOGNITION,
        about: "names to redact in speech; dslim's BERT, tuned on the English news of CoNLL-2003 (MIT, 434 MB)",
        revision: 1,
        fill: bert::fill,
    },
];

fn extract_as_exact(folder: &Path) -> io::Result<()> {
    BUNDLED.extract(folder)?;
    let manifest = std::fs::read_to_string(folder.join(MANIFEST))?;
    std::fs::write(
        folder.join(MANIFEST),
        manifest.replace("name: ultrasound", "name: ultrasound-exact\nexact: true"),
    )
}

impl Known {
    pub fn named(name: &str) -> Result<&'static Self> {
        KNOWN.iter().find(|known| known.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let help = nearest(name, KNOWN.iter().map(|known| known.name));
            let own = format!("a package of your own is named by its folder, as in `./{name}`");
            Error::input(format!("there is no model `{name}`; {help} ({own})"))
        })
    }

    /// Whether it is inside the binary, so that only a user who wants its files needs a copy in the cache.
    pub fn is_bundled(&self) -> bool {
        self.name == BUNDLED_NAME
    }

    /// Its place in the cache, which changes when the model does.
    pub fn entry(&self) -> String {
        match BUNDLED.get_file(MANIFEST).filter(|_| self.name.starts_with(BUNDLED_NAME)) {
            Some(file) => {
                format!("models/{}-{}", self.name, short_digest(file.contents(), 4))
            }
            None => format!("models/{}-{}", self.name, self.revision),
        }
    }

    pub fn find(&self) -> Option<PathBuf> {
        scanpath_cache::find(&self.entry())
    }

    pub fn ensure(&self) -> Result<PathBuf> {
        scanpath_cache::ensure(&self.entry(), self.fill)
    }
}

/// What a graph's `model` key names.
pub enum ModelName {
    Known(&'static Known),
    Folder(PathBuf),
}

impl scanpath_engine::config::FromValue for ModelName {
    fn is_private(&self) -> bool {
        self.file().is_some()
    }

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

    fn file(&self) -> Option<&Path> {
        if let Self::Folder(folder) = self { Some(folder) } else { None }
    }
}

impl Display for ModelName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Known(known) => known.name.fmt(out),
            Self::Folder(folder) => folder.display().fmt(out),
        }
    }
}

impl ModelName {
    /// The model that [`Self::stored`] has named.
    pub fn from_stored(name: &str) -> Self {
        Known::named(name).map_or_else(|_| Self::Folder(name.into()), Self::Known)
    }

    /// A name that means the same model in any working folder.
    pub fn stored(&self) -> String {
        match self {
            Self::Known(known) => known.name.to_owned(),
            Self::Folder(folder) => folder.canonicalize().as_ref().unwrap_or(folder).display().to_string(),
        }
    }

    pub(super) fn known(&self) -> Option<&'static Known> {
        if let Self::Known(known) = self { Some(known) } else { None }
    }

    /// What kind of model it is. Nothing is fetched to find out.
    pub fn kind(&self) -> Result<String> {
        match self.known() {
            Some(known) => Ok(known.kind.to_owned()),
            None => self.package()?.read_keys(|mut keys| keys.required("kind", ABOUT_KIND)),
        }
    }

    /// Refuses a built-in model of another kind. A folder's kind is checked when it is loaded.
    pub fn check_kind(&self, wanted: &str) -> Result<(), String> {
        let other = self.known().filter(|known| known.kind != wanted);
        other.map_or(Ok(()), |known| Err(self.wrong_kind(known.kind, &[wanted])))
    }

    pub fn wrong_kind(&self, kind: &str, wanted: &[&str]) -> String {
        let fitting = KNOWN.iter().filter(|known| wanted.contains(&known.kind)).map(|known| known.name);
        format!(
            "`{self}` is a `{kind}` model, and this operator runs `{}` models, such as `{}`",
            wanted.join("` or `"),
            Vec::from_iter(fitting).join("` or `")
        )
    }

    /// Its files, which are fetched first if need be.
    pub fn package(&self) -> Result<Package> {
        match self {
            Self::Known(known) if known.is_bundled() => Ok(Package::Bundled),
            Self::Known(known) => known.ensure().map(Package::Folder),
            Self::Folder(folder) => Ok(Package::Folder(folder.clone())),
        }
    }
}

/// Where a package's files are.
pub enum Package {
    Folder(PathBuf),
    Bundled,
}

impl Package {
    /// The path of its file `name`. For the bundled package, it serves only in messages.
    pub(super) fn path(&self, name: &str) -> PathBuf {
        match self {
            Self::Folder(folder) => folder.join(name),
            Self::Bundled => Path::new(BUNDLED_NAME).join(name),
        }
    }

    /// A key for the loaded copy, which changes when the package is written again.
    pub(super) fn identity(&self) -> String {
        let Self::Folder(folder) = self else { return BUNDLED_NAME.to_owned() };
        let modified = folder.join(MANIFEST).metadata().and_then(|file| file.modified());
        format!("{:?} {modified:?}", folder.canonicalize())
    }

    pub(super) fn read(&self, name: &str) -> io::Result<Cow<'static, [u8]>> {
        match self {
            Self::Folder(folder) => std::fs::read(folder.join(name)).map(Cow::Owned),
            Self::Bundled => Ok(BUNDLED.get_file(name).ok_or(io::ErrorKind::NotFound)?.contents().into()),
        }
    }

    fn read_keys<T>(&self, read: impl FnOnce(Keys) -> Option<T>) -> Result<T> {
        let path = self.path(MANIFEST);
        let example = "{ version: 1, kind: ... }";
        let text = match self {
            Self::Folder(_) => config::read_text(&path)?,
            Self::Bundled => {
                String::from_utf8_lossy(&self.read(MANIFEST).map_err(Error::failed)?).into_owned()
            }
        };
        let path = path.display().to_string();
        config::parse_manifest(&path, &text, "the model package", example, VERSION, read)
    }

    pub(super) fn name(&self) -> Result<String> {
        self.read_keys(|mut keys| keys.required("name", "results carry it"))
    }

    /// Reads its model.yaml, which must be of `kind`, with `read`. It also gives the model's name.
    pub(super) fn manifest<T>(
        &self,
        kind: &str,
        read: impl FnOnce(&mut Keys) -> Option<T>,
    ) -> Result<(String, T)> {
        self.read_keys(|mut keys| {
            if keys.required::<String>("kind", ABOUT_KIND)? != kind {
                keys.reject("kind", &format!("this operator runs `{kind}` packages"));
                return None;
            }
            keys.optional::<String>("about", "what the model was trained on, and its licence");
            let name = keys.required("name", "results carry it");
            let rest = read(&mut keys);
            keys.finish();
            name.zip(rest)
        })
    }
}
