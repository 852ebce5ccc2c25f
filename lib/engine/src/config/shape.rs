//! What a key's value looks like, for editors and for deciding who may set it.

#[derive(Debug, Clone)]
pub enum Shape {
    /// It may name a file, a pipeline or code.
    Text,
    /// Words for a model, which are never more than words.
    Prose,
    Boolean,
    Whole,
    Number,
    /// A number with one of these units.
    Quantity(Vec<&'static str>),
    Choice(Vec<&'static str>),
    /// With its length, if that is fixed.
    List(Box<Shape>, Option<usize>),
    Mapping,
    Either(Vec<Shape>),
}

impl Shape {
    pub fn choice<T>(options: &[(&'static str, T)]) -> Self {
        Self::Choice(options.iter().map(|(name, _)| *name).collect())
    }

    /// Whether no value of it can lead to a file, a pipeline or code.
    pub fn is_harmless(&self) -> bool {
        match self {
            Self::Text | Self::Mapping => false,
            Self::List(item, _) => item.is_harmless(),
            Self::Either(shapes) => shapes.iter().all(Self::is_harmless),
            _ => true,
        }
    }
}
