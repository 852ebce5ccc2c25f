//! Runs a `vision-language` package: pictures and questions in, greedy words or likelihoods out.

use ort::session::{Session, SessionInputValue};
use ort::value::{Tensor, TensorRefMut};
use scanpath_engine::config::Keys;
use scanpath_engine::data::{Picture, ScoredWord, Size};
use scanpath_engine::error::{Error, Result};
use tokenizers::Tokenizer;

use super::conversations::{Conversations, LanguageModel, Turn, damaged};
use crate::compute::{Device, Preparation};
use crate::kinds::VISION_LANGUAGE;
use crate::package::Package;
use crate::package::shared::Shared;
use crate::runtime::{Runtime, failed};

/// They bound the time that a sentence takes, and an answer to a user's prompt.
const MAX_TOKENS: usize = 40;
const MAX_TOKENS_AT_LENGTH: usize = 400;
/// A model that says this many tokens again goes round in circles.
const CIRCLE: usize = 12;

struct LanguageManifest {
    size: Size,
    mean: [f64; 3],
    std: [f64; 3],
    before_image: String,
    before_prompt: String,
    after_prompt: String,
    stop: String,
    prompt: String,
}

impl LanguageManifest {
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

/// The words of an answer, and whether the model was cut off.
pub type Said = (Vec<ScoredWord>, bool);

pub struct VisionLanguage {
    manifest: LanguageManifest,
    runtime: Runtime,
    tokenizer: Tokenizer,
    vision: Session,
    embed: Session,
    language: LanguageModel,
    stop: u32,
    blank: Option<Conversations>,
}

impl VisionLanguage {
    /// The copy that all nodes and runs share.
    pub fn shared(package: &Package, device: &Device) -> Result<Shared<Self>> {
        Shared::get(package, (), device, || Self::load(package, device))
    }

    fn load(package: &Package, device: &Device) -> Result<Self> {
        let (_, manifest) = package.manifest(VISION_LANGUAGE, LanguageManifest::read)?;
        let path = package.path("tokenizer.json");
        let tokenizer = Tokenizer::from_file(&path).map_err(|cause| Error::in_file(&path, cause))?;
        let stop = tokenizer
            .token_to_id(&manifest.stop)
            .ok_or_else(|| Error::in_file(&path, "it lacks the package's `stop` token"))?;

        let runtime = Runtime::on(device)?;
        let vision = runtime.load_encoder(package, "vision.onnx")?;
        let embed = runtime.on_one_thread().load(&package.path("embed.onnx"))?;
        let language = LanguageModel::new(runtime.clone(), runtime.load(&package.path("decoder.onnx"))?)?;
        Ok(Self { manifest, runtime, tokenizer, vision, embed, language, stop, blank: None })
    }

    /// What the package asks about a whole picture.
    pub fn own_prompt(&self) -> String {
        self.manifest.prompt.clone()
    }

    /// Begins a conversation about each of `pictures`. This takes most of the time.
    pub fn look(&mut self, pictures: &[Picture]) -> Result<Conversations> {
        let images = self.embed_pictures(pictures)?;
        self.begin(images)
    }

    /// Begins one conversation about all of `pictures`.
    pub fn look_at_all(&mut self, pictures: &[Picture]) -> Result<Conversations> {
        // What the template has before a picture, without the opening of the user's turn.
        let LanguageManifest { before_image, before_prompt, .. } = &self.manifest;
        let opening = before_image.find(before_prompt.as_str()).filter(|_| !before_prompt.is_empty());
        let between = format!("{before_prompt}{}", opening.map_or("\n", |start| &before_image[start..]));
        let between = self.encode(&between, false)?;
        let (width, between) = embed(&mut self.embed, &between)?;
        let images = Vec::from_iter(self.embed_pictures(pictures)?.into_iter().map(|(_, image)| image));
        self.begin(vec![(width, images.join(&between[..]))])
    }

    fn embed_pictures(&mut self, pictures: &[Picture]) -> Result<Vec<(usize, Vec<f32>)>> {
        let LanguageManifest { size, mean, std, .. } = self.manifest;
        let scale = std.map(|std| (1.0 / (255.0 * std)) as f32);
        let offset = [0, 1, 2].map(|channel| (-mean[channel] / std[channel]) as f32);
        let encode = |picture: &Picture| {
            let how = Preparation { crop: picture.size().into(), size, scale, offset };
            let encode = |pixels: TensorRefMut<f32>| embeddings(&mut self.vision, pixels.into());
            self.runtime.with_pixels(picture, &how, encode)
        };
        pictures.iter().map(encode).collect()
    }

