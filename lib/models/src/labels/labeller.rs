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

    /// Takes another classifier, if it is a labeller that works with one.
    fn use_classifier(&mut self, _: Option<Classifier>) {}
}

/// Labels the features of an image-text model: by a classifier, or without one in the vocabulary's words.
pub struct ByFeatures {
    describer: Describer,
    classifier: Option<Classifier>,
    context: Context,
    things: Things,
}

impl ByFeatures {
    pub fn new(describer: Describer, classifier: Option<Classifier>) -> Self {
        Self { describer, classifier, context: Context::default(), things: Things::default() }
    }
}

impl Labeller for ByFeatures {
    fn label(&mut self, sighting: &Sighting) -> Result<Answer> {
        let features = self.describer.describe(sighting)?;
        let label = match &self.classifier {
            Some(classifier) => classifier.label_next(&features, &mut self.context),
            None => self.things.name(&features, &self.describer.names),
        };
        Ok(Answer::Known(label, features))
    }

    fn use_classifier(&mut self, classifier: Option<Classifier>) {
        self.classifier = classifier;
        self.context = Context::default();
    }
}
