//! Asks a vision-language model, in this process or on a server, what a close-up shows.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::choosing::{self, Asking, Choices};
use super::endpoint::Client;
use super::noun_phrase;
use super::shared::Shared;
use super::source::ModelSource;
use super::vision_language::{Context, VisionLanguage};
use crate::compute::Device;
use crate::data::{Label, Picture, ScoredWord};
use crate::error::Result;

const NAME_IT: &str = "What is in the center of the image? Answer with a single word or phrase.";
/// The name of the whole is kept if the close-up leaves it at least this probability.
const LEAST_FOR_THE_WHOLE: f64 = 0.1;

/// What a model is shown of a place.
pub struct Sight {
    pub close_up: Picture,
    /// All of the thing, if that is much more than the close-up shows.
    pub whole: Option<Picture>,
}

/// It gives `None` if a request to an endpoint was given up.
pub type Question = Box<dyn Fn(&Sight) -> Result<Option<Label>> + Send + Sync>;

/// Which of `names` it is. `stopped` is cancelled when the run is stopped.
pub fn which(
    names: Vec<String>,
    source: &ModelSource,
    device: &Device,
    stopped: CancellationToken,
) -> Result<Question> {
    Ok(match source {
        ModelSource::Package(name) => {
            let model = VisionLanguage::shared(&name.package()?, device)?;
            let choices = Choices::new(names.clone(), Asking::ByLetterAndName);
            Box::new(move |sight| weigh(&model, &choices, &names, &sight.close_up).map(Some))
        }
        ModelSource::Endpoint(endpoint) => {
            let client = endpoint.open(device.compute.clone(), stopped)?;
            Box::new(move |sight| ask_for_letter(&client, &names, &sight.close_up))
        }
    })
}

/// What it is, as a short noun phrase.
pub fn what(source: &ModelSource, device: &Device, stopped: CancellationToken) -> Result<Question> {
    Ok(match source {
        ModelSource::Package(name) => {
            let model = VisionLanguage::shared(&name.package()?, device)?;
            Box::new(move |sight| name_of(&mut model.lock(), sight).map(|name| Some(label(name, true))))
        }
        ModelSource::Endpoint(endpoint) => {
            let client = endpoint.open(device.compute.clone(), stopped)?;
            Box::new(move |sight| {
                let reply = client.ask(sight.whole.as_ref().unwrap_or(&sight.close_up), NAME_IT)?;
                Ok(reply.map(|reply| label(noun_phrase::first_in(reply.words), reply.is_scored)))
            })
        }
    })
}

fn weigh(
    model: &Shared<VisionLanguage>,
    choices: &Choices,
    names: &[String],
    close_up: &Picture,
) -> Result<Label> {
    let model = &mut *model.lock();
    let seen = model.look(close_up)?;
    let best = names.iter().zip(choices.weigh(model, &seen)?).max_by(|a, b| a.1.total_cmp(&b.1));
    let (name, probability) = best.expect("there are at least two choices");
    Ok(Label::new(Some(name.as_str().into()), Some(probability)))
}

fn ask_for_letter(client: &Arc<Client>, names: &[String], close_up: &Picture) -> Result<Option<Label>> {
    let reply = client.ask(close_up, &choosing::question(names.iter().map(String::as_str)))?;
    Ok(reply.map(|reply| match choosing::chosen(&reply.words, names) {
        Some((name, probability)) => Label::new(Some(name.into()), reply.is_scored.then_some(probability)),
        None => Label::default(),
    }))
}

/// A part of a large thing is easily taken for something else. But a small model names whatever stands out in a
/// view of the whole, such as a phone in front of trees, so the close-up has to bear that name out.
fn name_of(model: &mut VisionLanguage, sight: &Sight) -> Result<Option<ScoredWord>> {
    let name = |model: &mut VisionLanguage, seen: &Context| {
        let asked = model.ask(seen, NAME_IT, "")?;
        model.answer(asked, noun_phrase::is_complete).map(|(words, _)| noun_phrase::first_in(words))
    };
    let close_up = model.look(&sight.close_up)?;
    let of_part = name(model, &close_up)?;
    let Some(whole) = &sight.whole else { return Ok(of_part) };
    let whole = model.look(whole)?;
    Ok(match (name(model, &whole)?, of_part) {
        (Some(of_whole), Some(of_part)) if of_whole.text != of_part.text => {
            let both = Choices::new(vec![of_whole.text.clone(), of_part.text.clone()], Asking::ByLetter);
            Some(if both.weigh(model, &close_up)?[0] >= LEAST_FOR_THE_WHOLE { of_whole } else { of_part })
        }
        (of_whole, of_part) => of_whole.or(of_part),
    })
}

fn label(name: Option<ScoredWord>, is_scored: bool) -> Label {
    name.map(|name| Label::new(Some(name.text.into()), is_scored.then_some(name.probability)))
        .unwrap_or_default()
}
