use super::Time;

/// What a user's own operator has to say about a stretch of time.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub start: Time,
    pub end: Time,
    /// None has a name in [`Self::RESERVED`].
    pub fields: serde_json::Map<String, serde_json::Value>,
}

impl Record {
    /// What outputs put beside a record's own fields.
    pub const RESERVED: [&str; 5] = ["recording", "stream", "seq", "start", "end"];

    pub fn json(&self) -> String {
        serde_json::to_string(&self.fields).expect("its keys are text")
    }
}
