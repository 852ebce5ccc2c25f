//! Has a vision-language model in this process say what a picture shows.

use super::choosing::{Asking, Choices, WHAT};
use super::package::Package;
use super::sentence;
use super::shared::Shared;
use super::vision_language::VisionLanguage;
use crate::compute::Device;
use crate::data::{Picture, ScoredWord};
use crate::error::Result;

/// Left alone, a model names what writing is on, or who wears it. So it is first asked which of these it sees.
const KINDS: [&str; 4] = ["a face", "text", "food", "an object"];
const WRITING: usize = 1;

pub struct Describer {
    model: Shared<VisionLanguage>,
    kinds: Choices,
}

impl Describer {
    pub fn open(package: &Package, device: &Device) -> Result<Self> {
        let kinds = Choices::new(KINDS.map(String::from).into(), Asking::ByLetter);
        Ok(Self { model: VisionLanguage::shared(package, device)?, kinds })
    }

    /// Words that begin with the thing in a `close_up`, and whether the model was cut off.
    pub fn describe(&self, close_up: &Picture) -> Result<(Vec<ScoredWord>, bool)> {
        let model = &mut *self.model.lock();
        let seen = model.look(close_up)?;
        let probability = self.kinds.weigh(model, &seen)?[WRITING];
        // The model is not made to quote the writing, since it makes up what it cannot read.
        let first = (probability > 0.5).then(|| ScoredWord { text: KINDS[WRITING].into(), probability });
        let opening =
            first.iter().fold(WHAT[1].to_owned(), |opening, word| format!("{opening} {}", word.text));
        let asked = model.ask(&seen, WHAT[0], &opening)?;
        let (mut words, cut_off) = model.answer(asked, sentence::is_complete)?;
        if let Some(mut first) = first {
            // What follows with no space, as a comma does, belongs to that word.
            if words.first().is_some_and(|word| !word.text.contains(char::is_alphanumeric)) {
                first.text += &words.remove(0).text;
            }
            words.insert(0, first);
        }
        Ok((words, cut_off))
    }

    /// At least the first sentence of the answer to `prompt`, or to the package's own question.
    pub fn answer(&self, picture: &Picture, prompt: Option<&str>) -> Result<(Vec<ScoredWord>, bool)> {
        let model = &mut *self.model.lock();
        let seen = model.look(picture)?;
        let asked = model.ask(&seen, &prompt.map_or_else(|| model.own_prompt(), str::to_owned), "")?;
        model.answer(asked, sentence::is_complete)
    }
}
