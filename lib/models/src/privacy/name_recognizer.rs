//! Runs a `name-recognition` package, which finds the names of people and places among words.

use std::collections::BTreeMap;

use ort::session::Session;
use ort::value::Tensor;
use scanpath_engine::error::{Error, Result};
use tokenizers::Tokenizer;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;

use crate::compute::Device;
use crate::kinds::NAME_RECOGNITION;
use crate::package::Package;
use crate::runtime::{Runtime, failed, values};

/// BERT takes 512 tokens, so a word gets at most this many, and this many words are read at once.
const WORD_TOKENS: usize = 6;
const WORDS: usize = 85;
/// The probability thresholds. A missed name is worse than a word redacted in error, so both are under 0.5.
const PERSON: f32 = 0.2;
const PLACE: f32 = 0.45;

pub struct NameRecognizer {
    tokenizer: Tokenizer,
    session: Session,
    /// The tokens that begin and end a text.
    ends: [u32; 2],
    /// The name of each output, such as `B-PER`.
    labels: Vec<String>,
}

#[derive(serde::Deserialize)]
struct Config {
    id2label: BTreeMap<usize, String>,
}

impl NameRecognizer {
    pub fn load(package: &Package, device: &Device) -> Result<Self> {
        package.manifest(NAME_RECOGNITION, |_| Some(()))?;
        let [path, config] = ["vocab.txt", "config.json"].map(|name| package.path(name));
        let pieces = WordPiece::from_file(&path.to_string_lossy()).build();
        let mut tokenizer = Tokenizer::new(pieces.map_err(|cause| Error::in_file(&path, cause))?);
        tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
        let [Some(first), Some(last)] = ["[CLS]", "[SEP]"].map(|token| tokenizer.token_to_id(token)) else {
            return Err(Error::in_file(&path, "it lacks the token `[CLS]` or `[SEP]`"));
        };
        let read =
            || -> std::io::Result<Config> { Ok(serde_json::from_slice(&package.read("config.json")?)?) };
        let labels = read().map_err(|cause| Error::in_file(&config, cause))?.id2label.into_values().collect();
        let session = Runtime::on(device)?.load(&package.path("names.onnx"))?;
        Ok(Self { tokenizer, session, ends: [first, last], labels })
    }

    /// Whether `word`, in lower case, is an everyday word.
    pub fn is_common(&self, word: &str) -> bool {
        self.tokenizer.token_to_id(word).is_some()
    }

    /// `word` with a capital if it is rare, and else in lower case.
    fn recased(&self, word: &str) -> String {
        let lower = word.to_lowercase();
        let stem = lower.split(|letter: char| !letter.is_alphanumeric()).find(|stem| !stem.is_empty());
        match stem.filter(|&stem| stem == "i" || !self.is_common(stem)) {
            Some(stem) => {
                let mut letters = stem.chars();
                let capital = letters.next().into_iter().flat_map(char::to_uppercase);
                lower.replacen(stem, &String::from_iter(capital.chain(letters)), 1)
            }
            None => lower,
        }
    }

    /// For each word, how likely it is to name a person, and to name a person, a place or an organisation.
    fn chances(&mut self, words: &[String]) -> Result<Vec<[f32; 2]>> {
        let mut tokens = vec![i64::from(self.ends[0])];
        let mut owners = vec![None];
        for (index, word) in words.iter().enumerate() {
            let encoded = self.tokenizer.encode(word.as_str(), false).map_err(Error::failed)?;
            for (&token, text) in encoded.get_ids().iter().zip(encoded.get_tokens()).take(WORD_TOKENS) {
                tokens.push(token.into());
                owners.push(text.chars().any(char::is_alphabetic).then_some(index));
            }
        }
        tokens.push(self.ends[1].into());
        let tensor = |values: Vec<i64>| Tensor::from_array(([values.len()], values)).map_err(failed);
        let positions = tensor((0..tokens.len() as i64).collect())?;
        let outputs = self.session.run(vec![("positions", positions), ("tokens", tensor(tokens)?)]);
        let probabilities = values(&outputs.map_err(failed)?, "probabilities")?;
        let mut chances = vec![[0.0_f32; 2]; words.len()];
        for (row, owner) in probabilities.chunks(self.labels.len().max(1)).zip(owners) {
            let Some(owner) = owner else { continue };
            let of = |kind: &str| -> f32 {
                row.iter()
                    .zip(&self.labels)
                    .filter(|(_, label)| label.ends_with(kind))
                    .map(|(chance, _)| chance)
                    .sum()
            };
            let [person, any] = &mut chances[owner];
            *person = person.max(of("PER"));
            *any = any.max(of("PER") + of("LOC") + of("ORG"));
        }
        Ok(chances)
    }

    /// Whether each of `words` is a name. The model goes by capitals, which transcripts often lack or have
    /// throughout, so it also reads the words with a capital on each rare one.
    pub fn names(&mut self, words: &[&str]) -> Result<Vec<bool>> {
        let mut found = Vec::new();
        for words in words.chunks(WORDS) {
            let written = Vec::from_iter(words.iter().map(|&word| word.to_owned()));
            let recased = Vec::from_iter(words.iter().map(|word| self.recased(word)));
            let has_both_cases = [char::is_lowercase, char::is_uppercase]
                .iter()
                .all(|is_of_case| words.iter().any(|word| word.contains(is_of_case)));
            let guessed = self.chances(&recased)?;
            let given = if has_both_cases { self.chances(&written)? } else { vec![[0.0; 2]; words.len()] };
            for ((word, [guess, _]), [person, any]) in words.iter().zip(guessed).zip(given) {
                // The model takes an everyday word with a stray capital for a firm or a place.
                let is_rare = || self.recased(word).contains(char::is_uppercase);
                found.push(guess.max(person) > PERSON || (any > PLACE && is_rare()));
            }
        }
        Ok(found)
    }
}
