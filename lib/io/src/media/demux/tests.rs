use std::sync::Arc;

use gstreamer as gst;
use scanpath_engine::data::Time;

use super::*;
use crate::media::containers::marks::Mark;

/// Each word is a packet: its kind, then when it is shown in tenths of a second, or `h` if an edit hides it.
/// `I` is an IDR picture, `i` another intra one, `r` a recovery point, `P` and `B` the usual, and `x` damage.
fn groups(words: &str) -> Vec<Arc<Group>> {
    gst::init().unwrap();
    let caps = gst::Caps::builder("video/x-h264")
        .field("codec_data", gst::Buffer::from_slice([1, 0, 0, 0, 0]))
        .field("coded-picture-structure", "frame")
        .build();
    let mut grouper = Grouper::default();
    let mut groups = Vec::new();
    for (serial, word) in (0..).zip(words.split(' ')) {
        let (kind, tenths) = word.split_at(1);
        let mut buffer = gst::Buffer::from_slice(match kind {
            "I" => [2, 0x65, 0x88],
            "i" => [2, 0x41, 0x88],
            "r" | "P" => [2, 0x41, 0x9a],
            "B" => [2, 0x01, 0x9e],
            _ => [0; 3],
        });
        let fields = buffer.make_mut();
        if "PBx".contains(kind) {
            fields.set_flags(gst::BufferFlags::DELTA_UNIT);
        }
        let millis = tenths.parse::<u64>().ok().map(|tenths| 100 * tenths);
        fields.set_pts(millis.map(gst::ClockTime::from_mseconds));
        millis.map_or(Mark::Hidden, |millis| Mark::Shown(Time::from_millis(millis as i64))).put_on(fields);
        if grouper.add(&Packet::new(buffer, caps.clone(), gst::Segment::new(), serial)) {
            groups.extend(grouper.current.clone());
        }
    }
    groups
}

/// For each group, the serial numbers of its frames, or `decode`. If the container lists its frames, it also
/// lists those at the times `lost`.
fn verdicts(words: &str, lost: Option<&[i64]>) -> String {
    let groups = groups(words);
    let packets = groups.iter().flat_map(|group| group.packets());
    let listed = Vec::from_iter(
        packets
            .filter_map(|packet| packet.shown_at())
            .chain(lost.into_iter().flatten().copied().map(Time::from_millis)),
    );
    let verdict = |index: usize| {
        let previous = index.checked_sub(1).map(|before| &*groups[before]);
        let next = groups.get(index + 1).map(|next| &**next);
        let count = |span: std::ops::Range<Time>| {
            lost.map(|_| listed.iter().filter(|time| span.contains(time)).count())
        };
        match shown_without_decoding(&groups[index], previous, next, count) {
            Some(shown) => shown.iter().map(|(_, packet)| packet.serial.to_string()).collect(),
            None => "decode".to_owned(),
        }
    };
    Vec::from_iter((0..groups.len()).map(verdict)).join(" ")
}

#[test]
fn only_a_group_whose_packets_tell_its_frames_goes_undecoded() {
    for (about, packets, expected) in [
        ("B-frames are put in order", "I0 P2 B1 I3 P4", "021 34"),
        ("an edit hides some", "Ih Ph P0 P1", "23"),
        ("intra refresh makes no new group", "I0 P1 r2 P3", "0123"),
        ("an open group leans on a sound one", "I0 P1 i3 B2", "01 32"),
        ("but not on none", "i1 B0 P2 I3", "decode 3"),
        ("nor on a damaged one", "I0 x1 i3 B2 i5 B4", "decode decode 54"),
        ("damage ends at an IDR picture", "I0 x1 P2 I3 P4", "decode 34"),
        ("the start is missing", "P0 P1 I2", "decode 2"),
        ("a time comes twice", "I0 P1 P1 I2", "decode 3"),
        ("a time is far out", "I0 P90 P2", "decode"),
        ("a time lies in the next group", "I0 P5 I2 P3", "decode"),
    ] {
        assert!(verdicts(packets, None).starts_with(expected), "{about}: {}", verdicts(packets, None));
    }
}

#[test]
fn a_gap_has_its_group_decoded_unless_the_container_shows_that_nothing_is_missing() {
    assert_eq!(verdicts("I0 P1 I3 P4", Some(&[200])), "decode 23");
    assert_eq!(verdicts("I0 P1 I3 P4", None), "decode 23");
    assert_eq!(verdicts("I0 P1 I3 P4", Some(&[])), "01 23");
}

#[test]
fn a_group_with_no_end_is_cut_and_decoded_in_order() {
    let words = Vec::from_iter((1..20_010).map(|number| format!("P{number}"))).join(" ");
    assert_eq!(verdicts(&format!("I0 {words}"), None), "decode decode");
}

#[test]
fn a_leading_picture_is_decoded_from_the_group_before() {
    let groups = groups("I0 P1 i3 B2 P4");
    let start_of = |packet| Location::new(packet, &groups[1], Some(&groups[0])).start.first.serial;
    assert_eq!(Vec::from_iter(groups[1].packets().into_iter().map(start_of)), [2, 0, 2]);
}
