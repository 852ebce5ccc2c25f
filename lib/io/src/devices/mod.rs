//! Live trackers and other senders. Each gives readings that are stamped by its own clock.

mod address;
mod first_report;
pub mod lsl;
mod neon;
mod pupil;
mod reading;
mod track;

use std::sync::Arc;

pub use address::Address;
pub use reading::{Arrivals, Feed, Heard, Reading, Want};
pub use scanpath_engine::clock::device::{DeviceClock, machine_time};

use crate::media::{Connection, Input, Wanted};
use scanpath_engine::data::Kind;
use scanpath_engine::error::Result;

/// The live inputs of one run. Its sources share them, so that nothing is connected to twice.
#[derive(Default)]
pub struct Connections {
    media: Vec<Arc<Connection>>,
    neons: Vec<Arc<neon::Neon>>,
    pupils: Vec<Arc<pupil::Pupil>>,
}

/// Returns the entry of `known` that `fits`. If there is none, it adds a new one.
fn shared<T>(
    known: &mut Vec<Arc<T>>,
    fits: impl Fn(&T) -> bool,
    new: impl FnOnce() -> Result<Arc<T>>,
) -> Result<Arc<T>> {
    if !known.iter().any(|one| fits(one)) {
        known.push(new()?);
    }
    Ok(known.iter().rfind(|one| fits(one)).expect("one fits or has been added").clone())
}

impl Connections {
    /// The connection to an input of GStreamer's that can give the track.
    pub fn media(&mut self, input: &Input, wanted: Wanted) -> Result<Arc<Connection>> {
        let fits = |known: &Connection| known.input == *input && known.can_give(wanted);
        shared(&mut self.media, fits, || Ok(Connection::new(input)))
    }

    /// One stream of a live input. It blocks while it asks a device what it has. All streams of a run must be
    /// opened before any is read.
    pub fn open(&mut self, input: &Input, want: &Want) -> Result<Feed> {
        match Address::of(input)? {
            Some(Address::Lsl(name)) => lsl::open(&name, want),
            Some(Address::Neon(host)) => {
                let neon = shared(&mut self.neons, |known| known.host == host, || neon::Neon::ask(&host))?;
                neon.open(want, |input, wanted| self.media(input, wanted))
            }
            Some(Address::Pupil(host)) => {
                shared(&mut self.pupils, |known| known.host == host, || Ok(pupil::Pupil::new(&host)))?
                    .open(want)
            }
            None if matches!(want.kind, Kind::Frames | Kind::Audio) => {
                Ok(track::media(self.media(input, want.track())?, want, None))
            }
            None => Err(input.fault("this stream must be a file, or a device such as `lsl://NAME`")),
        }
    }
}