    /// A conversation about a grey picture. The model's answers about it measure its bias.
    pub fn look_at_nothing(&mut self) -> Result<Conversations> {
        let grey = Picture::rgb(Size::new(8, 8), vec![128; 3 * 64])?;
        let blank = self.blank.take().map_or_else(|| self.look(&[grey]), Ok)?;
        Ok(self.blank.insert(blank).clone())
    }

    fn begin(&mut self, images: Vec<(usize, Vec<f32>)>) -> Result<Conversations> {
        let before = self.encode(&self.manifest.before_image.clone(), false)?;
        let (_, before) = embed(&mut self.embed, &before)?;
        let turn = |(width, image)| Turn { from: 0, width, embeddings: [before.clone(), image].concat() };
        self.language.take(&self.language.begin()?, &Vec::from_iter(images.into_iter().map(turn)))
    }

    /// Asks `question` about all that was `seen`, and has each answer begin with its `opening`.
    pub fn ask(
        &mut self,
        seen: &Conversations,
        question: &str,
        opening: impl Fn(usize) -> String,
    ) -> Result<Conversations> {
        let turn = |from| Ok((from, self.prompt(question, &opening(from))?));
        let turns: Vec<_> = (0..seen.count()).map(turn).collect::<Result<_>>()?;
        self.follow(seen, turns)
    }

    /// Asks all `questions` about the first thing `seen`, then all about the next. Their common prefix is run
    /// through the model only once for each thing.
    pub fn ask_all(
        &mut self,
        seen: &Conversations,
        questions: &[String],
        opening: &str,
    ) -> Result<Conversations> {
        let prompts: Vec<_> =
            questions.iter().map(|text| self.prompt(text, opening)).collect::<Result<_>>()?;
        let is_shared =
            |&at: &usize| prompts.iter().all(|one| at + 1 < one.len() && one[at] == prompts[0][at]);
        let shared = (0..prompts[0].len()).take_while(is_shared).count();
        let things = 0..seen.count();
        let begun = match shared {
            0 => seen.clone(),
            _ => self.follow(seen, things.clone().map(|from| (from, prompts[0][..shared].to_vec())))?,
        };
        self.follow(
            &begun,
            things.flat_map(|from| prompts.iter().map(move |one| (from, one[shared..].to_vec()))),
        )
    }

    fn prompt(&mut self, question: &str, opening: &str) -> Result<Vec<u32>> {
        let LanguageManifest { before_prompt, after_prompt, .. } = &self.manifest;
        let before = before_prompt.clone();
        let after = format!("{after_prompt}{opening}");
        Ok([self.encode(&before, false)?, self.encode(question, true)?, self.encode(&after, false)?].concat())
    }

    /// For each of `texts`, the log probability that the answer in that conversation goes on with it.
    pub fn likelihoods(&mut self, asked: &Conversations, texts: &[(usize, String)]) -> Result<Vec<f64>> {
        let tokens: Vec<_> = texts.iter().map(|(_, text)| self.encode(text, true)).collect::<Result<_>>()?;
        let mut sums = vec![0.0; texts.len()];
        let mut now = asked.clone();
        // Each text that has tokens left, with its conversation.
        let mut open = Vec::from_iter(texts.iter().map(|(from, _)| *from).enumerate());
        for depth in 0..tokens.iter().map(Vec::len).max().unwrap_or(0) {
            for &(text, from) in open.iter().filter(|(text, _)| depth < tokens[*text].len()) {
                sums[text] += now.next_in(from).get(tokens[text][depth] as usize).ok_or_else(damaged)?;
            }
            open.retain(|&(text, _)| depth + 1 < tokens[text].len());
            now = self.follow(&now, open.iter().map(|&(text, from)| (from, vec![tokens[text][depth]])))?;
            open.iter_mut().enumerate().for_each(|(index, (_, from))| *from = index);
        }
        Ok(sums)
    }

    /// Decodes greedily in each conversation, until the model stops or the words are `enough`.
    pub fn answer(&mut self, asked: Conversations, enough: fn(&[ScoredWord]) -> bool) -> Result<Vec<Said>> {
        let is_over =
            |model: &Self, tokens: &[Token]| Ok(tokens.len() == MAX_TOKENS || enough(&model.words(tokens)?));
        let answers = self.generate(asked, is_over)?;
        answers.iter().map(|tokens| Ok((self.words(tokens)?, tokens.len() == MAX_TOKENS))).collect()
    }

