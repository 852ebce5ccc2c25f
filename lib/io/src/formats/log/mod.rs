//! Run logs: MCAP files with a channel of protobuf messages for each stream.

mod about;
mod convert;
mod preview;
mod reader;
mod writer;

pub use about::{About, LoggedCamera};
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
/// The prefix that turns the name of a stream of frames into that of its preview.
const PREVIEW: &str = "scanpath/preview/";
/// The channels that every log has.
const DROPS: &str = "scanpath/drops";
const CHANGES: &str = "scanpath/params";
const NOTICES: &str = "scanpath/notices";
