/// What models see at a place in a picture, as two vectors of length 1. Any labels can be found from them.
#[derive(Debug, Clone, PartialEq)]
pub struct Features {
    /// How the place looks. It is compared with examples.
    pub appearance: Vec<f32>,
    /// What the place shows. It is compared with names.
    pub meaning: Vec<f32>,
}

impl Features {
    /// Values are whole multiples of one over this, so that 16 bits hold them exactly.
    pub const STEPS: f32 = i16::MAX as f32;

    /// Rounds the values to [`Self::STEPS`].
    pub fn new(appearance: &[f32], meaning: &[f32]) -> Self {
        let rounded = |value: &f32| (value * Self::STEPS).round() / Self::STEPS;
        Self {
            appearance: appearance.iter().map(rounded).collect(),
            meaning: meaning.iter().map(rounded).collect(),
        }
    }
}
