//! One track of a connection of GStreamer's, as readings.

use std::sync::Arc;
use std::time::Instant;

use scanpath_engine::clock::device::{DeviceClock, machine_time};
use scanpath_engine::data::Kind;
use scanpath_engine::error::Result;
use tokio_stream::StreamExt;

use super::first_report::FirstReport;
use super::reading::{Arrivals, Feed, Heard, Reading, Want};
use crate::media::{Arrival, Connection, Received};

pub const UNSTAMPED: &str = "frames or samples that came before the device had told its time";

/// Turns a track into a feed. `read` adds the readings that one arrival holds.
pub fn feed(
    connection: Arc<Connection>,
    want: &Want,
    clock: DeviceClock,
    mut first_report: Option<FirstReport>,
    mut read: impl FnMut(&Arrival, &mut Arrivals) -> Result<()> + Send + 'static,
) -> Feed {
    let input = connection.input.clone();
    let track = want.track();
    let overflow = want.overflow();
    let mut last = 0;
    Box::pin(connection.subscribe(track).map(move |received| {
        let mut arrivals = Arrivals::new(Instant::now(), &clock);
        match received? {
            Received::NoTrack => return Ok(Heard::Absent(format!("{input} has no {} track", track.name()))),
            Received::SocketOverflow(count) => {
                arrivals.tally.add_many(count, "overflow", Received::DATAGRAMS)
            }
            Received::Sample(arrival, lost) => {
                if std::mem::replace(&mut last, arrival.connection) != arrival.connection {
                    clock.reconnected();
                }
                arrivals.at = arrival.at;
                arrivals.tally.add_many(lost, "overflow", overflow);
                let ready = match &mut first_report {
                    Some(first_report) => first_report.release(arrival),
                    None => vec![arrival],
                };
                for arrival in ready {
                    arrivals.at = arrival.at;
                    read(&arrival, &mut arrivals)?;
                }
            }
        }
        Ok(Heard::Arrivals(arrivals))
    }))
}

/// Frames or sound. With no `sender`'s clock, they have the times that GStreamer gives them.
pub fn media(connection: Arc<Connection>, want: &Want, sender: Option<(DeviceClock, FirstReport)>) -> Feed {
    let input = connection.input.clone();
    let kind = want.kind;
    let is_stamped = sender.is_some();
    let (clock, first_report) = sender.unzip();
    feed(connection, want, clock.unwrap_or_default(), first_report, move |arrival, arrivals| {
        match if is_stamped { arrival.sender_time } else { Some(machine_time(arrival.at)) } {
            Some(stamp) if kind == Kind::Audio => arrivals.add(stamp, Reading::Sound(arrival.sound()?)),
            Some(stamp) => arrivals.add(stamp, Reading::Picture(arrival.picture(&input)?)),
            None => arrivals.tally.add("no-time", UNSTAMPED),
        }
        Ok(())
    })
}
