use super::Time;

/// Something that lasts a while, such as a freeze or a fixation.
#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub start: Time,
    pub end: Time,
    pub kind: std::borrow::Cow<'static, str>,
    /// Where it was, in fractions of the frame.
    pub centre: Option<[f64; 2]>,
}
