//! Runs a `vision-language` package: one picture and questions in, greedy words or likelihoods out.

use ort::session::{Session, SessionInputValue};
use ort::value::{Tensor, TensorRefMut};
use tokenizers::Tokenizer;

use super::decoder::DecoderState;
use super::package::{Package, VISION_LANGUAGE};
use super::runtime::{Runtime, about_the_gpu, failed};
use super::shared::Shared;
use crate::compute::{Device, Preparation};
use crate::config::Keys;
use crate::data::{Picture, ScoredWord, Size};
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

/// A conversation up to some token. A clone goes on by itself, so one look at a picture serves many questions.
#[derive(Clone)]
pub struct Context {
    state: DecoderState,
    length: usize,
    /// The log probability of each token to come next.
    next: Vec<f64>,
}

pub struct VisionLanguage {
    manifest: Manifest,
    runtime: Runtime,
    tokenizer: Tokenizer,
    vision: Session,
    embed: Session,
    decoder: Session,
    stop: u32,
    blank: Option<Context>,
}

impl VisionLanguage {
    /// The copy that all nodes and runs share.
    pub fn shared(package: &Package, device: &Device) -> Result<Shared<Self>> {
        Shared::get(package, (), device, || Self::load(package, device))
    }

    fn load(package: &Package, device: &Device) -> Result<Self> {
        let (_, manifest) = package.manifest(VISION_LANGUAGE, Manifest::read)?;
        let path = package.path("tokenizer.json");
        let tokenizer = Tokenizer::from_file(&path).map_err(|cause| Error::in_file(&path, cause))?;
        let stop = tokenizer
            .token_to_id(&manifest.stop)
            .ok_or_else(|| Error::in_file(&path, "it lacks the package's `stop` token"))?;

        let runtime = Runtime::on(device)?;
        let vision = runtime.load_encoder(&package.path("vision.onnx"))?;
        let embed = runtime.clone().on_one_thread().load(&package.path("embed.onnx"))?;
        let decoder = runtime.load(&package.path("decoder.onnx"))?;
        Ok(Self { manifest, runtime, tokenizer, vision, embed, decoder, stop, blank: None })
    }

    /// What the package asks about a whole picture.
    pub fn own_prompt(&self) -> String {
        self.manifest.prompt.clone()
    }

    /// Begins a conversation about `picture`. This takes most of the time.
    pub fn look(&mut self, picture: &Picture) -> Result<Context> {
        let Manifest { size, mean, std, .. } = self.manifest;
        let scale = std.map(|std| (1.0 / (255.0 * std)) as f32);
        let offset = [0, 1, 2].map(|channel| (-mean[channel] / std[channel]) as f32);
        let how = Preparation { crop: picture.size().into(), size, scale, offset };
        let encode = |pixels: TensorRefMut<f32>| embeddings(&mut self.vision, pixels.into());
        let image = self.runtime.with_pixels(picture, &how, encode)?;
        self.begin(image)
    }

    /// A look at a grey picture. What the model answers about it is its bias.
    pub fn look_at_nothing(&mut self) -> Result<Context> {
        let grey = Picture::rgb(Size::new(8, 8), vec![128; 3 * 64])?;
        let blank = self.blank.take().map_or_else(|| self.look(&grey), Ok)?;
        Ok(self.blank.insert(blank).clone())
    }

    fn begin(&mut self, (width, image): (usize, Vec<f32>)) -> Result<Context> {
        let before = self.encode(&self.manifest.before_image.clone(), false)?;
        let input = [embed(&mut self.embed, &before)?.1, image].concat();
        let empty =
            Context { state: DecoderState::new(&self.decoder, Vec::new())?, length: 0, next: Vec::new() };
        self.take_in(empty, (width, input))
    }

    /// Asks `question` about what was `seen`, and has the answer begin with `opening`.
    pub fn ask(&mut self, seen: &Context, question: &str, opening: &str) -> Result<Context> {
        let tokens = self.prompt(question, opening)?;
        self.follow(seen.clone(), &tokens)
    }

    /// The same for each of `questions`. What all of them begin with is read once.
    pub fn ask_each(&mut self, seen: &Context, questions: &[String], opening: &str) -> Result<Vec<Context>> {
        let prompts: Vec<_> =
            questions.iter().map(|text| self.prompt(text, opening)).collect::<Result<_>>()?;
        let Some(first) = prompts.first() else { return Ok(Vec::new()) };
        let is_shared =
            |&at: &usize| prompts.iter().all(|other| at + 1 < other.len() && other[at] == first[at]);
        let shared = (0..).take_while(is_shared).count();
        let begun = if shared > 0 { self.follow(seen.clone(), &first[..shared])? } else { seen.clone() };
        prompts.iter().map(|prompt| self.follow(begun.clone(), &prompt[shared..])).collect()
    }

