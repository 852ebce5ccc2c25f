//! What a run log keeps of the recording that it was made from, so that a replay is cropped and corrected
//! alike.

use std::collections::BTreeMap;

use scanpath_engine::data::{Rect, Size};
use serde::{Deserialize, Serialize};

use crate::formats::study::corrections::Correction;

/// The name of the MCAP metadata record, and its one key, whose value is JSON.
pub(super) const RECORD: &str = "scanpath/recording";
pub(super) const KEY: &str = "json";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    /// The cameras, by the names of their channels.
    pub cameras: BTreeMap<String, LoggedCamera>,
    /// For each channel: what the recording called the stream that it comes from.
    pub streams: BTreeMap<String, String>,
    /// Corrected labels, captions and areas, with their times on the log's clock. Other corrections are
    /// already applied to the messages.
    pub corrections: Vec<Correction>,
    /// The nodes that labelled each fixation from its beginning, as a live run does.
    pub labelled_early: Vec<String>,
}

/// Its rectangles are in the pixels of the camera's first frame.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoggedCamera {
    pub first_size: Option<Size>,
    pub crop: Option<Rect>,
    pub stated_region: Option<Rect>,
    pub is_scan: bool,
}
