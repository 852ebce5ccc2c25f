//! Run logs: MCAP files with a channel of protobuf messages for each stream.

mod convert;
mod reader;
mod writer;

pub use convert::{frame_record, record};
pub use reader::{Channel, Log, Records, is_log};
pub use writer::LogWriter;

#[allow(clippy::all, clippy::pedantic)]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/scanpath.log.v1.rs"));
}

/// MCAP's header has a `profile`, which is this followed by the version of the log.
const PROFILE: &str = "scanpath/";
const VERSION: u32 = 1;
const PACKAGE: &str = "scanpath.log.v1.";
/// The channels that every log has.
const DROPS: &str = "scanpath/drops";
const NOTICES: &str = "scanpath/notices";
