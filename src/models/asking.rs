//! Asks a vision-language model, in this process or on a server, what a close-up shows.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::choosing::{self, Asking, Choices};
use super::describing::Describer;
use super::endpoint::Client;
use super::noun_phrase;
use super::shared::Shared;
use super::source::ModelSource;
use super::vision_language::VisionLanguage;
use crate::compute::Device;
use crate::data::{Label, Picture, ScoredWord};
use crate::error::Result;

const NAME_IT: &str = "What is the thing in the center of this close-up? Answer with one to three words.";

/// Labels a close-up. It gives `None` if a request to an endpoint was given up.
pub type Question = Box<dyn Fn(&Picture) -> Result<Option<Label>> + Send + Sync>;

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
            Box::new(move |close_up| weigh(&model, &choices, &names, close_up).map(Some))
        }
        ModelSource::Endpoint(endpoint) => {
            let client = endpoint.open(device.compute.clone(), stopped)?;
            Box::new(move |close_up| ask_for_letter(&client, &names, close_up))
        }
    })
}

/// What it is, as a short noun phrase.
pub fn what(source: &ModelSource, device: &Device, stopped: CancellationToken) -> Result<Question> {
    Ok(match source {
        ModelSource::Package(name) => {
            let model = Describer::open(&name.package()?, device)?;
            Box::new(move |close_up| {
                Ok(Some(named(model.describe(close_up, noun_phrase::is_complete)?.0, true)))
            })
        }
        ModelSource::Endpoint(endpoint) => {
            let client = endpoint.open(device.compute.clone(), stopped)?;
            Box::new(move |close_up| {
                Ok(client.ask(close_up, NAME_IT)?.map(|reply| named(reply.words, reply.is_scored)))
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

fn named(words: Vec<ScoredWord>, is_scored: bool) -> Label {
    match noun_phrase::first_in(words) {
        Some(phrase) => Label::new(Some(phrase.text.into()), is_scored.then_some(phrase.probability)),
        None => Label::default(),
    }
}
