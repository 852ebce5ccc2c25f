//! The times of a file's pictures, read from its packets without decoding them.

use scanpath_engine::data::Time;

use super::demuxer::Demuxer;
use crate::media::containers::marks::Mark;
use crate::media::containers::times::{counted, time_in};
use crate::media::input::Input;

/// No codec shows a picture more than this many packets after a later one.
const REORDERING: usize = 32;

/// The times in order, from the first picture at `origin`, at least until `enough` says so of a count and a
/// time. `None` if the packets do not tell, or are damaged, so that only decoding can.
pub fn read(input: &Input, origin: Time, enough: impl Fn(usize, Time) -> bool) -> Option<Vec<Time>> {
    input.file()?;
    let mut packets = Demuxer::open(input).ok().filter(|demuxer| !demuxer.track.decoding.is_irregular)?;
    let mut times = Vec::<Time>::new();
    let mut end = origin;
    // How many have been read since there were enough.
    let mut beyond = 0;
    while beyond <= REORDERING
        && let Some(packet) = packets.next()
    {
        if packet.is_damaged || matches!(packet.mark, Some(Mark::Place { is_key: false, .. })) {
            return None;
        }
        if packet.mark == Some(Mark::Hidden) {
            continue;
        }
        let in_file = time_in(&packet.segment, &packet.buffer)?;
        let time = counted(in_file, origin);
        if times.last().is_some_and(|&previous| !packet.may_follow(time, previous)) {
            return None;
        }
        packets.ledger().settle(packet.mark, Some(in_file));
        times.push(time);
        beyond += usize::from(enough(times.len(), time));
        end = end.max(in_file + packet.length());
    }
    times.sort_unstable();
    let has_ended = beyond <= REORDERING;
    let sure_until = if has_ended { Time::MAX } else { times[times.len() - 1 - REORDERING].after(origin) };
    let is_sound = times.first() == Some(&Time::ZERO)
        && times.windows(2).all(|pair| pair[0] < pair[1])
        && packets.ledger().take_before(sure_until).is_empty();
    if is_sound && has_ended {
        packets.track.report_end(origin..end);
    }
    is_sound.then_some(times)
}
