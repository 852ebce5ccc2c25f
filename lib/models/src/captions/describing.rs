//! Has a vision-language model in this process say what a picture shows.

use scanpath_engine::data::{Picture, ScoredWord};
use scanpath_engine::error::Result;

use super::focus::View;
use crate::compute::Device;
use crate::english::sentence;
use crate::language::choosing::{Asking, Choices, WHAT};
use crate::language::vision_language::{Said, VisionLanguage};
use crate::package::Package;
use crate::package::shared::{BatchKey, Shared};

/// Unprompted, a model names the surface that text is on, or the person wearing it, instead of the text. So
/// it is first asked which of these kinds it sees.
const KINDS: [&str; 4] = ["a face", "text", "food", "an object"];
const WRITING: usize = 1;

pub struct Describer {
    model: Shared<VisionLanguage>,
    kinds: Choices,
    prompt: Option<String>,
    /// The batch keys for close-ups with no prompt, and for all other pictures.
    batch_key: [BatchKey; 2],
}

impl Describer {
    pub fn open(package: &Package, prompt: Option<String>, device: &Device) -> Result<Self> {
        let kinds = Choices::new(KINDS.map(String::from).into(), Asking::ByLetter);
        Ok(Self {
            model: VisionLanguage::shared(package, device)?,
            kinds,
            prompt,
            batch_key: [BatchKey::unique(), BatchKey::unique()],
        })
    }

    /// Generates at least one sentence about `view`. With no prompt, a close-up's begins by naming its
    /// subject.
    pub fn describe(&self, view: View) -> Result<Said> {
        if view.is_close_up && self.prompt.is_none() {
            self.model.run_batched(self.batch_key[0], view.picture, |model, all| self.name_first(model, all))
        } else {
            self.model.run_batched(self.batch_key[1], view.picture, |model, all| {
                let seen = model.look(all)?;
                let prompt = self.prompt.clone().unwrap_or(model.own_prompt());
                let asked = model.ask(&seen, &prompt, |_| String::new())?;
                model.answer(asked, sentence::is_complete)
            })
        }
    }

    fn name_first(&self, model: &mut VisionLanguage, close_ups: &[Picture]) -> Result<Vec<Said>> {
        let seen = model.look(close_ups)?;
        // The model is not made to quote the writing, since it makes up what it cannot read.
        let first = |kinds: &Vec<f64>| {
            (kinds[WRITING] > 0.5)
                .then(|| ScoredWord { text: KINDS[WRITING].into(), probability: kinds[WRITING] })
        };
        let firsts = Vec::from_iter(self.kinds.weigh(model, &seen)?.iter().map(first));
        let opening = |index: usize| {
            firsts[index].iter().fold(WHAT[1].to_owned(), |opening, word| format!("{opening} {}", word.text))
        };
        let asked = model.ask(&seen, WHAT[0], opening)?;
        let mut answers = model.answer(asked, sentence::is_complete)?;
        for ((words, _), first) in answers.iter_mut().zip(firsts) {
            let Some(mut first) = first else { continue };
            // What follows with no space, as a comma does, belongs to that word.
            if words.first().is_some_and(|word| !word.text.contains(char::is_alphanumeric)) {
                first.text += &words.remove(0).text;
            }
            words.insert(0, first);
        }
        Ok(answers)
    }
}
