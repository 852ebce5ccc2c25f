//! The operators. A new one is a file here and a line in each list below.

mod align;
mod areas;
mod attention;
mod audio;
mod caption;
mod crop;
mod events;
mod fixations;
mod freeze;
mod gaze;
pub(crate) mod label;
mod mentions;
mod notices;
mod onnx;
mod overlay;
pub mod overview;
mod python;
mod records;
mod redact;
mod saliency;
mod signal;
mod speakers;
mod surface;
mod transcribe;
mod transcript;
mod video;
mod visits;
mod window;
mod write;

use std::sync::OnceLock;

use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::{GraphText, OpKind};

use crate::operator::Definition;
use crate::operator::definition::{Configured, Graph};

pub use redact::{COVERED_FRAMES, Covering, Identifier, Identifiers, open_detector};

/// The built-in operators, in the order of the reference page.
fn built_in() -> Vec<OpKind<Configured>> {
    let definitions = [
        Definition::typed::<video::Video>(),
        Definition::typed::<audio::Sound>(),
        Definition::typed::<gaze::EyeTracker>(),
        Definition::typed::<transcript::Transcript>(),
        Definition::typed::<signal::Sensor>(),
        Definition::typed::<events::EventList>(),
        Definition::typed::<records::PushedRecords>(),
        Definition::typed::<notices::RunNotices>(),
        Definition::typed::<fixations::Fixations>(),
        Definition::typed::<areas::LabelByAreas>(),
        Definition::typed::<align::Align>(),
        Definition::typed::<crop::Crop>(),
        Definition::typed::<redact::Redact>(),
        Definition::typed::<surface::Surface>(),
        Definition::typed::<attention::AttentionMaps>(),
        Definition::typed::<freeze::Freeze>(),
        Definition::typed::<window::Windows>(),
        Definition::typed::<saliency::PredictMaps>(),
        Definition::typed::<speakers::FindSpeakers>(),
        Definition::typed::<transcribe::Transcribe>(),
        Definition::typed::<caption::Captioning>(),
        Definition::typed::<label::Labelling>(),
        Definition::typed::<onnx::OwnModel>(),
        Definition::typed::<visits::Visits>(),
        Definition::typed::<mentions::Mentions>(),
        Definition::typed::<overlay::Overlay>(),
        Definition::typed::<overview::KeepOverview>(),
        Definition::typed::<write::WriteFile>(),
        Definition::typed::<python::Python>(),
    ];
    definitions.into_iter().map(|Definition(kind)| kind).collect()
}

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