    /// The whole answer in the one conversation that was `asked`, up to where it begins to repeat itself.
    pub fn answer_at_length(&mut self, asked: Conversations) -> Result<Said> {
        let goes_round = |tokens: &[Token]| {
            let ids = Vec::from_iter(tokens.iter().map(|token| token.id));
            let mut stretches = ids.windows(CIRCLE);
            stretches.next_back().is_some_and(|last| stretches.any(|earlier| earlier == last))
        };
        let is_over =
            |_: &Self, tokens: &[Token]| Ok(tokens.len() == MAX_TOKENS_AT_LENGTH || goes_round(tokens));
        let tokens = self.generate(asked, is_over)?.swap_remove(0);
        let kept = tokens.len() - if goes_round(&tokens) { CIRCLE } else { 0 };
        Ok((self.words(&tokens[..kept])?, kept < tokens.len() || kept == MAX_TOKENS_AT_LENGTH))
    }

    fn generate(
        &mut self,
        mut now: Conversations,
        is_over: impl Fn(&Self, &[Token]) -> Result<bool>,
    ) -> Result<Vec<Vec<Token>>> {
        let mut answers = vec![Vec::new(); now.count()];
        let mut open = Vec::from_iter(0..now.count());
        while !open.is_empty() {
            let mut turns = Vec::new();
            for (from, answer) in std::mem::take(&mut open).into_iter().enumerate() {
                let best = (0..).zip(now.next_in(from)).max_by(|a, b| a.1.total_cmp(b.1));
                let (id, score) = best.ok_or_else(damaged)?;
                let tokens = &mut answers[answer];
                if id == self.stop {
                    continue;
                }
                tokens.push(Token { id, probability: score.exp() });
                if !is_over(self, tokens)? {
                    turns.push((from, vec![id]));
                    open.push(answer);
                }
            }
            now = self.follow(&now, turns)?;
        }
        Ok(answers)
    }

    /// A user's text is `plain`: it cannot spell the template's special tokens.
    fn encode(&mut self, text: &str, plain: bool) -> Result<Vec<u32>> {
        self.tokenizer.set_encode_special_tokens(plain);
        Ok(self.tokenizer.encode(text, false).map_err(Error::failed)?.get_ids().to_vec())
    }

    /// One conversation for each of `turns`, which adds tokens to one of those `before`.
    fn follow(
        &mut self,
        before: &Conversations,
        turns: impl IntoIterator<Item = (usize, Vec<u32>)>,
    ) -> Result<Conversations> {
        let turn = |(from, tokens): (usize, Vec<u32>)| {
            embed(&mut self.embed, &tokens).map(|(width, embeddings)| Turn { from, width, embeddings })
        };
        let turns: Vec<_> = turns.into_iter().map(turn).collect::<Result<_>>()?;
        self.language.take(before, &turns)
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
    use crate::package::Known;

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
        let reference: serde_json::Value = serde_json::from_str(include_str!("smolvlm_tokens.json")).unwrap();
        let package = Package::Folder(Known::named("smolvlm-256m").unwrap().ensure().unwrap());
        let device = Device::open(DeviceChoice::Cpu).unwrap();
        let mut model = VisionLanguage::load(&package, &device).unwrap();
        let images = Vec::from_iter((0..2).map(|case| {
            let pixels = Tensor::from_array(([3, 512, 512], pixels(case))).unwrap();
            embeddings(&mut model.vision, pixels.into()).unwrap()
        }));
        let seen = model.begin(images).unwrap();
        // An earlier question about the same pictures must leave no trace.
        model.ask(&seen, "Is it a dog?", |_| " No".into()).unwrap();
        let asked = model.ask(&seen, reference["prompt"].as_str().unwrap(), |_| String::new()).unwrap();
        let answers = model.generate(asked, |_, tokens| Ok(tokens.len() == MAX_TOKENS)).unwrap();
        assert_eq!(answers.len(), 2);
        for (tokens, expected) in answers.iter().zip(reference["cases"].as_array().unwrap()) {
            assert_eq!(serde_json::Value::from_iter(tokens.iter().map(|token| token.id)), expected["tokens"]);
            for (token, expected) in tokens.iter().zip(expected["probabilities"].as_array().unwrap()) {
                let difference = (token.probability - expected.as_f64().unwrap()).abs();
                assert!(difference < 1e-3, "{token:?} against {expected}");
            }
        }
    }
}
