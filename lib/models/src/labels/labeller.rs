//! The one interface of the models that say what is at a place in a picture.

use futures_util::future::BoxFuture;
use scanpath_engine::data::{Features, Label, Picture, Point};
use scanpath_engine::error::Result;

use super::classifier::Classifier;
use super::context::Context;
use super::describing::Describer;
use super::things::Things;

/// A place `at` in the pixels of a picture.
#[derive(Clone)]
pub struct Glimpse {
    pub picture: Picture,
    pub at: Point,
}

/// What was seen during one fixation.
pub struct Sighting {
    pub middle: Glimpse,
    /// Another frame, with the gaze of its own time.
    pub earlier: Option<Glimpse>,
}

impl From<Glimpse> for Sighting {
    fn from(middle: Glimpse) -> Self {
        Self { middle, earlier: None }
    }
}

/// It gives `None` if a request to an endpoint was given up.
pub type Request = BoxFuture<'static, Result<Option<Label>>>;

pub enum Answer {
    /// With the features that the label was found from.
    Known(Label, Features),
    /// Several requests may run at once, and end in any order.
    Pending(Request),
}

pub trait Labeller: Send {
    /// Sightings are given in the order of their times.
    fn label(&mut self, sighting: &Sighting) -> Result<Answer>;
}

/// Chooses among the labels of a classifier.
pub struct Choosing(pub Describer, pub Classifier, pub Context);

impl Labeller for Choosing {
    fn label(&mut self, sighting: &Sighting) -> Result<Answer> {
        let features = self.0.describe(sighting)?;
        Ok(Answer::Known(self.1.label_next(&features, &mut self.2), features))
    }
}

/// Gives words of the vocabulary.
pub struct InFreeWords(pub Describer, pub Things);

impl Labeller for InFreeWords {
    fn label(&mut self, sighting: &Sighting) -> Result<Answer> {
        let features = self.0.describe(sighting)?;
        Ok(Answer::Known(self.1.name(&features, &self.0.names), features))
    }
}
