//! Runs a `clip-captioner` package, as scanpath-train exports it: a classifier picks a captioner, which
//! reads the frames' features through their attention maps.

mod beam;
mod features;
mod manifest;
mod maps;
mod reader;
mod saliency;

use ort::session::Session;
use ort::value::{Tensor, TensorRef};

pub use features::time_the_bundled_cnn;
pub use manifest::OTHER;
pub use maps::window_maps;
pub use reader::{Clip, ClipReader};
pub use saliency::Saliency;

use crate::compute::Device;
use crate::kinds::CLIP_CAPTIONER;
use crate::package::Package;
use crate::runtime::{Runtime, failed, values};
use features::{Backbone, Features};
use manifest::{ClipManifest, TrainingMaps};
use scanpath_engine::data::ScoredWord;
use scanpath_engine::error::Result;

type ClassAndWords = (String, Vec<ScoredWord>);

/// The networks that caption one class.
struct EncoderDecoder {
    encoder: Session,
    decoder: Session,
}

pub struct ClipCaptioner {
    manifest: ClipManifest,
    vocabulary: Vec<String>,
    backbone: Backbone,
    classifier: Session,
    /// Only for a model whose captioners know fewer pictures than its classifier does.
    detail: Option<Session>,
    /// Only for a model that was trained on predicted maps.
    saliency: Option<Session>,
    captioners: Vec<EncoderDecoder>,
    beam: usize,
}

pub fn check_manifest(package: &Package) -> Result<()> {
    package.manifest(CLIP_CAPTIONER, ClipManifest::read).map(drop)
}

impl ClipCaptioner {
    pub fn load(package: &Package, beam: usize, device: &Device) -> Result<Self> {
        let (_, manifest) = package.manifest(CLIP_CAPTIONER, ClipManifest::read)?;
        let runtime = Runtime::on(device)?;
        let files = manifest.files(package, &runtime)?;
        let vocabulary: Vec<String> =
            String::from_utf8_lossy(files.bytes("vocabulary.txt")?).lines().map(str::to_owned).collect();
        let frames = manifest.frames;
        let grid = manifest.grid;
        let captioner = |index| {
            let maps = [("features", None), ("maps", Some(frames * grid.area())), ("state", None)];
            let scores =
                [("state", None), ("word", None), ("scores", Some(vocabulary.len())), ("next", None)];
            Ok(EncoderDecoder {
                encoder: files.session(&format!("encoder-{index}.onnx"), &maps)?,
                decoder: files.session(&format!("decoder-{index}.onnx"), &scores)?,
            })
        };
        let classes =
            [("features", None), ("probabilities", Some(manifest.classes.len())), ("novelty", Some(1))];
        let detail = |_| files.session("detail.onnx", &[("features", None), ("detail", Some(1))]);
        let predicts_maps = manifest.gaze == TrainingMaps::Predicted;
        Ok(Self {
            backbone: Backbone::load(&files, &manifest, device)?,
            classifier: files.session("classifier.onnx", &classes)?,
            detail: manifest.plain_caption.as_ref().map(detail).transpose()?,
            saliency: predicts_maps.then(|| saliency::load(&files, &manifest)).transpose()?,
            captioners: (0..manifest.captioners).map(captioner).collect::<Result<_>>()?,
            vocabulary,
            manifest,
            beam,
        })
    }

    /// For each clip, its class and its words, unless it shows none of the model's classes.
    pub fn captions(&mut self, clips: &[Clip]) -> Result<Vec<Option<ClassAndWords>>> {
        self.backbone.extract(clips.iter().flat_map(|clip| &clip.pictures))?;
        clips.iter().map(|clip| self.caption(clip)).collect()
    }

    fn caption(&mut self, clip: &Clip) -> Result<Option<ClassAndWords>> {
        let ClipManifest { frames, grid, longest, .. } = self.manifest;
        let features = self.backbone.features(&clip.pictures);
        let Some((class, probability)) = self.classify(&features)? else { return Ok(None) };
        if let Some(words) = self.plain_words(&features, class, probability)? {
            return Ok(Some((self.manifest.classes[class].clone(), words)));
        }
        let maps = match &mut self.saliency {
            Some(saliency) => saliency::predict(saliency, &features)?,
            None => clip.maps.clone(),
        };
        let maps = Tensor::from_array(([frames, grid.height as usize, grid.width as usize], maps))
            .map_err(failed)?;
        let EncoderDecoder { encoder, decoder } = &mut self.captioners[class % self.manifest.captioners];
        let encoded =
            encoder.run(ort::inputs!["features" => features.tensor()?, "maps" => maps]).map_err(failed)?;
        let step = |state: &Vec<f32>, word: usize| {
            let state = TensorRef::from_array_view(([1, state.len()], &state[..])).map_err(failed)?;
            let word = Tensor::from_array(([1], vec![word as i64])).map_err(failed)?;
            let outputs = decoder.run(ort::inputs!["state" => state, "word" => word]).map_err(failed)?;
            Ok((values(&outputs, "scores")?, values(&outputs, "next")?))
        };
        let and = self.vocabulary.iter().position(|word| word == "and");
        let words = beam::Search { width: self.beam, longest, and }.run(values(&encoded, "state")?, step)?;
        let scored = |(word, score): (usize, f32)| ScoredWord {
            text: self.vocabulary[word].clone(),
            probability: f64::from(score).exp().min(1.0),
        };
        Ok(Some((self.manifest.classes[class].clone(), words.into_iter().map(scored).collect())))
    }

    /// The caption of a picture of which only the class can be told. Each word has the class's probability.
    fn plain_words(
        &mut self,
        features: &Features,
        class: usize,
        probability: f32,
    ) -> Result<Option<Vec<ScoredWord>>> {
        let (Some(detail), Some(caption)) = (&mut self.detail, &self.manifest.plain_caption) else {
            return Ok(None);
        };
        let outputs = detail.run(ort::inputs!["features" => features.tensor()?]).map_err(failed)?;
        if values(&outputs, "detail")?[0] >= 0.0 {
            return Ok(None);
        }
        let caption = caption.replace("{class}", &self.manifest.classes[class]);
        let scored = |word: &str| ScoredWord { text: word.to_owned(), probability: probability.into() };
        Ok(Some(caption.split_whitespace().map(scored).collect()))
    }

    /// The class, and its probability.
    fn classify(&mut self, features: &Features) -> Result<Option<(usize, f32)>> {
        let outputs = self.classifier.run(ort::inputs!["features" => features.tensor()?]).map_err(failed)?;
        let is_familiar = f64::from(values(&outputs, "novelty")?[0]) <= self.manifest.most_novelty;
        let best =
            values(&outputs, "probabilities")?.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
        Ok(best.filter(|&(class, _)| is_familiar && self.manifest.classes[class] != OTHER))
    }
}
