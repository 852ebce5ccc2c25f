//! Works out, once, what the provenance of a run in an earlier store does not say.

use tonic::Status;

use super::viewed::Viewed;
use crate::data::{Kind, Time};
use crate::notices::quietly;
use crate::recording::{Hiding, Sources, StreamClock};
use crate::run::Anchor;
use crate::server::hub::Hub;
use crate::server::proto;
use crate::server::provenance::{Hidden, Provenance};

/// Of a run in a store of version 1, which kept only the names of its graph and recording.
pub fn inferred(hub: &Hub, record: &proto::Run) -> Result<Provenance, Status> {
    let mut plan = hub.library()?.plan(&record.graph, &record.recording, &record.params)?;
    plan.request.span.start =
        Time::from_seconds(record.start).filter(|&start| start > Time::ZERO).unwrap_or(Time::MIN);
    plan.request.as_of.changes = Some(0);
    let live_id = record.live.then_some(record.id.as_str());
    let mut provenance = Provenance::new(&plan, &plan.check()?, &record.params, live_id, Hidden::new());
    provenance.is_inferred = true;
    provenance.uses_corrections = false;
    hub.store.save_provenance(&record.id, &provenance)?;
    Ok(provenance)
}

/// Gives a provenance that has no anchors those of the recording's usual streams, and says what its pictures lack.
pub fn complete(viewed: &mut Viewed) -> Result<(), Status> {
    let Some(provenance) = viewed.provenance.as_ref().filter(|provenance| provenance.anchors.is_none())
    else {
        return Ok(());
    };
    let recording = viewed.request().ok().and_then(|request| request.recording);
    let then = quietly(|| Sources::open(recording.as_deref(), &[], &provenance.as_of()));
    let clock = then.and_then(|sources| sources.clock("gaze")).unwrap_or_default();
    let anchor = |feed: &std::sync::Arc<crate::server::feed::Feed>| match feed.holds(Kind::Captions) {
        true => (feed.name.clone(), Anchor { stream: "video".to_owned(), clock: StreamClock::default() }),
        false => (feed.name.clone(), Anchor { stream: "gaze".to_owned(), clock }),
    };
    let correctable =
        viewed.run.feeds.iter().filter(|feed| feed.holds(Kind::Captions) || feed.holds(Kind::Events));
    let anchors = correctable.map(anchor).collect();

    // It had what recording.yaml hides, if that is unchanged. It covered no text.
    let unchanged = recording.as_deref().filter(|_| viewed.plan().is_ok());
    let written = unchanged.and_then(|path| quietly(|| Sources::as_written(path)?.hidden()).ok());
    let uncovered = |(camera, hiding)| (camera, Hiding { is_scan: false, ..hiding });
    let hidden = written.into_iter().flatten().map(uncovered).collect();
    let shows_text = provenance.is_built_in(&viewed.record.graph, &["ultrasound", "overlay"]);

    if let Some(provenance) = &mut viewed.provenance {
        provenance.anchors = Some(anchors);
        provenance.hidden = hidden;
        provenance.shows_text = shows_text;
        // Without its recording, it is worked out again when that is back.
        if recording.is_some() || viewed.record.recording.is_empty() {
            viewed.hub.store.save_provenance(&viewed.record.id, provenance)?;
        }
    }
    Ok(())
}
