//! Decodes JPEG-LS (ITU-T T.87), for which no Rust library reads colour. The short names are the standard's.

use crate::data::Size;

/// For each run index, the bits of a run's length.
const J: [u32; 32] =
    [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 9, 10, 11, 12, 13, 14, 15];

struct Bits<'a> {
    bytes: &'a [u8],
    byte: u8,
    left: u32,
}

impl Bits<'_> {
    fn one(&mut self) -> Option<i64> {
        if self.left == 0 {
            // The byte after 0xff has only seven.
            self.left = if self.byte == 0xff { 7 } else { 8 };
            self.byte = *self.bytes.split_off_first()?;
        }
        self.left -= 1;
        Some(i64::from(self.byte >> self.left & 1))
    }

    fn several(&mut self, count: u32) -> Option<i64> {
        (0..count).try_fold(0, |sum, _| Some(sum << 1 | self.one()?))
    }
}

/// The errors so far in one neighbourhood. In the two that end runs, `b` counts the negative ones.
#[derive(Clone, Copy)]
struct Context {
    a: i64,
    b: i64,
    c: i64,
    n: i64,
}

struct Scan<'a> {
    bits: Bits<'a>,
    most: i64,
    near: i64,
    range: i64,
    limit: u32,
    thresholds: [i64; 3],
    reset: i64,
    /// The last two end runs.
    contexts: [Context; 367],
}

fn bits_of(largest: i64) -> u32 {
    i64::BITS - largest.leading_zeros()
}

impl<'a> Scan<'a> {
    /// `presets` are the largest value, the three thresholds and the reset, each 0 for its default.
    fn new(bytes: &'a [u8], precision: u8, near: i64, presets: [i64; 5]) -> Self {
        let preset = |index: usize, default: i64| if presets[index] == 0 { default } else { presets[index] };
        let (most, mut below) = (preset(0, (1 << precision) - 1), near + 1);
        let thresholds = [(1, 3, 2), (2, 7, 3), (3, 21, 4)].map(|(index, basic, least)| {
            let slack = (2 * index as i64 + 1) * near;
            let usual = match most {
                128.. => (most.min(4095) + 128) / 256 * (basic - least) + least + slack,
                _ => least.max(basic / (256 / (most + 1)) + slack),
            };
            below = preset(index, if (below..=most).contains(&usual) { usual } else { below });
            below
        });
        let (range, depth) = ((most + 2 * near) / (2 * near + 1) + 1, bits_of(most).max(2));
        let contexts = [Context { a: ((range + 32) / 64).max(2), b: 0, c: 0, n: 1 }; 367];
        let (bits, limit) = (Bits { bytes, byte: 0, left: 0 }, 2 * (depth + depth.max(8)));
        Self { bits, most, near, range, limit, thresholds, reset: preset(4, 64), contexts }
    }

    /// Reads a Golomb code that suits errors of the sum `a` over `n`. It also gives the code's order.
    fn code(&mut self, a: i64, n: i64, limit: u32) -> Option<(i64, u32)> {
        let (k, whole, mut zeros) = ((0..24).find(|k| n << k >= a)?, bits_of(self.range - 1), 0);
        while self.bits.one()? == 0 {
            zeros = Some(zeros + 1).filter(|&zeros| zeros < limit)?;
        }
        let is_escape = zeros + whole + 1 >= limit;
        Some((
            if is_escape {
                self.bits.several(whole)? + 1
            } else {
                i64::from(zeros) << k | self.bits.several(k)?
            },
            k,
        ))
    }

    fn corrected(&self, predicted: i64, error: i64) -> i64 {
        let (value, turn) = (predicted + error * (2 * self.near + 1), self.range * (2 * self.near + 1));
        let turns = i64::from(value < -self.near) - i64::from(value > self.most + self.near);
        (value + turns * turn).clamp(0, self.most)
    }

    /// The context of a sample with these neighbours, with its sign. It is 0 where all is flat.
    fn context(&self, [left, above, above_left, above_right]: [i64; 4]) -> i64 {
        let level = |step: i64| {
            let passed = self.thresholds.iter().filter(|&&threshold| step.abs() >= threshold).count();
            if step.abs() <= self.near { 0 } else { step.signum() * (1 + passed as i64) }
        };
        81 * level(above_right - above) + 9 * level(above - above_left) + level(above_left - left)
    }

    fn regular(&mut self, context: i64, [left, above, above_left, _]: [i64; 4]) -> Option<i64> {
        let (sign, index) = (if context < 0 { -1 } else { 1 }, context.unsigned_abs() as usize);
        let Context { mut a, mut b, mut c, mut n } = self.contexts[index];
        let median = (left + above - above_left).clamp(left.min(above), left.max(above));
        let (predicted, (code, k)) = ((median + sign * c).clamp(0, self.most), self.code(a, n, self.limit)?);
        let is_negative = (code % 2 == 1) != (self.near == 0 && k == 0 && 2 * b <= -n);
        let error = if is_negative { -(code / 2) - 1 } else { code / 2 };
        (a, b) = (a + error.abs(), b + error * (2 * self.near + 1));
        if n == self.reset {
            (a, b, n) = (a >> 1, b >> 1, n >> 1);
        }
        n += 1;
        if b <= -n {
            (b, c) = ((b + n).max(1 - n), (c - 1).max(-128));
        } else if b > 0 {
            (b, c) = ((b - n).min(0), (c + 1).min(127));
        }
        self.contexts[index] = Context { a, b, c, n };
        Some(self.corrected(predicted, sign * error))
    }

