//! Runs a `vision-language` package: one picture and a prompt in, greedy tokens out.

use std::ops::Range;

use ort::session::{Session, SessionInputValue};
use ort::value::{Tensor, TensorRefMut};
use tokenizers::Tokenizer;

use super::decoder::DecoderState;
use super::focus::focus;
use super::package::{Package, VISION_LANGUAGE};
use super::runtime::{Runtime, failed};
use super::sentence;
use crate::compute::{Device, Preparation};
use crate::config::Keys;
use crate::data::{ScoredWord, Size, Window};
use crate::error::{Error, Result};

/// Bounds the time that one caption takes.
const MAX_TOKENS: usize = 40;

struct Manifest {
    size: Size,
    mean: [f64; 3],
    std: [f64; 3],
    before_image: String,
    before_prompt: String,
    after_prompt: String,
    stop: String,
    prompt: String,
}

impl Manifest {
    fn read(keys: &mut Keys) -> Option<Self> {
        Some(Self {
            size: keys.required("size", "the size of the picture that the model takes")?,
            mean: keys.required("mean", "taken from R, G and B, which run from 0 to 1")?,
            std: keys.required("std", "what R, G and B are then divided by")?,
            before_image: keys.required("before_image", "the chat template, up to the picture")?,
            before_prompt: keys
                .required("before_prompt", "the chat template, from the picture to the prompt")?,
            after_prompt: keys
                .required("after_prompt", "the chat template, from the prompt to the answer")?,
            stop: keys.required("stop", "the token that ends an answer")?,
            prompt: keys.required("prompt", "what is asked unless a graph says otherwise")?,
        })
    }
}

#[derive(Debug, Clone, Copy)]
struct Token {
    id: u32,
    probability: f64,
}

pub struct VisionLanguage {
    manifest: Manifest,
    runtime: Runtime,
    tokenizer: Tokenizer,
    vision: Session,
    embed: Session,
    decoder: Session,
    /// The tokens before the picture, and those after it.
    around_image: [Vec<u32>; 2],
    stop: u32,
}

impl VisionLanguage {
    pub fn load(package: &Package, prompt: Option<&str>, device: &Device) -> Result<Self> {
        let (_, manifest) = package.manifest(VISION_LANGUAGE, Manifest::read)?;
        let path = package.path("tokenizer.json");
        let mut tokenizer = Tokenizer::from_file(&path).map_err(|cause| Error::in_file(&path, cause))?;
        let mut encode = |text: &str, as_plain_text| {
            tokenizer.set_encode_special_tokens(as_plain_text);
            let tokens = tokenizer.encode(text, false).map_err(|cause| Error::in_file(&path, cause));
            tokens.map(|tokens| tokens.get_ids().to_vec())
        };
        let prompt = encode(prompt.unwrap_or(&manifest.prompt), true)?;
        let after_image =
            [encode(&manifest.before_prompt, false)?, prompt, encode(&manifest.after_prompt, false)?]
                .concat();
        let around_image = [encode(&manifest.before_image, false)?, after_image];
        let stop = tokenizer
            .token_to_id(&manifest.stop)
            .ok_or_else(|| Error::in_file(&path, "it lacks the package's `stop` token"))?;

        let runtime = Runtime::on(device)?;
        let load = |file| runtime.load(&package.path(file));
        let (vision, embed, decoder) = (load("vision.onnx")?, load("embed.onnx")?, load("decoder.onnx")?);
        Ok(Self { manifest, runtime, tokenizer, vision, embed, decoder, around_image, stop })
    }

    /// One sentence about what the window's attention rests on. It is empty if the model says nothing.
    pub fn caption(&mut self, window: &Window) -> Result<Vec<ScoredWord>> {
        let (frame, crop) = focus(window);
        let Manifest { size, mean, std, .. } = self.manifest;
        let scale = std.map(|std| (1.0 / (255.0 * std)) as f32);
        let offset = [0, 1, 2].map(|channel| (-mean[channel] / std[channel]) as f32);
        let how = Preparation { crop, size, scale, offset };
        let encode = |pixels: TensorRefMut<f32>| embeddings(&mut self.vision, pixels.into());
        let (_, image) = self.runtime.with_pixels(&frame.picture, &how, encode)?;
        let tokens =
            self.generate(image, |model, tokens| Ok(sentence::is_complete(&model.words(tokens)?)))?;
        Ok(sentence::finish(self.words(&tokens)?, tokens.len() == MAX_TOKENS))
    }

    /// Greedy tokens about the embeddings of an `image`, until the model stops or `enough` says so.
    fn generate(
        &mut self,
        image: Vec<f32>,
        enough: impl Fn(&Self, &[Token]) -> Result<bool>,
    ) -> Result<Vec<Token>> {
        let [before, after] = &self.around_image;
        let (width, before) = embed(&mut self.embed, before)?;
        let mut input = [before, image, embed(&mut self.embed, after)?.1].concat();

        let mut state = DecoderState::new(&self.decoder, Vec::new())?;
        let mut new = 0..input.len() / width;
        let mut tokens = Vec::new();
        loop {
            let token = self.step(&mut state, input, new.clone())?;
            if token.id == self.stop {
                return Ok(tokens);
            }
            tokens.push(token);
            if tokens.len() == MAX_TOKENS || enough(self, &tokens)? {
                return Ok(tokens);
            }
            (input, new) = (embed(&mut self.embed, &[token.id])?.1, new.end..new.end + 1);
        }
    }

