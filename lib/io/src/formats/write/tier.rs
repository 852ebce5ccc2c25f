//! One row of an annotation file.

use scanpath_engine::data::Time;

pub struct Annotation {
    pub start: Time,
    pub end: Time,
    pub text: String,
}

pub struct Tier {
    pub name: String,
    pub speaker: Option<String>,
    /// Whether its annotations have no length.
    pub has_points: bool,
    pub annotations: Vec<Annotation>,
}
