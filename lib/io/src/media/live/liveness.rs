//! Asks GStreamer's elements whether an input can wait.

use gst::prelude::*;
use gstreamer as gst;
use gstreamer_app::gst_base::BaseSrc;
use gstreamer_app::gst_base::prelude::BaseSrcExt;
use scanpath_engine::error::Result;

use crate::media::input::Input;
use crate::media::pipeline::build::{Decoding, Wanted};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Liveness {
    /// The input delivers all its data at the reader's pace, as a file does.
    Stored,
    /// The input can be held back, but comes over a network and may stall, as TCP does.
    Streamed,
    /// The input cannot wait for its reader.
    Live,
}

pub(crate) fn is_a_network_source(element: &gst::Element) -> bool {
    element
        .factory()
        .is_some_and(|factory| ["Source", "Network"].iter().all(|it| factory.klass().contains(it)))
}

/// `None` for a bin that must be started to tell.
fn of_element(source: &gst::Element) -> Option<Liveness> {
    let is_remote = is_a_network_source(source);
    match source.downcast_ref::<BaseSrc>() {
        Some(source) if source.is_live() => Some(Liveness::Live),
        // A network source with an `is-live` property that is not set reads files from a server.
        Some(source) if is_remote && source.find_property("is-live").is_none() => Some(Liveness::Streamed),
        Some(_) => Some(Liveness::Stored),
        None => is_remote.then_some(Liveness::Live),
    }
}

/// Finds out whether `input` is live, without connecting to it.
pub fn liveness(input: &Input, wanted: Wanted) -> Result<Liveness> {
    match input {
        Input::File(_) | Input::Log => Ok(Liveness::Stored),
        Input::Stamped(_) => Ok(Liveness::Live),
        Input::Uri(uri) => {
            crate::media::init()?;
            let source = gst::Element::make_from_uri(gst::URIType::Src, uri, None).ok();
            let is_stored = source.as_ref().and_then(of_element) == Some(Liveness::Stored);
            Ok(if is_stored { Liveness::Stored } else { Liveness::Live })
        }
        Input::Description(_) => {
            let decoding = Decoding::build(input, &[wanted])?;
            let pipeline = &decoding.pipeline.0;
            let sources = decoding.pipeline.0.children();
            let sources = sources.iter().filter(|element| {
                element.factory().is_some_and(|factory| factory.klass().contains("Source"))
            });
            Ok(match sources.filter_map(of_element).max().unwrap_or(Liveness::Stored) {
                Liveness::Stored
                    if pipeline.set_state(gst::State::Paused) == Ok(gst::StateChangeSuccess::NoPreroll) =>
                {
                    Liveness::Live
                }
                known => known,
            })
        }
    }
}

/// Refuses a description that GStreamer cannot build, without starting it.
pub fn check_description(input: &Input, wanted: Wanted) -> Result<()> {
    if matches!(input, Input::Description(_)) {
        Decoding::build(input, &[wanted])?;
    }
    Ok(())
}