    /// Takes in the `embeddings` of the positions `new`, and gives the likeliest token to follow them.
    fn step(&mut self, state: &mut DecoderState, embeddings: Vec<f32>, new: Range<usize>) -> Result<Token> {
        let positions = Vec::from_iter(new.clone().map(|position| position as f32));
        let mask_of = |row| (0..new.end).map(move |seen| if seen <= row { 0.0 } else { f32::MIN });
        let tensor = |shape: &[usize], values: Vec<f32>| Tensor::from_array((shape, values)).map_err(failed);
        let inputs = [
            ("embeddings", tensor(&[new.len(), embeddings.len() / new.len()], embeddings)?.into_dyn()),
            ("positions", tensor(&[new.len()], positions)?.into_dyn()),
            ("mask", tensor(&[new.len(), new.end], new.clone().flat_map(mask_of).collect())?.into_dyn()),
        ];
        let [logits] = state.step(&self.runtime, &mut self.decoder, &inputs, ["logits"])?;
        let (id, best) = (0..)
            .zip(&logits)
            .fold((0, f32::MIN), |best, (id, &logit)| if logit > best.1 { (id, logit) } else { best });
        let probability = 1.0 / logits.iter().map(|&logit| f64::from(logit - best).exp()).sum::<f64>();
        if !probability.is_finite() {
            return Err(Error::failed("the model gives no finite scores; its package may be damaged"));
        }
        Ok(Token { id, probability })
    }

    /// A word's probability is the product of its tokens'.
    fn words(&self, tokens: &[Token]) -> Result<Vec<ScoredWord>> {
        let ids: Vec<u32> = tokens.iter().map(|token| token.id).collect();
        let decode = |ids| self.tokenizer.decode(ids, true).map_err(Error::failed);
        let mut words: Vec<ScoredWord> = decode(&ids)?
            .split_whitespace()
            .map(|text| ScoredWord { text: text.into(), probability: 1.0 })
            .collect();
        for (index, token) in tokens.iter().enumerate() {
            let begun = decode(&ids[..=index])?.split_whitespace().count();
            if let Some(word) = words.get_mut(begun.saturating_sub(1)) {
                word.probability *= token.probability;
            }
        }
        Ok(words)
    }
}

fn embed(session: &mut Session, tokens: &[u32]) -> Result<(usize, Vec<f32>)> {
    let ids: Vec<i64> = tokens.iter().map(|&id| id.into()).collect();
    embeddings(session, Tensor::from_array(([ids.len()], ids)).map_err(failed)?.into())
}

/// The width of a row, and the rows.
fn embeddings(session: &mut Session, input: SessionInputValue) -> Result<(usize, Vec<f32>)> {
    let outputs = session.run([input]).map_err(failed)?;
    let (shape, values) = outputs[0].try_extract_tensor::<f32>().map_err(failed)?;
    Ok((shape.last().map_or(1, |&width| width.max(1) as usize), values.to_vec()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::DeviceChoice;
    use crate::models::package::Known;

    /// The same picture as `pixels` in tests/reference/smolvlm_tokens.py.
    fn pixels(case: usize) -> Vec<f32> {
        let colour = |x: usize, y: usize| match case {
            0 if x.abs_diff(256).pow(2) + y.abs_diff(256).pow(2) < 150 * 150 => [220, 30, 30],
            0 => [255, 255, 255],
            _ => [x / 2, y / 2, (x / 64 + y / 64) % 2 * 255],
        };
        let value = |channel: usize, at: usize| colour(at % 512, at / 512)[channel] as f32 / 127.5 - 1.0;
        (0..3).flat_map(|channel| (0..512 * 512).map(move |at| value(channel, at))).collect()
    }

    #[test]
    fn greedy_tokens_equal_those_of_the_transformers_library() {
        let reference: serde_json::Value =
            serde_json::from_str(include_str!("../../tests/reference/smolvlm_tokens.json")).unwrap();
        let package = Package::Folder(Known::named("smolvlm-256m").unwrap().ensure().unwrap());
        let device = Device::open(DeviceChoice::Auto).unwrap();
        let mut model = VisionLanguage::load(&package, reference["prompt"].as_str(), &device).unwrap();
        for case in 0..2 {
            let pixels = Tensor::from_array(([3, 512, 512], pixels(case))).unwrap();
            let (_, image) = embeddings(&mut model.vision, pixels.into()).unwrap();
            let tokens = model.generate(image, |_, _| Ok(false)).unwrap();
            let expected = &reference["cases"][case];
            assert_eq!(serde_json::Value::from_iter(tokens.iter().map(|token| token.id)), expected["tokens"]);
            for (token, expected) in tokens.iter().zip(expected["probabilities"].as_array().unwrap()) {
                let difference = (token.probability - expected.as_f64().unwrap()).abs();
                assert!(difference < 1e-3, "{token:?} against {expected}");
            }
        }
    }
}
