//! The times of a file's pictures, read from its packets without decoding them.

use std::time::Duration;

use gstreamer as gst;
use scanpath_engine::data::Time;

use super::containers::marks::Mark;
use super::containers::times::{USUAL_LENGTH, counted, is_shown, time_of};
use super::input::Input;
use super::pipeline::build::Wanted;
use super::pipeline::track::Track;
use super::units::Framing;

/// No codec shows a picture more than this many packets after a later one.
const REORDERING: usize = 32;

/// `None` if the packet itself shows that it is damaged.
fn check(sample: &gst::Sample) -> Option<()> {
    let (caps, packet) = (sample.caps()?.structure(0)?, sample.buffer()?.map_readable().ok()?);
    match caps.name().as_str() {
        _ if let Some(framing) = Framing::of(caps) => framing.split(&packet, |_| Some(())),
        "image/jpeg" => packet.starts_with(b"\xff\xd8").then_some(()),
        "video/x-raw" => Some(()),
        _ => (!packet.starts_with(&[0; 8])).then_some(()),
    }
}

/// The times in order, from the first picture at `origin`, at least until `enough` says so of a count and a
/// time. `None` if the packets do not tell, or are damaged, so that only decoding can.
pub fn read(input: &Input, origin: Time, enough: impl Fn(usize, Time) -> bool) -> Option<Vec<Time>> {
    input.file()?;
    let mut packets =
        Track::start(input, Wanted::Packets).ok().filter(|track| !track.decoding.is_irregular)?;
    let (mut times, mut beyond, mut end) = (Vec::<Time>::new(), 0, origin);
    while beyond <= REORDERING
        && let Some(sample) = packets.next_sample()
    {
        check(&sample)?;
        let buffer = sample.buffer()?;
        if matches!(Mark::on(buffer), Some(Mark::Place { is_key: false, .. })) {
            return None;
        } else if is_shown(&sample)? {
            let (in_file, length) = (time_of(&sample)?, buffer.duration().map_or(USUAL_LENGTH, Into::into));
            let (time, furthest_back) = (counted(in_file, origin), Duration::from_secs(1).max(8 * length));
            times.last().is_none_or(|&previous| time + furthest_back >= previous).then_some(())?;
            packets.decoding.ledger.settle(&sample);
            times.push(time);
            (beyond, end) = (beyond + usize::from(enough(times.len(), time)), end.max(in_file + length));
        }
    }
    times.sort_unstable();
    let has_ended = beyond <= REORDERING;
    let sure_until = if has_ended { Time::MAX } else { times[times.len() - 1 - REORDERING].after(origin) };
    let is_sound = times.first() == Some(&Time::ZERO)
        && times.windows(2).all(|pair| pair[0] < pair[1])
        && packets.decoding.ledger.take_before(sure_until).is_empty();
    if is_sound && has_ended {
        packets.report_end(origin..end);
    }
    is_sound.then_some(times)
}
