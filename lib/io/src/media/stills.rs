//! Guesses from the sizes of packets where the picture stands still. A wrong guess costs only time.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use scanpath_engine::data::Time;

/// A frame is told of the stills that are at most this far from it.
pub const FORESIGHT: Duration = Duration::from_secs(10);
/// A packet is small if it has under this many bytes, or this many times fewer than a moving picture's.
const FEWEST_BYTES: usize = 64;
const SHRINKAGE: usize = 8;
const SHORTEST: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, PartialEq)]
pub struct Still {
    /// From the last large packet to the first small one.
    pub begins: Range<Time>,
    /// At the next large packet, if one has come.
    pub end: Time,
}

#[derive(Default)]
pub struct Stills {
    found: VecDeque<Still>,
    /// A running mean of the large packets' bytes.
    usual: usize,
    previous: Time,
}

impl Stills {
    /// Takes the packets that no other refers to, in order. The others go on sharpening a still picture.
    pub fn see(&mut self, time: Time, bytes: usize) {
        let previous = std::mem::replace(&mut self.previous, time);
        let open = self.found.back_mut().filter(|still| still.end == Time::MAX);
        if bytes >= FEWEST_BYTES.max(self.usual / SHRINKAGE) {
            self.usual = (7 * self.usual + bytes) / 8;
            open.into_iter().for_each(|still| still.end = time);
            self.found.pop_back_if(|still| still.end.since(still.begins.end) < SHORTEST);
        } else if open.is_none() {
            self.found.push_back(Still { begins: previous..time, end: Time::MAX });
        }
    }

    /// Those near `time`, counted from it. Earlier ones are forgotten.
    pub fn around(&mut self, time: Time) -> Vec<Still> {
        while self.found.pop_front_if(|still| still.end < time - FORESIGHT).is_some() {}
        let near = self.found.iter().take_while(|still| still.begins.start < time + FORESIGHT);
        let counted = |Still { begins, end }: &Still| Still {
            begins: begins.start.counted_from(time)..begins.end.counted_from(time),
            end: end.counted_from(time),
        };
        near.map(counted).collect()
    }
}

#[test]
fn a_row_of_small_packets_is_a_still_and_a_single_one_is_not() {
    let (mut stills, at) = (Stills::default(), Time::from_millis);
    for number in 0..60 {
        stills.see(at(100 * number), if number == 15 || (30..50).contains(&number) { 500 } else { 12_000 });
    }
    assert_eq!(stills.around(at(1000)), [Still { begins: at(1900)..at(2000), end: at(4000) }]);
    assert_eq!(stills.around(at(16_000)), []);
}
