//! Asks a vision-language model, in this process or on a server, what a close-up shows.

use std::sync::Arc;

use futures_util::FutureExt;
use scanpath_engine::data::{Label, Picture, ScoredWord};
use scanpath_engine::engine::on_thread;
use scanpath_engine::error::Result;
use tokio_util::sync::CancellationToken;

use super::labeller::Request;
use crate::compute::Device;
use crate::endpoint::Client;
use crate::english::noun_phrase;
use crate::language::choosing::{self, Asking, Choices};
use crate::language::vision_language::VisionLanguage;
use crate::package::shared::BatchKey;
use crate::source::ModelSource;

const NAME_IT: &str = "What is in the center of the image? Answer with a single word or phrase.";
/// The last choice of every question, which gives no label.
const NONE_OF_THESE: &str = "something else";
/// The name from the wider view is kept if the model gives it at least this probability for the close-up.
const LEAST_FOR_THE_WHOLE: f64 = 0.1;

/// What a model is shown of a place.
#[derive(Clone)]
pub struct Sight {
    pub close_up: Picture,
    /// All of the thing, if that is much more than the close-up shows.
    pub whole: Option<Picture>,
}

pub type Question = Arc<dyn Fn(Sight) -> Request + Send + Sync>;

/// A question for a model in this process, which computes its answer on a thread.
fn local(answer: impl Fn(Sight) -> Result<Label> + Send + Sync + 'static) -> Question {
    let answer = Arc::new(answer);
    Arc::new(move |sight| {
        let answer = answer.clone();
        on_thread(move || answer(sight).map(Some)).boxed()
    })
}

/// The question of which of `names` a close-up shows. `stopped` is cancelled when the run is stopped.
pub fn which(
    mut names: Vec<String>,
    source: &ModelSource,
    device: &Device,
    stopped: CancellationToken,
) -> Result<Question> {
    names.push(NONE_OF_THESE.to_owned());
    Ok(match source {
        ModelSource::Package(name) => {
            let model = VisionLanguage::shared(&name.package()?, device)?;
            let choices = Choices::new(names.clone(), Asking::ByLetterAndName);
            let batch_key = BatchKey::unique();
            local(move |sight| {
                model.run_batched(batch_key, sight.close_up, |model, all| weigh(model, &choices, &names, all))
            })
        }
        ModelSource::Endpoint(endpoint) => {
            let client = endpoint.open(device.compute.clone(), stopped)?;
            Arc::new(move |sight| ask_for_letter(client.clone(), names.clone(), sight.close_up).boxed())
        }
    })
}

/// The question of what a close-up shows, which is answered with a short noun phrase.
pub fn what(source: &ModelSource, device: &Device, stopped: CancellationToken) -> Result<Question> {
    Ok(match source {
        ModelSource::Package(name) => {
            let model = VisionLanguage::shared(&name.package()?, device)?;
            let batch_key = BatchKey::unique();
            local(move |sight| Ok(label(model.run_batched(batch_key, sight, names_of)?, true)))
        }
        ModelSource::Endpoint(endpoint) => {
            let client = endpoint.open(device.compute.clone(), stopped)?;
            Arc::new(move |sight| ask_for_name(client.clone(), sight.whole.unwrap_or(sight.close_up)).boxed())
        }
    })
}

fn choice(name: &str, probability: Option<f64>) -> Label {
    Label::new((name != NONE_OF_THESE).then(|| name.into()), probability)
}

fn weigh(
    model: &mut VisionLanguage,
    choices: &Choices,
    names: &[String],
    close_ups: &[Picture],
) -> Result<Vec<Label>> {
    let seen = model.look(close_ups)?;
    let label = |probabilities: Vec<f64>| {
        let best = names.iter().zip(probabilities).max_by(|a, b| a.1.total_cmp(&b.1));
        let (name, probability) = best.expect("there are at least two choices");
        choice(name, Some(probability))
    };
    Ok(choices.weigh(model, &seen)?.into_iter().map(label).collect())
}

async fn ask_for_name(client: Arc<Client>, picture: Picture) -> Result<Option<Label>> {
    let reply = client.ask(vec![picture], NAME_IT).await?;
    Ok(reply.map(|reply| label(noun_phrase::first_in(reply.words), reply.is_scored)))
}

async fn ask_for_letter(client: Arc<Client>, names: Vec<String>, close_up: Picture) -> Result<Option<Label>> {
    let question = choosing::question(names.iter().map(String::as_str));
    let reply = client.ask(vec![close_up], &question).await?;
    Ok(reply.map(|reply| match choosing::chosen(&reply.words, &names) {
        Some((name, probability)) => choice(name, reply.is_scored.then_some(probability)),
        None => Label::default(),
    }))
}

/// Names each sight. A part of a large thing is easily taken for something else. But in a view of the whole,
/// a small model names whatever stands out, such as a phone in front of trees, so the close-up has to confirm
/// that name.
fn names_of(model: &mut VisionLanguage, sights: &[Sight]) -> Result<Vec<Option<ScoredWord>>> {
    let close_ups = sights.iter().map(|sight| sight.close_up.clone());
    let seen = model
        .look(&Vec::from_iter(close_ups.chain(sights.iter().filter_map(|sight| sight.whole.clone()))))?;
    let asked = model.ask(&seen, NAME_IT, |_| String::new())?;
    let answers = model.answer(asked, noun_phrase::is_complete)?;
    let mut of_parts = Vec::from_iter(answers.into_iter().map(|(words, _)| noun_phrase::first_in(words)));
    let mut of_wholes = of_parts.split_off(sights.len()).into_iter();
    let choose = |(index, of_part): (usize, Option<ScoredWord>)| {
        Ok(match (sights[index].whole.as_ref().and_then(|_| of_wholes.next()?), of_part) {
            (Some(of_whole), Some(of_part)) if of_whole.text != of_part.text => {
                let both = Choices::new(vec![of_whole.text.clone(), of_part.text.clone()], Asking::ByLetter);
                let is_borne_out = both.weigh(model, &seen.only(index))?[0][0] >= LEAST_FOR_THE_WHOLE;
                Some(if is_borne_out { of_whole } else { of_part })
            }
            (of_whole, of_part) => of_whole.or(of_part),
        })
    };
    of_parts.into_iter().enumerate().map(choose).collect()
}

fn label(name: Option<ScoredWord>, is_scored: bool) -> Label {
    name.map(|name| Label::new(Some(name.text.into()), is_scored.then_some(name.probability)))
        .unwrap_or_default()
}