    fn prompt(&mut self, question: &str, opening: &str) -> Result<Vec<u32>> {
        let Manifest { before_prompt, after_prompt, .. } = &self.manifest;
        let (before, after) = (before_prompt.clone(), format!("{after_prompt}{opening}"));
        Ok([self.encode(&before, false)?, self.encode(question, true)?, self.encode(&after, false)?].concat())
    }

    /// The log probability that the answer goes on with `text`.
    pub fn likelihood(&mut self, asked: &Context, text: &str) -> Result<f64> {
        let (tokens, mut sum, mut longer) = (self.encode(text, true)?, 0.0, None);
        for (index, &token) in tokens.iter().enumerate() {
            let context = longer.as_ref().unwrap_or(asked);
            sum += context.next.get(token as usize).ok_or_else(damaged)?;
            if index + 1 < tokens.len() {
                longer = Some(self.follow(context.clone(), &[token])?);
            }
        }
        Ok(sum)
    }

    /// The likeliest words, one token after another, until the model stops or they are `enough`. It also
    /// says whether the model was cut off.
    pub fn answer(
        &mut self,
        asked: Context,
        enough: fn(&[ScoredWord]) -> bool,
    ) -> Result<(Vec<ScoredWord>, bool)> {
        let tokens = self.generate(asked, enough)?;
        Ok((self.words(&tokens)?, tokens.len() == MAX_TOKENS))
    }

    fn generate(&mut self, mut context: Context, enough: fn(&[ScoredWord]) -> bool) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        loop {
            let (id, score) =
                (0..).zip(&context.next).max_by(|a, b| a.1.total_cmp(b.1)).ok_or_else(damaged)?;
            if id == self.stop {
                return Ok(tokens);
            }
            tokens.push(Token { id, probability: score.exp() });
            if tokens.len() == MAX_TOKENS || enough(&self.words(&tokens)?) {
                return Ok(tokens);
            }
            context = self.follow(context, &[id])?;
        }
    }

    /// A user's text is `plain`: it cannot spell the template's special tokens.
    fn encode(&mut self, text: &str, plain: bool) -> Result<Vec<u32>> {
        self.tokenizer.set_encode_special_tokens(plain);
        Ok(self.tokenizer.encode(text, false).map_err(Error::failed)?.get_ids().to_vec())
    }

    fn follow(&mut self, context: Context, tokens: &[u32]) -> Result<Context> {
        let embeddings = embed(&mut self.embed, tokens)?;
        self.take_in(context, embeddings)
    }

    fn take_in(&mut self, context: Context, (width, embeddings): (usize, Vec<f32>)) -> Result<Context> {
        let (mut state, new) = (context.state, context.length..context.length + embeddings.len() / width);
        let positions = Vec::from_iter(new.clone().map(|position| position as f32));
        let mask_of = |row| (0..new.end).map(move |seen| if seen <= row { 0.0 } else { f32::MIN });
        let tensor = |shape: &[usize], values: Vec<f32>| Tensor::from_array((shape, values)).map_err(failed);
        let inputs = [
            ("embeddings", tensor(&[new.len(), width], embeddings)?.into_dyn()),
            ("positions", tensor(&[new.len()], positions)?.into_dyn()),
            ("mask", tensor(&[new.len(), new.end], new.clone().flat_map(mask_of).collect())?.into_dyn()),
        ];
        let [logits] = state.step(&self.runtime, &mut self.decoder, &inputs, ["logits"])?;
        let best = logits.iter().copied().fold(f32::MIN, f32::max);
        let total = logits.iter().map(|&logit| f64::from(logit - best).exp()).sum::<f64>().ln();
        if !total.is_finite() {
            return Err(damaged());
        }
        let next = logits.iter().map(|&logit| f64::from(logit - best) - total).collect();
        Ok(Context { state, length: new.end, next })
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

fn damaged() -> Error {
    Error::failed(format!("the model gives no finite scores; its package may be damaged{}", about_the_gpu()))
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
        let mut model = VisionLanguage::load(&package, &device).unwrap();
        for case in 0..2 {
            let pixels = Tensor::from_array(([3, 512, 512], pixels(case))).unwrap();
            let image = embeddings(&mut model.vision, pixels.into()).unwrap();
            let seen = model.begin(image).unwrap();
            // An earlier question about the same picture must leave no trace.
            model.ask(&seen, "Is it a dog?", " No").unwrap();
            let asked = model.ask(&seen, reference["prompt"].as_str().unwrap(), "").unwrap();
            let tokens = model.generate(asked, |_| false).unwrap();
            let expected = &reference["cases"][case];
            assert_eq!(serde_json::Value::from_iter(tokens.iter().map(|token| token.id)), expected["tokens"]);
            for (token, expected) in tokens.iter().zip(expected["probabilities"].as_array().unwrap()) {
                let difference = (token.probability - expected.as_f64().unwrap()).abs();
                assert!(difference < 1e-3, "{token:?} against {expected}");
            }
        }
    }
}
