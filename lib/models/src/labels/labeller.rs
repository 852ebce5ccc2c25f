//! The one interface of the models that say what is at a place in a picture.

use futures_util::future::BoxFuture;
use scanpath_engine::data::{Label, Picture, Point};
use scanpath_engine::error::Result;

/// It gives `None` if a request to an endpoint was given up.
pub type Request = BoxFuture<'static, Result<Option<Label>>>;

pub enum Answer {
    Known(Label),
    /// Several requests may run at once, and end in any order.
    Pending(Request),
}

pub trait Labeller: Send {
    /// `at` is on the picture, in its pixels. Places are given in the order of their times.
    fn label(&mut self, picture: &Picture, at: Point) -> Result<Answer>;
}
