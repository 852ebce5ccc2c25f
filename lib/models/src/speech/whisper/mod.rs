//! Runs a `speech` package: Whisper, greedily, with a time for each word.

mod hint;
mod timing;

use std::time::Duration;

use ort::session::Session;
use ort::value::Tensor;
use scanpath_engine::data::{Audio, Word};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::warn;
use tokenizers::Tokenizer;

use super::mel;
use crate::compute::Device;
use crate::kinds::SPEECH;
use crate::language::decoder::DecoderState;
use crate::package::{ModelName, Package};
use crate::runtime::{Runtime, failed};
use hint::Hint;

/// The encoder has one position for this much sound.
const POSITION: Duration = Duration::from_millis(20);
/// OpenAI's rule: a stretch is silence if the probability of "no speech" is above `NO_SPEECH`, and its
/// tokens' mean log probability is no higher than `MEAN_LOG_PROBABILITY`.
const NO_SPEECH: f32 = 0.6;
const MEAN_LOG_PROBABILITY: f32 = -1.0;
/// The decoder has room for this many tokens of a hint, and as many of speech.
const MOST_TOKENS: usize = 220;
/// Whisper uses these characters to annotate noise or music, so tokens that contain them are banned.
const NOT_SPOKEN: &str = "[](){}*♪♫#<>_|";
/// The languages of the built-in models.
const LANGUAGES: &str = "af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl \
    gu ha haw he hi hr ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my \
    ne nl nn no oc pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz \
    vi yi yo zh";

fn unknown_language(language: &str) -> String {
    format!("the model has no language `{language}`; write a code such as `en` or `de`")
}

pub struct Whisper {
    tokenizer: Tokenizer,
    runtime: Runtime,
    encoder: Session,
    decoder: Session,
    prompt: [u32; 4],
    /// The end-of-text token. All text tokens have lower ids.
    end: u32,
    no_speech: u32,
    is_banned: Vec<bool>,
    hint: Option<Hint>,
}

/// The decoder's state for one stretch of sound.
struct Decoding {
    decoder: DecoderState,
    position: i64,
}

impl Whisper {
    /// Refuses what is known to fail from the model's name alone. It opens and fetches nothing.
    pub fn check(model: &ModelName) -> Result<(), String> {
        model.check_kind(SPEECH)
    }

    /// Refuses a language that the built-in models lack. A folder's languages are checked when it is loaded.
    pub fn check_language(model: &ModelName, language: &str) -> Result<(), String> {
        let is_listed = LANGUAGES.split(' ').any(|code| code.eq_ignore_ascii_case(language));
        if is_listed || model.known().is_none() { Ok(()) } else { Err(unknown_language(language)) }
    }

    pub fn load(package: &Package, language: &str, vocabulary: &[String], device: &Device) -> Result<Self> {
        package.manifest(SPEECH, |_| Some(()))?;
        let path = package.path("tokenizer.json");
        let tokenizer = Tokenizer::from_file(&path).map_err(|cause| Error::in_file(&path, cause))?;
        let missing = |name: &str| Error::in_file(&path, format!("it has no token `{name}`"));
        let id = |name: &str| tokenizer.token_to_id(&format!("<|{name}|>")).ok_or_else(|| missing(name));
        let language = id(&language.to_lowercase()).map_err(|_| Error::input(unknown_language(language)))?;
        let prompt = [id("startoftranscript")?, language, id("transcribe")?, id("notimestamps")?];
        let end = id("endoftext")?;
        let is_not_spoken = |text: String| text.contains(|letter| NOT_SPOKEN.contains(letter));
        let is_banned =
            (0..end).map(|token| tokenizer.decode(&[token], false).is_ok_and(is_not_spoken)).collect();
        let runtime = Runtime::on(device)?;
        let encoder = runtime.load_encoder(package, "encoder.onnx")?;
        let decoder = runtime.load(&package.path("decoder.onnx"))?;
        let no_speech = id("nocaptions").or_else(|_| id("nospeech"))?;
        let hint = match vocabulary {
            [] => None,
            _ => Some(Hint::new(
                package,
                &runtime,
                hint::tokens(&tokenizer, id("startofprev")?, vocabulary, MOST_TOKENS)?,
            )?),
        };
        Ok(Self { tokenizer, runtime, encoder, decoder, prompt, end, no_speech, is_banned, hint })
    }

