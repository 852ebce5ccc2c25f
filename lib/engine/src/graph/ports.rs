//! The types of ports.

use crate::data::Kind;

/// What has been added to a stream's messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Carries {
    /// On frames: what came by the input of `align` that has this name.
    Attached(&'static str),
    /// On frames and windows: that their gaze is that of several viewers.
    Viewers,
    /// On frames: attention maps.
    Map,
    /// On gaze: whether each sample is a fixation.
    Movement,
    /// On events or gaze: what was looked at.
    Label,
    /// On events: a label, with how sure a model is of it.
    ScoredLabel,
    /// On frames, windows, words or sound: that they have been through a port that [hides](InputPort::hides).
    Redacted,
}

impl Carries {
    pub const GAZE: Self = Self::Attached("gaze");

    /// Its name in a message, and how a stream comes by it.
    pub fn describe(self) -> (&'static str, String) {
        match self {
            Self::Attached(input) => (input, format!("put an `align` node with a `{input}` input before it")),
            Self::Viewers => ("several viewers", "give an `align` node a list for `gaze`".to_owned()),
            Self::Movement => ("fixations", "put a `fixations` node before it".to_owned()),
            Self::Label | Self::ScoredLabel => {
                ("labels", "put a `label` or `areas` node before it".to_owned())
            }
            Self::Redacted => ("redaction", "put a `redact` node before it".to_owned()),
            Self::Map => ("attention maps", "put an `attention` node before it".to_owned()),
        }
    }
}

/// One input of an operator.
#[derive(Debug, Clone)]
pub struct InputPort {
    #[doc(hidden)]
    pub name: &'static str,
    #[doc(hidden)]
    pub accepts: Vec<Kind>,
    /// What frames must carry to be of use here.
    #[doc(hidden)]
    pub needs: Option<Carries>,
    #[doc(hidden)]
    pub is_optional: bool,
    #[doc(hidden)]
    pub is_list: bool,
    /// What the node's output carries when this port is connected.
    #[doc(hidden)]
    pub gives: Option<Carries>,
    /// An output that it reads instead of the main one, from a node that has it.
    #[doc(hidden)]
    pub prefers: Option<&'static str>,
    /// Whether the node cuts a part of the picture away, which clients must then not see.
    #[doc(hidden)]
    pub crops: bool,
    /// Whether the node's frames must not carry yet what this port gives them.
    #[doc(hidden)]
    pub must_be_first: bool,
    /// Whether the node would take the gaze of several viewers for one person's.
    #[doc(hidden)]
    pub is_for_one_viewer: bool,
}

impl InputPort {
    /// An input that must be given one stream, of a kind that it `accepts`.
    pub fn new(name: &'static str, accepts: &[Kind]) -> Self {
        Self {
            name,
            accepts: accepts.into(),
            needs: None,
            is_optional: false,
            is_list: false,
            gives: None,
            prefers: None,
            crops: false,
            must_be_first: false,
            is_for_one_viewer: false,
        }
    }

    /// Makes the input optional.
    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    /// Makes the input take any number of streams, as in `signals: [imu, ecg]`. They are numbered after all
    /// other inputs.
    pub fn list(self) -> Self {
        Self { is_list: true, ..self.optional() }
    }

    /// Declares that the node redacts these frames, words or audio. A server then neither stores nor serves
    /// the unredacted streams.
    pub fn hides(self) -> Self {
        self.gives(Carries::Redacted)
    }

    #[doc(hidden)]
    pub fn needs(self, carries: Carries) -> Self {
        Self { needs: Some(carries), ..self }
    }

    #[doc(hidden)]
    pub fn gives(self, carries: Carries) -> Self {
        Self { gives: Some(carries), ..self }
    }

    #[doc(hidden)]
    pub fn for_one_viewer(self) -> Self {
        Self { is_for_one_viewer: true, ..self }
    }

    /// What it takes, in words.
    #[doc(hidden)]
    pub fn describe(&self) -> String {
        let mut text = Vec::from_iter(self.accepts.iter().map(ToString::to_string)).join(", ");
        text.extend(self.needs.map(|carried| format!(" that carry {}", carried.describe().0)));
        text + match (self.is_list, self.is_optional) {
            (true, _) => " (a list, optional)",
            (false, true) => " (optional)",
            (false, false) => "",
        }
    }
}

#[derive(Debug, Clone)]
pub struct OutputPort {
    /// `None` for the main output, which is named after its node.
    pub name: Option<&'static str>,
    pub kind: Kind,
}

/// What the graph's check needs to know of a node. Outputs keep what a first input of their kind carries.
#[derive(Debug, Clone, Default)]
pub struct Ports {
    pub inputs: Vec<InputPort>,
    /// Whether `in` is a list of any length, whose further streams go to the last input.
    pub repeats: bool,
    pub outputs: Vec<OutputPort>,
    /// Whether its outputs are of whichever kind its first input is.
    pub keeps_kind: bool,
    /// The file that the node writes, as the graph gives it.
    pub writes: Option<std::path::PathBuf>,
    /// Whether its key `video` names a camera's node.
    pub names_a_camera: bool,
    /// Whether its keys say where its stream comes from.
    pub has_own_input: bool,
}

/// The fields that earlier nodes have added to the messages of a stream of `kind`.
pub fn added_fields(kind: Kind, carries: &[Carries]) -> Vec<&'static str> {
    let fields = |carried: &Carries| match *carried {
        Carries::Attached(input) if kind == Kind::Frames => vec![input],
        Carries::Movement => vec!["kind"],
        Carries::Label if kind == Kind::Gaze => vec!["label"],
        Carries::Label => vec!["by", "label"],
        Carries::ScoredLabel => vec!["by", "label", "probability"],
        _ => Vec::new(),
    };
    let mut fields = Vec::from_iter(carries.iter().flat_map(fields));
    // The columns' order does not depend on the order of the `align` nodes.
    fields.sort_by_key(|&field| {
        ["gaze", "audio", "words"].iter().position(|&usual| usual == field).ok_or(field)
    });
    fields.dedup();
    fields
}