    fn after_run(&mut self, left: i64, above: i64, is_flat: bool, run_bits: u32) -> Option<i64> {
        let (kind, index) = (i64::from(is_flat), 365 + usize::from(is_flat));
        let Context { mut a, mut b, c, mut n } = self.contexts[index];
        let (code, k) = self.code(a + kind * (n / 2), n, self.limit - run_bits - 1)?;
        let size = (code + kind + 1) / 2;
        let error = if (k != 0 || 2 * b >= n) == ((code + kind) % 2 == 1) { -size } else { size };
        (a, b) = (a + (code + 1 - kind) / 2, b + i64::from(error < 0));
        if n == self.reset {
            (a, b, n) = (a / 2, b / 2, n / 2);
        }
        self.contexts[index] = Context { a, b, c, n: n + 1 };
        Some(self.corrected(
            if is_flat { left } else { above },
            if !is_flat && above < left { -error } else { error },
        ))
    }

    /// Decodes a line with `step` samples a pixel. Both lines have a further pixel at each end.
    fn line(
        &mut self,
        above: &mut [i64],
        line: &mut [i64],
        step: usize,
        run_index: &mut usize,
    ) -> Option<()> {
        let (mut at, end) = (step, line.len() - step);
        above.copy_within(end - step..end, end);
        line[..step].copy_from_slice(&above[step..2 * step]);
        let around =
            |line: &[i64], at: usize| [line[at - step], above[at], above[at - step], above[at + step]];
        while at < end {
            if (at..at + step).any(|at| self.context(around(line, at)) != 0) {
                for at in at..at + step {
                    line[at] = self.regular(self.context(around(line, at)), around(line, at))?;
                }
                at += step;
                continue;
            }
            let mut until = at;
            while until < end && self.bits.one()? == 1 {
                until += step << J[*run_index];
                *run_index = (*run_index + usize::from(until <= end)).min(31);
            }
            let is_cut = until < end;
            until = if is_cut { until + step * self.bits.several(J[*run_index])? as usize } else { end };
            (!is_cut || until < end).then_some(())?;
            (at..until).for_each(|at| line[at] = line[at - step]);
            if is_cut {
                for at in until..until + step {
                    let is_flat = step == 1 && (line[at - 1] - above[at]).abs() <= self.near;
                    line[at] = self.after_run(line[at - step], above[at], is_flat, J[*run_index])?;
                }
                *run_index = run_index.saturating_sub(1);
            }
            at = until + step;
        }
        Some(())
    }
}

/// Each pixel's samples side by side, unless `bytes` are damaged or of another shape.
pub fn decode(mut bytes: &[u8], size: Size, samples: usize) -> Option<Vec<u16>> {
    let (width, mut values) = (size.width as usize, vec![0; size.area() * samples]);
    let (mut precision, mut presets, mut done) = (None, [0; 5], 0);
    let short = |bytes: &[u8], at: usize| bytes.get(at..)?.first_chunk().copied().map(u16::from_be_bytes);
    while done < samples {
        let start = bytes.windows(2).position(|pair| pair[0] == 0xff && (0x80..0xff).contains(&pair[1]))?;
        let marker = bytes.split_off(..start + 2)?[start + 1];
        if marker == 0xd8 {
            continue;
        }
        let segment = bytes.split_off(..usize::from(short(bytes, 0)?))?.get(2..)?;
        match (marker, segment) {
            (0xf7, &[bits @ 2..=16, _, _, _, _, count, ..]) => {
                let stated = Size::new(short(segment, 3)?.into(), short(segment, 1)?.into());
                precision = Some(bits).filter(|_| (stated, usize::from(count)) == (size, samples));
            }
            (0xf8, [1, ..]) => presets = [1, 3, 5, 7, 9].map(|at| short(segment, at).unwrap_or(0).into()),
            (0xda, &[count @ 1..=3, .., near, interleaving, 0]) if done + usize::from(count) <= samples => {
                let mut scan = Scan::new(bytes, precision?, near.into(), presets);
                let step = if interleaving == 2 { usize::from(count) } else { 1 };
                let empty = vec![0; (width + 2) * step];
                let mut planes = vec![(empty.clone(), empty, 0); usize::from(count) / step];
                for row in values.chunks_mut(width * samples) {
                    for (plane, (above, line, run_index)) in planes.iter_mut().enumerate() {
                        scan.line(above, line, step, run_index)?;
                        for (at, &value) in line[step..][..width * step].iter().enumerate() {
                            row[at / step * samples + done + plane + at % step] = value as u16;
                        }
                        std::mem::swap(above, line);
                    }
                }
                (bytes, done) = (scan.bits.bytes, done + usize::from(count));
            }
            // Restart intervals, mapping tables, and HP's transforms of colour.
            (0xda | 0xdd | 0xf8, _) | (0xe8, [b'm', b'r', b'f', b'x', 1..=255]) => return None,
            _ => {}
        }
    }
    Some(values)
}
