//! All that the check and the planner must know of a node before it opens.

use std::path::PathBuf;

use scanpath_engine::data::Kind;
use scanpath_engine::graph::{InputPort, OutputPort, Ports};
use scanpath_io::recording::StreamKeys;

use super::names::NameList;

/// What becomes of the messages that a node is too slow for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum WhenSlow {
    /// The messages wait, and hold their source back.
    #[default]
    Wait,
    /// Only the newest waits. The others are counted as dropped.
    Newest,
    /// As `Newest` in a run that has a live source, and else as `Wait`.
    NewestIfLive,
}

/// What a node does with the pixels of the frames that it reads.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum PixelUse {
    /// The node reads no pixels. At most, it passes them on.
    Nothing,
    /// The node reads some frames on a thread, and each is decoded when it is read.
    OnDemand,
    /// The node reads only the pixels of windows, at their `size`.
    AtWindowSize,
    /// It looks closely at a part of a window's frames, so a small copy will not do.
    Detail,
    /// The node reads every frame, so the source decodes them ahead while the node works.
    #[default]
    EveryFrame,
    /// The node writes frames to a run log, and so needs their compressed packets.
    Packets,
}

/// What a node does with news of a fixation that has not ended.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ongoing {
    #[default]
    Ignores,
    /// It labels the fixation so far, for a later node that uses that.
    Passes,
    Uses,
    /// In a live run it labels a fixation by its beginning, so that the model need not wait for its end.
    UsesIfLive,
}

/// What the run supplies to a built-in source.
#[derive(Clone, Default)]
pub enum Supply {
    #[default]
    Nothing,
    /// One of the recording's streams. With `is_pushed`, a server's clients send it instead.
    Stream {
        op: &'static str,
        keys: Box<StreamKeys>,
        is_pushed: bool,
    },
    Notices,
}

/// What a node takes, gives and needs. A node with no inputs is a source.
#[derive(Clone, Default)]
#[must_use]
pub struct Declaration {
    pub(crate) ports: Ports,
    pub(crate) pixels: PixelUse,
    pub(crate) when_slow: WhenSlow,
    pub(crate) supply: Supply,
    pub(crate) ongoing: Ongoing,
    pub(crate) runs_a_model: bool,
    pub(crate) is_live: bool,
    pub(crate) stops_early: bool,
    /// Whether the pixels that it reads leave the run, in a file or over a network.
    pub(crate) gives_pictures_out: bool,
    /// Whether the node redraws the frames that it reads, so that their text could not be found again.
    pub(crate) redraws: bool,
    /// The people whose names it takes out.
    pub(crate) names: Option<NameList>,
    /// The file of areas that it reads.
    pub(crate) areas: Option<PathBuf>,
    /// `Some` if the node can learn labels from examples. It holds the node's table or choices.
    pub(crate) learns_from: Option<Examples>,
}

#[derive(Clone)]
pub struct Examples {
    pub table: Option<PathBuf>,
    /// The names that it chooses from without a table.
    pub choices: Vec<String>,
}

impl Declaration {
    /// Makes a declaration with no inputs and no outputs.
    pub fn new() -> Self {
        Self::default()
    }

    /// One input that takes any of `reads`, and one output.
    pub fn from_to(reads: &'static [Kind], emits: Kind) -> Self {
        Self::new().input(InputPort::new("stream", reads)).output(emits)
    }

    /// Adds an input. Inputs are numbered from 0, and a bare `in: NODE` names the first.
    pub fn input(mut self, port: InputPort) -> Self {
        self.ports.inputs.push(port);
        self
    }

    /// Its one input takes any number of streams, as in `in: [a, b]`, which are numbered from 0.
    pub fn repeating(mut self) -> Self {
        self.ports.repeats = true;
        self
    }

    /// Sets output 0, whose stream has the node's name.
    pub fn output(mut self, kind: Kind) -> Self {
        self.ports.outputs.retain(|port| port.name.is_some());
        self.ports.outputs.insert(0, OutputPort { name: None, kind });
        self
    }

    /// Adds a further output, whose stream is `NODE.name`.
    pub fn named_output(mut self, name: &'static str, kind: Kind) -> Self {
        self.ports.outputs.push(OutputPort { name: Some(name), kind });
        self
    }

    /// It writes this file, which [`Outputs::create`](super::typed::Outputs::create) makes. If it reads
    /// pixels, it gets them without what their recording hides.
    pub fn writes(mut self, path: impl Into<PathBuf>) -> Self {
        self.ports.writes = Some(path.into());
        self.gives_pictures_out = true;
        self
    }

    /// It reads no pixels, so frames need not be decoded for it.
    pub fn reads_no_pixels(self) -> Self {
        self.pixels(PixelUse::Nothing)
    }

    pub(crate) fn is_pushed(&self) -> bool {
        matches!(self.supply, Supply::Stream { is_pushed: true, .. })
    }

    pub(crate) fn pixels(self, pixels: PixelUse) -> Self {
        Self { pixels, ..self }
    }

    /// Sets what becomes of the messages that it is too slow for.
    pub fn when_slow(self, when_slow: WhenSlow) -> Self {
        Self { when_slow, ..self }
    }

    /// Marks the node as one that gains much from a GPU, which batch schedulers want to know.
    pub fn runs_a_model(self) -> Self {
        Self { runs_a_model: true, ..self }
    }

    /// It is a source that cannot wait. See [`LiveStream`](super::typed::LiveStream).
    pub fn live(self) -> Self {
        Self { is_live: true, ..self }
    }

    /// Lets the node abandon its queued input when the run is stopped, unless that is quickly processed.
    pub fn stops_early(self) -> Self {
        Self { stops_early: true, ..self }
    }
}
