//! Tells Whisper which words to expect, by giving them to it as what was said before.

use ort::session::Session;
use ort::value::{DynValue, Tensor};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::warn;
use tokenizers::Tokenizer;

use crate::package::Package;
use crate::runtime::{Runtime, failed};

/// The `start` token and then the `vocabulary`, in at most `most` tokens.
pub fn tokens(tokenizer: &Tokenizer, start: u32, vocabulary: &[String], most: usize) -> Result<Vec<u32>> {
    let encode = |text: &str| Ok(tokenizer.encode(text, false).map_err(Error::failed)?.get_ids().to_vec());
    let mut words = vocabulary.iter().map(|word| encode(&format!(" {word}"))).collect::<Result<Vec<_>>>()?;
    let comma = encode(",")?;
    let stop = encode(".")?;
    // Whisper copies the hint's style, so with no commas in it, it would write no punctuation or capitals.
    let with_commas = |words: &[Vec<u32>], every: usize| {
        let listed = Vec::from_iter(words.chunks(every).map(<[_]>::concat)).join(&comma[..]);
        [&[start], &listed[..], &stop].concat()
    };
    words.truncate(most);
    let fitting = loop {
        match (1..=3).map(|every| with_commas(&words, every)).find(|tokens| tokens.len() <= most) {
            Some(tokens) => break tokens,
            None => words.pop(),
        };
    };
    if words.len() < vocabulary.len() {
        let used = words.len();
        let given = vocabulary.len();
        warn(
            "long-vocabulary",
            format_args!("Whisper has room for only the first {used} of the {given} words of `vocabulary`"),
        );
    }
    Ok(fitting)
}

pub struct Hint {
    reader: Session,
    inputs: [(&'static str, DynValue); 3],
    length: usize,
}

impl Hint {
    pub fn new(package: &Package, runtime: &Runtime, tokens: Vec<u32>) -> Result<Self> {
        let length = tokens.len();
        let list = |values: Vec<i64>| Tensor::from_array(([length], values)).map_err(failed);
        let mask = (0..length * length).map(|at| if at % length > at / length { f32::MIN } else { 0.0 });
        let inputs = [
            ("tokens", list(tokens.into_iter().map(i64::from).collect())?.into_dyn()),
            ("positions", list((0..length as i64).collect())?.into_dyn()),
            (
                "mask",
                Tensor::from_array(([length, length], Vec::from_iter(mask))).map_err(failed)?.into_dyn(),
            ),
        ];
        Ok(Self { reader: runtime.load(&package.path("hint.onnx"))?, inputs, length })
    }

    /// Adds the decoder's KV cache for the hint to the encoder's outputs in `heard`, and gives the next
    /// position.
    pub fn read(&mut self, runtime: &Runtime, heard: &mut Vec<(String, DynValue)>) -> Result<i64> {
        let own = self.inputs.iter().map(|(name, value)| (*name, value));
        let inputs = own.chain(heard.iter().map(|(name, value)| (name.as_str(), value)));
        let past = runtime.run(&mut self.reader, inputs, &[])?;
        heard.extend(past);
        Ok(self.length as i64)
    }
}