    /// The words in up to 30 s of sound; none if the model doubts that there are any.
    pub fn words(&mut self, sound: &Audio) -> Result<Vec<Word>> {
        let mel = mel::spectrogram(&mel::resample(&sound.samples, sound.rate, mel::RATE)?);
        let mel = Tensor::from_array(([1, mel::BANDS, mel::FRAMES], mel)).map_err(failed)?.into_dyn();
        let mut heard = self.runtime.run(&mut self.encoder, [("mel", &mel)], &[])?;
        let position = self.hint.as_mut().map_or(Ok(0), |hint| hint.read(&self.runtime, &mut heard))?;
        let mut state = Decoding { decoder: DecoderState::new(&self.decoder, heard)?, position };

        let (scores, _) = self.step(&mut state, self.prompt[0])?;
        let may_be_silent = scores.get(self.no_speech as usize).is_some_and(|score| score.exp() > NO_SPEECH);
        self.step(&mut state, self.prompt[1])?;
        self.step(&mut state, self.prompt[2])?;
        let length = sound.end().since(sound.time);
        let mut tokens = Vec::new();
        let mut attention = Vec::new();
        let mut chosen = Vec::new();
        while tokens.last() != Some(&self.end) {
            let (scores, attended) = self.step(&mut state, *tokens.last().unwrap_or(&self.prompt[3]))?;
            let allowed = (0..=self.end)
                .zip(scores)
                .filter(|(token, _)| self.is_banned.get(*token as usize) != Some(&true));
            let (token, score) = allowed.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((self.end, 0.0));
            chosen.push(score);
            tokens.push(if tokens.len() < MOST_TOKENS && !is_repeating(&tokens) { token } else { self.end });
            attention.push(attended);
        }
        if tokens.len() < 2
            || (may_be_silent && chosen.iter().sum::<f32>() / (tokens.len() as f32) <= MEAN_LOG_PROBABILITY)
        {
            return Ok(Vec::new());
        } else if tokens.len() > MOST_TOKENS {
            let (start, end) = (sound.time, sound.end());
            let text = format!(
                "the words from {start} to {end} are more than Whisper can write at once, so the last are missing"
            );
            warn("cut-short", text);
        }
        let used = (length.div_duration_f64(POSITION) as usize).clamp(1, mel::FRAMES / 2);
        let times: Vec<_> = timing::starts(&attention, mel::FRAMES / 2, used)
            .into_iter()
            .map(|position| sound.time + POSITION * position as u32)
            .collect();

        let decode = |tokens: &[u32]| self.tokenizer.decode(tokens, true).unwrap_or_default();
        let mut words = Vec::new();
        let mut first = 0;
        for word in tokens[..tokens.len() - 1].chunk_by(|_, next| !decode(&[*next]).starts_with(' ')) {
            // Trailing punctuation aligns with the pause after the word, so it is left out of the word's
            // span.
            let is_spoken =
                |&token: &u32| !decode(&[token]).chars().all(|letter| letter.is_ascii_punctuation());
            let spoken = word.iter().rposition(is_spoken).map_or(1, |last| last + 1);
            let text = decode(word).trim().to_owned();
            if text.chars().any(char::is_alphanumeric) {
                let ends_utterance = ends_sentence(&text);
                let (start, end) = (times[first], times[first + spoken]);
                let probability = Some(chosen[first..first + spoken].iter().sum::<f32>().exp());
                words.push(Word { ends_utterance, probability, ..Word::new(start..end, text) });
            }
            first += word.len();
        }
        Ok(words)
    }

    /// The log probability of each token to follow, and where in the sound the aligning heads attended.
    fn step(&mut self, state: &mut Decoding, token: u32) -> Result<(Vec<f32>, Vec<f32>)> {
        let one = |value: i64| Tensor::from_array(([1], vec![value])).map_err(failed);
        let inputs =
            [("token", one(token.into())?.into_dyn()), ("position", one(state.position)?.into_dyn())];
        let [logits, alignment] =
            state.decoder.step(&self.runtime, &mut self.decoder, &inputs, ["logits", "alignment"])?;
        state.position += 1;
        let best = logits.iter().copied().fold(f32::MIN, f32::max);
        let total = best + logits.iter().map(|logit| (logit - best).exp()).sum::<f32>().ln();
        Ok((logits.iter().map(|logit| logit - total).collect(), alignment))
    }
}

/// Whether a word that Whisper wrote is the last of its sentence.
pub fn ends_sentence(word: &str) -> bool {
    word.ends_with(['.', '?', '!']) && !["Mr.", "Mrs.", "Ms.", "Dr."].contains(&word)
}

/// Whether the tokens end in one phrase said five times over.
fn is_repeating(tokens: &[u32]) -> bool {
    (1..=tokens.len() / 5).any(|period| tokens.rchunks(period).take(5).all(|phrase| tokens.ends_with(phrase)))
}
