//! The types of ports.

use crate::data::Kind;

/// What has been added to frames, and so to the windows made of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Carries {
    Gaze,
    Audio,
    Words,
    Map,
    /// On gaze: whether each sample is a fixation.
    Movement,
}

impl Carries {
    /// Its name in a message, and how frames come by it.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Gaze => ("gaze", "put an `align` node with a `gaze` input before it"),
            Self::Audio => ("audio", "put an `align` node with an `audio` input before it"),
            Self::Words => ("words", "put an `align` node with a `words` input before it"),
            Self::Movement => ("fixations", "put a `fixations` node before it"),
            Self::Map => ("attention maps", "put an `attention` node before it"),
        }
    }
}

#[derive(Debug, Clone)]
pub struct StreamType {
    pub kind: Kind,
    pub carries: Vec<Carries>,
}

#[derive(Debug, Clone)]
pub struct InputPort {
    pub name: &'static str,
    pub accepts: &'static [Kind],
    /// What frames must carry to be of use here.
    pub needs: Option<Carries>,
    pub optional: bool,
    /// What the node's output carries when this port is connected.
    pub gives: Option<Carries>,
    /// An output that it reads instead of the main one, from a node that has it.
    pub prefers: Option<&'static str>,
}

impl InputPort {
    pub fn new(name: &'static str, accepts: &'static [Kind]) -> Self {
        Self { name, accepts, needs: None, optional: false, gives: None, prefers: None }
    }

    /// What it takes, in words.
    pub fn describe(&self) -> String {
        let kinds = Vec::from_iter(self.accepts.iter().map(ToString::to_string)).join(", ");
        let needs = self.needs.map(|carried| format!(" that carry {}", carried.describe().0));
        format!("{kinds}{}{}", needs.unwrap_or_default(), if self.optional { " (optional)" } else { "" })
    }

    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub fn needs(self, carries: Carries) -> Self {
        Self { needs: Some(carries), ..self }
    }

    pub fn gives(self, carries: Carries) -> Self {
        Self { gives: Some(carries), ..self }
    }
}

#[derive(Debug, Clone)]
pub struct OutputPort {
    /// `None` for the main output, which is named after its node.
    pub name: Option<&'static str>,
    pub kind: Kind,
}

/// Outputs keep whatever the first input carries.
#[derive(Debug, Clone, Default)]
pub struct Ports {
    pub inputs: Vec<InputPort>,
    /// Whether its first input can be given any number of streams.
    pub repeats: bool,
    pub outputs: Vec<OutputPort>,
    /// The file that the node writes, as the graph gives it.
    pub writes: Option<std::path::PathBuf>,
}

impl Ports {
    pub fn new(inputs: impl Into<Vec<InputPort>>, output: Kind) -> Self {
        Self {
            inputs: inputs.into(),
            outputs: vec![OutputPort { name: None, kind: output }],
            ..Self::default()
        }
    }

    pub fn and_output(mut self, name: &'static str, kind: Kind) -> Self {
        self.outputs.push(OutputPort { name: Some(name), kind });
        self
    }
}
