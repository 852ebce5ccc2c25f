//! The times of a file's pictures, read from its packets without decoding them.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

use scanpath_engine::data::Time;
use scanpath_engine::locks::lock;

use super::demuxer::Demuxer;
use crate::media::containers::marks::Mark;
use crate::media::containers::times::{counted, time_in};
use crate::media::input::Input;

/// No codec shows a picture more than this many packets after a later one.
const REORDERING: usize = 32;

const MOST_REMEMBERED: usize = 32;

/// A file with its length and when it was written, and the time of its first picture.
type Source = (PathBuf, u64, SystemTime, Time);

struct Index {
    source: Source,
    times: Vec<Time>,
    is_whole: bool,
}

/// The latest indexes. Reading an hour's takes a second, and a server seeks in one file again and again.
static REMEMBERED: Mutex<VecDeque<Index>> = Mutex::new(VecDeque::new());

/// Reads the pictures' times, sorted and relative to the first picture at `origin`. It reads at least until
/// `enough(count, time)` is true. Returns `None` if the packets are damaged or do not tell the times, so that
/// only decoding can.
pub fn read(input: &Input, origin: Time, enough: impl Fn(usize, Time) -> bool) -> Option<Vec<Time>> {
    let path = input.file()?;
    let about = path.metadata().ok()?;
    let source = (path.canonicalize().ok()?, about.len(), about.modified().ok()?, origin);
    let will_do = |index: &&Index| {
        let sure = index.times.len().checked_sub(1 + 2 * REORDERING);
        index.source == source
            && (index.is_whole || sure.is_some_and(|last| enough(last + 1, index.times[last])))
    };
    if let Some(index) = lock(&REMEMBERED).iter().find(will_do) {
        return Some(index.times.clone());
    }
    let (times, is_whole) = read_packets(input, origin, &enough)?;
    let mut remembered = lock(&REMEMBERED);
    remembered.retain(|index| index.source != source || index.times.len() > times.len());
    remembered.push_front(Index { source, times: times.clone(), is_whole });
    remembered.truncate(MOST_REMEMBERED);
    Some(times)
}

/// Gives the times, and whether they are all.
fn read_packets(
    input: &Input,
    origin: Time,
    enough: impl Fn(usize, Time) -> bool,
) -> Option<(Vec<Time>, bool)> {
    let mut packets = Demuxer::open(input).ok().filter(|demuxer| !demuxer.track.decoding.is_irregular)?;
    let mut times = Vec::<Time>::new();
    let mut end = origin;
    // How many packets have been read since `enough` was first true.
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
    let is_consistent = times.first() == Some(&Time::ZERO)
        && times.windows(2).all(|pair| pair[0] < pair[1])
        && packets.ledger().take_before(sure_until).is_empty();
    if is_consistent && has_ended {
        packets.track.report_end(origin..end);
    }
    is_consistent.then_some((times, has_ended))
}
