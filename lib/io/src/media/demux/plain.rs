//! Decides whether a group's packets tell which frames it has. Nothing here depends on what a graph reads.

use std::ops::Range;

use gstreamer as gst;
use scanpath_engine::data::Time;

use super::group::Group;
use super::packet::Packet;
use crate::media::containers::marks::Mark;

/// The packets of `group` whose pictures are shown, with their times and in that order. `None` if only
/// decoding can tell. `count_listed` says how many pictures the container has in a span of time, if it lists
/// them.
pub fn shown_without_decoding(
    group: &Group,
    previous: Option<&Group>,
    next: Option<&Group>,
    count_listed: impl FnOnce(Range<Time>) -> Option<usize>,
) -> Option<Vec<(Time, Packet)>> {
    // The rest of a group that was cut needs a decoder that has been through the start.
    if !group.is_sound() || next.is_some_and(|next| !next.first.is_entry) {
        return None;
    }
    let can_lean_back = previous.is_some_and(Group::is_sound);
    let mut shown: Vec<(Time, Packet)> = Vec::new();
    for packet in group.packets() {
        let follows_a_loss =
            packet.serial != group.first.serial && packet.buffer.flags().contains(gst::BufferFlags::DISCONT);
        if !packet.is_one_picture || follows_a_loss || packet.caps != group.first.caps {
            return None;
        }
        if packet.mark == Some(Mark::Hidden) {
            continue;
        }
        let time = packet.shown_at()?;
        let is_out_of_order = shown.last().is_some_and(|(before, _)| !packet.may_follow(time, *before));
        if is_out_of_order || (group.leans_back(&packet) && !can_lean_back) {
            return None;
        }
        shown.push((time, packet));
    }
    shown.sort_by_key(|(time, _)| *time);

    let Some(&(start, _)) = shown.first() else { return Some(shown) };
    let later = next.map(Group::packets).unwrap_or_default();
    let end = later.iter().filter_map(Packet::shown_at).min().unwrap_or(Time::MAX);
    let times = Vec::from_iter(shown.iter().map(|(time, _)| *time).chain([end]));
    if !times.is_sorted_by(|earlier, later| earlier < later) {
        return None;
    }
    // Parsers and demuxers discard damaged packets without a word.
    let is_complete = match count_listed(start..end) {
        Some(count) => count == shown.len(),
        None => !has_a_gap(times.strip_suffix(&[Time::MAX]).unwrap_or(&times)),
    };
    is_complete.then_some(shown)
}

/// Whether a step between `times` is long enough for a picture to be missing.
fn has_a_gap(times: &[Time]) -> bool {
    let mut steps = Vec::from_iter(times.windows(2).map(|pair| pair[1].since(pair[0])));
    steps.sort_unstable();
    steps.last().is_some_and(|longest| *longest > steps[(steps.len() - 1) / 2] * 3 / 2)
}
