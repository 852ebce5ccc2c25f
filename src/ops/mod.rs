//! The operators. A new one is a file here and a line in the list below.

use std::sync::OnceLock;

use crate::error::{Error, Result};
use crate::graph::{GraphText, OpKind};
use crate::operator::Definition;
use crate::operator::definition::{Configured, Graph};

macro_rules! operators {
    ($($module:ident::$operator:ident,)*) => {
        $(mod $module;)*

        fn built_in() -> Vec<OpKind<Configured>> {
            vec![$(Definition::typed::<$module::$operator>().0),*]
        }
    };
}

operators! {
    video::Video,
    audio::Sound,
    gaze::EyeTracker,
    transcript::Transcript,
    signal::Sensor,
    events::EventList,
    notices::RunNotices,
    fixations::Fixations,
    areas::LabelByAreas,
    align::Align,
    crop::Crop,
    redact::Redact,
    surface::Surface,
    attention::AttentionMaps,
    freeze::Freeze,
    window::Windows,
    saliency::PredictMaps,
    speakers::FindSpeakers,
    transcribe::Transcribe,
    caption::Captioning,
    label::Labelling,
    overlay::Overlay,
    overview::KeepOverview,
    write::WriteFile,
    python::Python,
}

pub use redact::{COVERED_FRAMES, Covering, Identifier, Identifiers, open_detector};

static CATALOG: OnceLock<Vec<OpKind<Configured>>> = OnceLock::new();

pub fn catalog() -> &'static [OpKind<Configured>] {
    CATALOG.get_or_init(built_in)
}

/// Adds a program's own operators, which can be done once. One that has a built-in one's name takes its
/// place, so that a program goes on working when a release adds an operator of that name.
pub fn register(definitions: impl IntoIterator<Item = Definition>) -> Result<()> {
    let mut own: Vec<OpKind<Configured>> = Vec::new();
    for Definition(kind) in definitions {
        if own.iter().any(|other| other.name == kind.name) {
            return Err(Error::failed(format!("there are two operators called `{}`", kind.name)));
        }
        own.push(kind);
    }
    let mut all = built_in();
    all.retain(|kind| own.iter().all(|other| other.name != kind.name));
    all.extend(own);
    CATALOG.set(all).map_err(|_| Error::failed("operators have been registered already"))
}

/// Checks `graph` with the `settings` of `--set`.
pub fn check(graph: &GraphText, settings: &[String]) -> Result<Graph> {
    Graph::check(graph, settings, catalog())
}
