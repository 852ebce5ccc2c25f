//! Labels a place by asking a vision-language model about a close-up of it.

use std::sync::Arc;

use scanpath_engine::data::{Label, Picture, Point};
use scanpath_engine::error::Result;
use tokio::sync::Mutex;

use super::asking::{Question, Sight};
use super::labeller::{Answer, Glimpse, Labeller, Sighting};
use super::patches::PatchFeatures;
use super::vectors::{similarity, unit};
use crate::captions::focus::close_up;

/// Places whose features are at least this similar show the same thing.
const SAME_THING: f32 = 0.6;
/// The things that were seen longest ago are forgotten first.
const MOST_THINGS: usize = 2000;

fn around(picture: &Picture, at: Point, least_side: f64) -> Result<Picture> {
    close_up(picture, [at.x as u32, at.y as u32], least_side)
}

/// Asks about every place.
pub struct AskEach(pub Question);

impl Labeller for AskEach {
    fn label(&mut self, sighting: &Sighting) -> Result<Answer> {
        let Glimpse { picture, at } = &sighting.middle;
        let sight = Sight { close_up: around(picture, *at, 0.0)?, whole: None };
        Ok(Answer::Pending((self.0)(sight)))
    }
}

enum Name {
    /// With the first sight of the thing.
    Unknown(Sight),
    Given(Label),
}

struct Thing {
    /// The sum of the features of every look at it, and that sum with a length of 1.
    sum: Vec<f32>,
    mean: Vec<f32>,
    name: Arc<Mutex<Name>>,
}

/// Asks about each thing once, so that it keeps its name when it is seen again.
pub struct AskOnce {
    question: Question,
    features: PatchFeatures,
    /// The known things, with the most recently seen last.
    things: Vec<Thing>,
}

impl AskOnce {
    pub fn new(question: Question, features: PatchFeatures) -> Self {
        Self { question, features, things: Vec::new() }
    }

    fn recognise(&mut self, picture: &Picture, at: Point) -> Result<Arc<Mutex<Name>>> {
        let grid = self.features.of(picture)?;
        let seen = grid.around(at);
        let scores = self.things.iter().map(|thing| similarity(&thing.mean, &seen)).enumerate();
        let (sum, name) = match scores.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|best| best.1 >= SAME_THING)
        {
            Some((index, _)) => {
                let Thing { sum, name, .. } = self.things.remove(index);
                (sum.iter().zip(&seen).map(|(sum, value)| sum + value).collect(), name)
            }
            None => {
                let close_up = around(picture, at, 0.0)?;
                let extent =
                    grid.extent(at).filter(|(_, side)| *side > 1.5 * f64::from(close_up.size().width));
                let whole = extent.map(|(middle, side)| around(picture, middle, side)).transpose()?;
                (seen, Arc::new(Mutex::new(Name::Unknown(Sight { close_up, whole }))))
            }
        };
        if self.things.len() == MOST_THINGS {
            self.things.remove(0);
        }
        self.things.push(Thing { mean: unit(sum.clone()), sum, name: name.clone() });
        Ok(name)
    }
}

impl Labeller for AskOnce {
    fn label(&mut self, sighting: &Sighting) -> Result<Answer> {
        let question = self.question.clone();
        let name = self.recognise(&sighting.middle.picture, sighting.middle.at)?;
        Ok(Answer::Pending(Box::pin(async move {
            let mut name = name.lock().await;
            let label = match &*name {
                Name::Given(label) => return Ok(Some(label.clone())),
                Name::Unknown(sight) => question(sight.clone()).await?,
            };
            if let Some(label) = &label {
                *name = Name::Given(label.clone());
            }
            Ok(label)
        })))
    }
}
