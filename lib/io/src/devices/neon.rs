//! A Pupil Neon or Invisible. Its phone lists the sensors over HTTP, and sends each over RTSP.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::clock::device::DeviceClock;
use scanpath_engine::data::{Kind, Signal, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::network::causes;
use serde_json::Value;

use super::address::Host;
use super::first_report::{FirstReport, Unreported};
use super::reading::{Arrivals, Feed, Reading, Want, absent};
use super::track::{self, UNSTAMPED};
use crate::formats::gaze::scene_camera::{NEON_OR_INVISIBLE, Optics};
use crate::formats::gaze::{Sample, Space, mean, mean_pupil};
use crate::formats::signal::{NEON_IMU_CHANNELS, Selection, neon_packet};
use crate::media::{Arrival, Connection, Input, Wanted};

const PATIENCE: Duration = Duration::from_secs(5);
const MOST_REPLY_BYTES: u64 = 1 << 20;
const SPACE: Space = Space::FRAME_PIXELS.of(NEON_OR_INVISIBLE);

pub struct Neon {
    pub host: Host,
    /// What the phone says of each sensor that can be read over RTSP.
    sensors: Vec<Value>,
    clock: DeviceClock,
    unreported: Unreported,
}

fn fetch(host: &Host, path: &str) -> Result<Vec<u8>, String> {
    let client = reqwest::blocking::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        // The phone speaks plain HTTP, so the system's certificates need not be loaded.
        .tls_certs_only([])
        .timeout(PATIENCE)
        .build();
    let reply = client
        .and_then(|client| client.get(format!("http://{host}/{path}")).send()?.error_for_status())
        .map_err(|cause| causes(&cause.without_url()))?;
    let mut bytes = Vec::new();
    reply.take(MOST_REPLY_BYTES).read_to_end(&mut bytes).map_err(|cause| causes(&cause))?;
    Ok(bytes)
}

impl Neon {
    pub fn ask(host: &Host) -> Result<Arc<Self>> {
        let fault = |cause: &dyn std::fmt::Display| {
            Error::input(format!(
                "neon://{host}: no Neon answers there ({cause}); the Companion app shows its address under \
                 Streaming, and both must be on one network"
            ))
        };
        let reply = fetch(host, "api/status").map_err(|cause| fault(&cause))?;
        let status: Value = serde_json::from_slice(&reply).unwrap_or_default();
        let parts = status["result"].as_array().ok_or_else(|| fault(&"the answer is no status"))?;
        let sensors = parts.iter().filter(|part| part["model"] == "Sensor").map(|part| &part["data"]);
        let sensors = sensors.filter(|sensor| sensor["conn_type"] == "DIRECT" && sensor["connected"] == true);
        Ok(Arc::new(Self {
            host: host.clone(),
            sensors: sensors.cloned().collect(),
            clock: DeviceClock::followed(),
            unreported: Unreported::default(),
        }))
    }

    /// The RTSP address of a sensor. It uses the host that the user named, whichever address the phone gives
    /// for itself.
    fn address_of(&self, name: &str) -> Option<Input> {
        let sensor = self.sensors.iter().find(|sensor| sensor["sensor"] == name)?;
        let query = sensor["params"].as_str().map_or_else(|| format!("camera={name}"), str::to_owned);
        Some(Input::Stamped(format!("rtsp://{}:{}/?{query}", self.host.name, sensor["port"].as_u64()?)))
    }

    /// Reads the optics from the scene camera's calibration, which an Invisible does not have.
    fn optics(&self) -> Option<Optics> {
        Optics::of_neon_calibration(&fetch(&self.host, "calibration.bin").ok()?)
    }

    pub fn open(
        &self,
        want: &Want,
        connect: impl FnOnce(&Input, Wanted) -> Result<Arc<Connection>>,
    ) -> Result<Feed> {
        let address = format!("neon://{}", self.host);
        let clock = self.clock.clone();
        let (sensor, what) = match want.kind {
            Kind::Frames | Kind::Audio => ("world", "scene camera"),
            Kind::Gaze => ("gaze", "gaze"),
            Kind::Signal => ("imu", "IMU"),
            kind => return Ok(absent(format!("{address} sends no {kind}"))),
        };
        let Some(input) = self.address_of(sensor) else {
            return Ok(absent(format!("{address} offers no {what}, as when the glasses are not plugged in")));
        };
        let connection = connect(&input, want.track())?;
        let mut packets = Packets::default();
        let first_report = FirstReport::new(&self.unreported, want.kind == Kind::Frames);
        Ok(match want.kind {
            Kind::Gaze => {
                let space = want.gaze.space(SPACE);
                let optics = self.optics();
                track::feed(connection, want, clock, Some(first_report), move |arrival, arrivals| {
                    let sample = packets.payload(arrival, arrivals).as_deref().and_then(gaze);
                    match (sample, arrival.sender_time) {
                        (Some(sample), Some(stamp)) => {
                            arrivals.add(stamp, Reading::Gaze(sample, space, optics))
                        }
                        (None, _) => arrivals.tally.add("not-gaze", "packets that are not gaze"),
                        (_, None) => arrivals.tally.add("no-time", UNSTAMPED),
                    }
                    Ok(())
                })
            }
            Kind::Signal => {
                let selection = Selection::new(Path::new(&address), &NEON_IMU_CHANNELS, &want.signal)?;
                track::feed(connection, want, clock, None, move |arrival, arrivals| {
                    match packets.payload(arrival, arrivals).as_deref().and_then(neon_packet) {
                        Some((stamp, values)) => {
                            let values = selection.row(stamp, &values).values;
                            arrivals.add(
                                stamp,
                                Reading::Signal(Signal::new(stamp, selection.names.clone(), values)),
                            );
                        }
                        None => {
                            arrivals.tally.add("incomplete-sample", "packets that are no samples of an IMU")
                        }
                    }
                    Ok(())
                })
            }
            _ => track::media(connection, want, Some((clock, first_report))),
        })
    }
}

/// Takes RTP packets apart, and counts those that are missing between them.
#[derive(Default)]
struct Packets {
    /// The connection and RTP sequence number of the last packet.
    last: Option<(u32, u16)>,
}

impl Packets {
    fn payload(&mut self, arrival: &Arrival, arrivals: &mut Arrivals) -> Option<Vec<u8>> {
        let packet = arrival.text().bytes;
        let &[flags, _, high, low] = packet.first_chunk()?;
        let number = u16::from_be_bytes([high, low]);
        if let Some((_, last)) =
            self.last.replace((arrival.connection, number)).filter(|last| last.0 == arrival.connection)
        {
            let skipped =
                usize::try_from(number.wrapping_sub(last).wrapping_sub(1).cast_signed()).unwrap_or(0);
            // Packets that were lost to an overflow on this machine have been counted already.
            let counted: usize = arrivals.tally.dropped.values().sum();
            arrivals.tally.add_many(
                skipped.saturating_sub(counted),
                "not-received",
                "samples that the device skipped",
            );
        }
        let mut rest = packet.get(12 + 4 * usize::from(flags & 0x0f)..)?;
        if flags & 0x10 != 0 {
            let &[_, _, high, low] = rest.first_chunk()?;
            rest = rest.get(4 + 4 * usize::from(u16::from_be_bytes([high, low]))..)?;
        }
        let padding = if flags & 0x20 != 0 { usize::from(*rest.last()?) } else { 0 };
        Some(rest[..rest.len().checked_sub(padding)?].to_vec())
    }
}

/// Parses a gaze packet: big-endian x and y, then whether the glasses are worn. What follows depends on the
/// version, which the length tells.
fn gaze(bytes: &[u8]) -> Option<Sample> {
    let float = |at: usize| Some(f64::from(f32::from_be_bytes(*bytes.get(at..)?.first_chunk()?)));
    let point =
        |at: usize| Some([float(at)?, float(at + 4)?]).filter(|point| point.iter().all(|it| it.is_finite()));
    let is_worn = *bytes.get(8)? != 0;
    // This one version has the left eye first and then the right, instead of one point for both.
    let position = if bytes.len() == 17 { mean([point(0), point(9)]) } else { point(0) };
    let pupil = if bytes.len() >= 65 { mean_pupil([float(9), float(37)]) } else { None };
    Some(Sample { time: Time::ZERO, position: position.filter(|_| is_worn), pupil })
}
