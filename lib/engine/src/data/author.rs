/// Who or what gave a label or a caption.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    /// Somebody has corrected or confirmed it, which is final.
    Person,
    /// Areas of interest.
    Area,
    /// A model.
    Model,
}

impl Author {
    /// As the field `by` has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Person => "person",
            Self::Area => "area",
            Self::Model => "model",
        }
    }

    #[doc(hidden)]
    pub fn named(name: &str) -> Option<Self> {
        [Self::Person, Self::Area, Self::Model].into_iter().find(|author| author.name() == name)
    }
}
