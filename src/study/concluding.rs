//! What follows the runs of a batch.

use scanpath_engine::error::Result;

use super::labelling::relabel::name_batch_together;
use crate::batch::{Batch, Found, TABLE};

/// Gives things one name in `all` recordings, and renews the table of all. It gives that table's number of lines,
/// or `None` if an earlier one stays because no recording is done. A batch that `is_a_part` names nothing
/// until the other parts are done.
pub fn conclude(batch: &Batch, all: &[Found], is_a_part: bool) -> Result<Option<u64>> {
    let done = Vec::from_iter(all.iter().filter(|recording| batch.is_done(recording)));
    if done.is_empty() && batch.results.0.join(TABLE).exists() {
        return Ok(None);
    }
    let is_complete = done.len() == all.len();
    if !is_a_part || is_complete {
        name_batch_together(&batch.results.0)?;
    }
    if is_complete {
        batch.forget_views();
    }
    batch.results.collect(done.iter().map(|recording| recording.name.as_str())).map(Some)
}
