//! Runs an `image-text` package, which gives a place in a picture and a text vectors that can be compared.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use ort::session::Session;
use ort::value::Tensor;
use scanpath_cache::short_digest;
use scanpath_engine::config::Keys;
use scanpath_engine::data::{Picture, Size};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;
use tokenizers::Tokenizer;

use super::patches::Grid;
use super::vectors::unit;
use crate::compute::{Device, Preparation};
use crate::kinds::IMAGE_TEXT;
use crate::package::shared::Shared;
use crate::package::{ModelName, Package};
use crate::runtime::{Runtime, failed, values};

/// The user is told when this many texts are new, since that takes some seconds.
const MANY_TEXTS: usize = 50;

struct Manifest {
    side: u32,
    tokens: u32,
    scale: f64,
}

impl Manifest {
    fn of(package: &Package) -> Result<Self> {
        let read = |keys: &mut Keys| {
            Some(Self {
                side: keys.required("side", "the width and height that a picture is scaled to")?,
                tokens: keys.required("tokens", "the length that a text is padded to")?,
                scale: keys.required("scale", "what turns a similarity into the logarithm of odds")?,
            })
        };
        Ok(package.manifest(IMAGE_TEXT, read)?.1)
    }
}

pub struct PictureEncoder {
    side: u32,
    runtime: Runtime,
    patches: Session,
    head: Session,
}

impl PictureEncoder {
    pub fn shared(name: &ModelName, device: &Device) -> Result<Shared<Self>> {
        let package = name.package()?;
        Shared::get(&package, (), device, || {
            let side = Manifest::of(&package)?.side;
            let runtime = Runtime::on(device)?;
            let patches = runtime.load_encoder(&package, "picture.onnx")?;
            let head = runtime.on_one_thread().load(&package.path("head.onnx"))?;
            Ok(Self { side, runtime, patches, head })
        })
    }

    pub fn grid(&mut self, picture: &Picture) -> Result<Grid> {
        let how = Preparation {
            crop: picture.size().into(),
            size: Size::new(self.side, self.side).checked()?,
            scale: [2.0 / 255.0; 3],
            offset: [-1.0; 3],
        };
        let (side, features) = self.runtime.with_pixels(picture, &how, |pixels| {
            let outputs = self.patches.run(ort::inputs!["pixels" => pixels]).map_err(failed)?;
            let rows = outputs["features"].shape().first().copied().unwrap_or_default();
            Ok((rows.isqrt() as u32, values(&outputs, "features")?))
        })?;
        Grid::new(Size::new(side, side), picture.size(), features)
    }

    /// The vector of a place, from a weighted mean of the patches there.
    pub fn meaning(&mut self, pooled: Vec<f32>) -> Result<Vec<f32>> {
        let pooled = Tensor::from_array(([1, pooled.len()], pooled)).map_err(failed)?;
        values(&self.head.run(ort::inputs!["pooled" => pooled]).map_err(failed)?, "vector").map(unit)
    }
}

/// Gives texts their vectors. Each is kept in the cache, so the model is loaded only for a new text.
pub struct TextEncoder {
    package: Package,
    device: Device,
    tokens: usize,
    pub scale: f32,
    cache: PathBuf,
}

fn digest(text: &str) -> String {
    short_digest(text, 16)
}

impl TextEncoder {
    pub fn open(name: &ModelName, device: &Device) -> Result<Self> {
        let package = name.package()?;
        let Manifest { tokens, scale, .. } = Manifest::of(&package)?;
        let model = name.known().map_or_else(|| package.identity(), |known| known.entry());
        let cache = scanpath_cache::root()?.join("texts").join(digest(&model));
        Ok(Self { package, device: device.clone(), tokens: tokens as usize, scale: scale as f32, cache })
    }

    fn cached(&self, text: &str) -> Option<Vec<f32>> {
        let bytes = fs::read(self.cache.join(digest(text))).ok().filter(|bytes| !bytes.is_empty())?;
        Some(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }

    fn remember(&self, text: &str, vector: &[f32]) -> io::Result<()> {
        let path = self.cache.join(digest(text));
        let new = path.with_extension("part");
        fs::write(&new, Vec::from_iter(vector.iter().flat_map(|value| value.to_le_bytes())))?;
        fs::rename(new, path)
    }

    /// While the file is open, other processes wait for these vectors and do not compute them too.
    fn take_turn(&self) -> io::Result<File> {
        fs::create_dir_all(&self.cache)?;
        let lock = File::create(self.cache.join("lock"))?;
        lock.lock().map(|()| lock)
    }

    pub fn vectors(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        if let Some(vectors) = texts.iter().map(|text| self.cached(text)).collect() {
            return Ok(vectors);
        }
        // A cache that cannot be written to only makes this slower.
        let _turn = self.take_turn();
        let new = texts.iter().filter(|text| self.cached(text).is_none()).count();
        if new >= MANY_TEXTS {
            notices::note("fetching", format_args!("reading {new} new names, which is done only once"));
        }
        let mut loaded = None;
        let vector = |text: &String| {
            if let Some(vector) = self.cached(text) {
                return Ok(vector);
            }
            let (tokenizer, session) = match &mut loaded {
                Some(loaded) => loaded,
                None => loaded.insert(self.load()?),
            };
            let vector = self.encode(tokenizer, session, text)?;
            let _ = self.remember(text, &vector);
            Ok(vector)
        };
        texts.iter().map(vector).collect()
    }

    /// Texts are read on the CPU, so that a kept vector does not depend on the device.
    fn load(&self) -> Result<(Tokenizer, Session)> {
        let path = self.package.path("tokenizer.json");
        std::thread::scope(|scope| {
            let tokenizer = scope.spawn(|| Tokenizer::from_file(&path));
            let runtime = Runtime::on(&self.device)?.as_stored_on_the_cpu();
            let session = runtime.load(&self.package.path("text.onnx"))?;
            let tokenizer = tokenizer.join().expect("reading a tokenizer does not panic");
            Ok((tokenizer.map_err(|cause| Error::in_file(&path, cause))?, session))
        })
    }

    fn encode(&self, tokenizer: &Tokenizer, session: &mut Session, text: &str) -> Result<Vec<f32>> {
        let encoded = tokenizer.encode(text, true).map_err(Error::failed)?;
        let mut tokens = Vec::from_iter(encoded.get_ids().iter().map(|&token| i64::from(token)));
        tokens.resize(self.tokens, 0);
        let tokens = Tensor::from_array(([self.tokens], tokens)).map_err(failed)?;
        values(&session.run(ort::inputs!["tokens" => tokens]).map_err(failed)?, "vector").map(unit)
    }
}
