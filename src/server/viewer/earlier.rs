//! Works out, once, what the provenance of a run in an earlier store does not say.

use scanpath_engine::data::Time;
use tonic::Status;

use crate::server::hub::Hub;
use crate::server::proto;
use crate::server::provenance::{Hidden, Provenance};

/// Infers the provenance of a run in a store of version 1, which kept only the names of its graph and
/// recording.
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
