//! The one interface of the models that say what is at a place in a picture.

use crate::data::{Label, Picture, Point};
use crate::error::Result;

pub trait Labeller: Send + Sync {
    /// `at` is on the picture, in its pixels. It blocks until the model has answered.
    fn label(&self, picture: &Picture, at: Point) -> Result<Label>;
}
