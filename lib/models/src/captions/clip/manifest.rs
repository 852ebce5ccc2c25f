//! A `clip-captioner` package's model.yaml, and the checks of its files.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ort::session::Session;
use scanpath_engine::config::{Data, FromValue, Keys, Prose, Value, choice};
use scanpath_engine::data::Size;
use scanpath_engine::error::{Error, Result};
use sha2::{Digest, Sha256};

use crate::package::Package;
use crate::runtime::Runtime;
use crate::runtime::precision::without_rounding;

/// The class of pictures that are none of a model's classes.
pub const OTHER: &str = "other";

/// One core runs a network of fewer bytes as fast as more do, or as a GPU, which first takes long to plan it.
const LEAST_HEAVY: usize = 1 << 20;

/// The maps that the captioners were trained on.
#[derive(Clone, Copy, PartialEq)]
pub enum TrainingMaps {
    None,
    Real,
    Predicted,
}

impl FromValue for TrainingMaps {
    fn from_value(value: &Value) -> Result<Self, String> {
        choice(value, &[("GL", Self::None), ("RG", Self::Real), ("PG", Self::Predicted)])
    }
}

struct Checksums(BTreeMap<String, String>);

impl FromValue for Checksums {
    fn from_value(value: &Value) -> Result<Self, String> {
        let Data::Map(entries) = &value.data else {
            return Err("expected each file with its checksum".to_owned());
        };
        let sums = entries.iter().map(|entry| {
            if entry.key.contains(std::path::is_separator) {
                return Err(format!("`{}` is not in the package's own folder", entry.key));
            }
            Ok((entry.key.clone(), String::from_value(&entry.value)?))
        });
        sums.collect::<Result<_, _>>().map(Self)
    }
}

pub struct ClipManifest {
    pub frames: usize,
    pub size: Size,
    pub map_size: Size,
    pub grid: Size,
    pub gaze: TrainingMaps,
    pub classes: Vec<String>,
    /// The number of captioners: one that all classes share, or one for each class.
    pub captioners: usize,
    pub longest: usize,
    pub most_novelty: f64,
    /// What is said of a picture that `detail.onnx` scores below 0, with `{class}` for its class.
    pub plain_caption: Option<String>,
    /// Whether the CNN runs in fp32, without any int8 quantization that it was exported with.
    is_exact: bool,
    checksums: Checksums,
}

impl ClipManifest {
    pub fn read(keys: &mut Keys) -> Option<Self> {
        let mut count = |name, about| {
            let count = keys.required::<u32>(name, about)?;
            if !(1..=1000).contains(&count) {
                keys.reject(name, "it must be from 1 to 1000");
            }
            Some(count as usize)
        };
        let frames = count("frames", "how many frames of a window the model takes");
        let captioners = count("captioners", "1, or as many as there are classes");
        let longest = count("longest", "the most words in a caption");
        let size = keys.required("size", "the size of the frames");
        let map_size = keys.required("map_size", "the size at which attention maps are drawn");
        let grid = keys.required("grid", "the size of the feature maps");
        let gaze = keys.required("gaze", "`GL`, `RG` or `PG`");
        let classes = keys.required::<Vec<String>>("classes", "what the classifier tells apart");
        let most_novelty = keys.required("most_novelty", "above this, a picture is of no class");
        let plain_caption = keys.optional("plain_caption", "the caption of what the captioners do not know");
        let is_exact = keys.or("exact", "false", "whether a CNN that was exported in 8 bits runs in 32");
        let checksums = keys.required("files", "each file with its SHA-256");
        let classes = classes?;
        let captioners = captioners?;
        if ![1, classes.iter().take_while(|class| *class != OTHER).count()].contains(&captioners) {
            keys.reject("captioners", "it must be 1, or the number of classes before `other`");
        }
        Some(Self {
            frames: frames?,
            size: size?,
            map_size: map_size?,
            grid: grid?,
            gaze: gaze?,
            classes,
            captioners,
            longest: longest?,
            most_novelty: most_novelty?,
            plain_caption: plain_caption.map(|Prose(text)| text),
            is_exact,
            checksums: checksums?,
        })
    }

    /// Reads every file of the package, and checks it against its checksum.
    pub fn files<'a>(&self, package: &'a Package, runtime: &'a Runtime) -> Result<Files<'a>> {
        let mut files = Files { package, runtime, contents: BTreeMap::new() };
        for (name, checksum) in &self.checksums.0 {
            let bytes = package.read(name).map_err(|cause| files.damaged(name, cause))?;
            if !hex::encode(Sha256::digest(&bytes)).eq_ignore_ascii_case(checksum) {
                return Err(files.damaged(name, "it does not match its checksum"));
            }
            // Int8 quantization gains nothing on a GPU.
            let is_exact = match name.as_str() {
                "features.onnx" => self.is_exact || runtime.is_on_gpu(),
                "classifier.onnx" => runtime.is_on_gpu(),
                _ => false,
            };
            let exact = is_exact.then(|| without_rounding(&bytes)).flatten();
            files.contents.insert(name.clone(), exact.map_or(bytes, Cow::Owned));
        }
        Ok(files)
    }
}

pub struct Files<'a> {
    package: &'a Package,
    pub runtime: &'a Runtime,
    contents: BTreeMap<String, Cow<'static, [u8]>>,
}

impl Files<'_> {
    fn damaged(&self, name: &str, cause: impl std::fmt::Display) -> Error {
        let fault = format!("the model package is damaged: {cause}; copy or export it again");
        Error::in_file(&self.package.path(name), fault)
    }

    pub fn has(&self, name: &str) -> bool {
        self.contents.contains_key(name)
    }

    pub fn bytes(&self, name: &str) -> Result<&[u8]> {
        Ok(self.contents.get(name).ok_or_else(|| self.damaged(name, "model.yaml does not list it"))?)
    }

    /// Loads the model in `name`. It must have each of `ports`, with the given number of values if there is
    /// one. A model that is small, or has nothing to do with `features`, runs on the calling thread.
    pub fn session(&self, name: &str, ports: &[(&str, Option<usize>)]) -> Result<Session> {
        let model = self.bytes(name)?;
        let is_heavy = model.len() >= LEAST_HEAVY && ports.iter().any(|&(port, _)| port == "features");
        let runtime = if is_heavy { self.runtime.clone() } else { self.runtime.on_one_thread() };
        let unloaded = |cause| match runtime.is_on_gpu() {
            true => Error::in_file(&self.package.path(name), cause),
            false => self.damaged(name, cause),
        };
        let halved = runtime.load_in_fp16(model, &self.package.path(""));
        let session = halved.map_or_else(|| runtime.load_bytes(model), Ok).map_err(unloaded)?;
        for &(port, count) in ports {
            let found = session.inputs().iter().chain(session.outputs()).find(|found| found.name() == port);
            // A batch of any size, which is -1, counts as one.
            let values = found
                .and_then(|found| found.dtype().tensor_shape())
                .map(|shape| shape.iter().map(|size| size.unsigned_abs() as usize).product::<usize>());
            if values.is_none_or(|values| values == 0 || count.is_some_and(|count| count != values)) {
                return Err(self.damaged(name, format_args!("its `{port}` does not agree with model.yaml")));
            }
        }
        Ok(session)
    }
}
