//! Samples that share their time with the one before.

use scanpath_engine::error::Result;
use scanpath_engine::notices;

use crate::formats::Tally;
use crate::formats::gaze::Sample;
use crate::media::Input;

/// So many times in a row with two positions are two sources of gaze, and no coarse clock.
const MANY_ZIGZAGS: u32 = 20;

#[derive(Default)]
pub struct Twins {
    /// The last three samples, the latest first.
    last: [Option<Sample>; 3],
    zigzags: u32,
}

fn distance(a: Option<Sample>, b: Option<Sample>) -> Option<f64> {
    let (a, b) = (a?.position?, b?.position?);
    Some((a[0] - b[0]).hypot(a[1] - b[1]))
}

impl Twins {
    /// Whether `sample` of `input` says anything new. One that only repeats the last is counted.
    pub fn keeps(&mut self, sample: Sample, input: &Input, tally: &mut Tally) -> Result<bool> {
        let [before, second, third] = self.last;
        if before == Some(sample) {
            tally.add("repeated-rows", "gaze samples that repeat the one before");
            return Ok(false);
        }
        self.last = [Some(sample), before, second];
        if before.is_some_and(|before| before.time == sample.time) {
            let apart = distance(before, Some(sample));
            let moved = distance(second, Some(sample)).zip(distance(third, before)).map(|(a, b)| a.max(b));
            self.zigzags = if apart.zip(moved).is_some_and(|(apart, moved)| apart > 3.0 * moved) {
                self.zigzags + 1
            } else {
                0
            };
            if self.zigzags == MANY_ZIGZAGS {
                let text = format!(
                    "{input}: each time has two different positions, as when two gaze mappers or two eyes are in \
                     one table; export one of them, or choose one with the gaze key `rows`"
                );
                notices::doubt("repeated-rows", text)?;
            }
        }
        Ok(true)
    }
}
