//! What a key's value looks like, for editors and for deciding who may set it.

#[derive(Debug, Clone)]
pub enum Shape {
    /// Free text, which may name a file, a pipeline or code.
    Text,
    /// Text for a model, such as a prompt. It is never used as a path or as code.
    Prose,
    Boolean,
    Whole,
    Number,
    /// A number with one of these units.
    Quantity(Vec<&'static str>),
    Choice(Vec<&'static str>),
    /// A list of items of one shape, with its length if that is fixed.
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
