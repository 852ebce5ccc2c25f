//! Numbers as trackers and spreadsheets write them.

use scanpath_engine::data::Time;

use super::grouping::ungrouped;
use crate::formats::tally::shown;

/// What stands for "no value", in any letter case.
const BLANKS: &[&str] =
    &["", ".", "-", "na", "n/a", "#n/a", "nan", "-nan", "nan(ind)", "-nan(ind)", "null", "none"];

/// Reads one file's numbers, which may have decimal points or decimal commas but not both.
#[derive(Debug, Default)]
pub struct Numbers {
    pub(super) mark: Option<u8>,
}

const POWERS_OF_TEN: [i64; 19] = {
    let mut powers = [1; 19];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = 10 * powers[index - 1];
        index += 1;
    }
    powers
};

/// A timestamp with no exponent, which may have more digits than a float holds.
/// It is `whole` + `part` × 10^-`places`, both with the number's sign.
struct Decimal {
    whole: i64,
    part: i64,
    places: usize,
    mark: Option<u8>,
}

/// The number that the leading digits make, and what follows them. It wraps past 19 digits.
#[inline]
fn digits(mut bytes: &[u8]) -> (u64, &[u8]) {
    let mut value = 0_u64;
    while let [digit @ b'0'..=b'9', rest @ ..] = bytes {
        value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
        bytes = rest;
    }
    (value, bytes)
}

impl Decimal {
    #[inline]
    fn parse(cell: &[u8]) -> Option<Self> {
        let (sign, unsigned) = cell.strip_prefix(b"-").map_or((1, cell), |unsigned| (-1, unsigned));
        let (whole, rest) = digits(unsigned);
        let (mark, fraction) =
            rest.split_first().map_or((None, rest), |(mark, fraction)| (Some(*mark), fraction));
        let (part, rest_of_part) = digits(fraction);
        let before = unsigned.len() - rest.len();
        let places = fraction.len();
        let is_plain = matches!(mark, None | Some(b'.' | b','))
            && rest_of_part.is_empty()
            && before + places > 0
            && before <= 19
            && places <= 18;
        is_plain.then_some(Self {
            whole: sign * i64::try_from(whole).ok()?,
            part: sign * (part as i64 & i64::MAX),
            places,
            mark,
        })
    }
}

impl Numbers {
    /// `None` for a blank or a value that is not finite.
    #[inline]
    pub fn float(&mut self, cell: &[u8]) -> Result<Option<f64>, String> {
        self.plain_float(cell).or_else(|fault| {
            let plain = self.without_separators(cell).ok_or(fault)?;
            self.plain_float(plain.as_bytes())
        })
    }

    /// `None` unless `cell` has thousands separators that are not the file's decimal mark.
    #[cold]
    fn without_separators(&mut self, cell: &[u8]) -> Option<String> {
        let (plain, mark) = ungrouped(cell)?;
        self.check_mark(mark, cell).ok().map(|()| plain)
    }

    #[inline]
    fn plain_float(&mut self, cell: &[u8]) -> Result<Option<f64>, String> {
        let value = match fast_float2::parse::<f64, _>(cell) {
            Ok(value) if self.mark == Some(b'.') => value,
            Ok(value) => {
                self.check_mark(cell.contains(&b'.').then_some(b'.'), cell)?;
                value
            }
            Err(_) if BLANKS.iter().any(|blank| blank.as_bytes().eq_ignore_ascii_case(cell)) => {
                return Ok(None);
            }
            Err(_) => self.in_other_spellings(cell)?,
        };
        Ok(value.is_finite().then_some(value))
    }

    /// Parses a number with a decimal comma, a typographic minus, or spaces around it.
    fn in_other_spellings(&mut self, cell: &[u8]) -> Result<f64, String> {
        let text = String::from_utf8_lossy(cell).trim().replacen(',', ".", 1).replace('−', "-");
        let value = fast_float2::parse(text).map_err(|_| format!("`{}` is not a number", shown(cell)))?;
        self.check_mark(cell.iter().copied().find(|byte| b".,".contains(byte)), cell)?;
        Ok(value)
    }

    /// A time in units of `unit` nanoseconds. It is exact, which a float would not be for a clock's stamps.
    #[inline]
    pub fn time(&mut self, cell: &[u8], unit: i64) -> Result<Option<Time>, String> {
        self.plain_time(cell, unit).or_else(|fault| {
            let plain = self.without_separators(cell).ok_or(fault)?;
            self.plain_time(plain.as_bytes(), unit)
        })
    }

    #[inline]
    fn plain_time(&mut self, cell: &[u8], unit: i64) -> Result<Option<Time>, String> {
        let time = match Decimal::parse(cell) {
            Some(Decimal { whole, part, places, mark }) => {
                self.check_mark(mark, cell)?;
                let part = part as f64 * (unit as f64 / POWERS_OF_TEN[places] as f64);
                let nanos = whole.checked_mul(unit).filter(|nanos| nanos.unsigned_abs() < 8 * 10_u64.pow(18));
                nanos.map(|nanos| Time::from_nanos(nanos + (part + 0.5_f64.copysign(part)) as i64))
            }
            None => match self.plain_float(cell)? {
                Some(value) => Time::from_seconds(value * (unit as f64 / 1e9)),
                None => return Ok(None),
            },
        };
        time.map(Some).ok_or_else(|| format!("`{}` is too large for a time; is its unit right?", shown(cell)))
    }

    #[inline]
    fn check_mark(&mut self, mark: Option<u8>, cell: &[u8]) -> Result<(), String> {
        match mark {
            Some(mark) if *self.mark.get_or_insert(mark) != mark => Err(format!(
                "`{}` mixes decimal points and commas with earlier cells; \
                 save all numbers with one of them, and without thousands separators",
                shown(cell)
            )),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn floats_equal_those_of_the_standard_library() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..5000 {
            let text = format!("{:.*}", random.random_range(0..22), random.random_range(-3000.0..3000.0));
            assert_eq!(
                Numbers::default().float(text.replace('.', ",").as_bytes()),
                Ok(text.parse().ok()),
                "{text}"
            );
        }
    }

    #[test]
    fn stamps_keep_every_nanosecond() {
        let time =
            |text: &str, unit| Numbers::default().time(text.as_bytes(), unit).unwrap().unwrap().nanos();
        assert_eq!(time("1741948698620648018", 1), 1_741_948_698_620_648_018);
        assert_eq!(time("1741948698,620648018", 1_000_000_000), 1_741_948_698_620_648_018);
        assert_eq!(time("-0.0333333336", 1_000_000_000), -33_333_334);
        assert_eq!(time("1e-3", 1_000_000_000), 1_000_000);
    }

    #[test]
    fn a_thousands_separator_is_not_taken_for_a_decimal_mark() {
        let mut numbers = Numbers::default();
        assert_eq!(numbers.float(b"0.5"), Ok(Some(0.5)));
        assert_eq!(numbers.float(b"1,024"), Ok(Some(1024.0)));
        assert!(numbers.float(b"1,02").unwrap_err().contains("mixes"));
        assert!(numbers.float(b"1.024,5").is_err());
        for text in ["-1,024.5", "-1.024,5", "-1 024,5", "−1\u{202f}024,5", "-1'024.5"] {
            assert_eq!(Numbers::default().float(text.as_bytes()), Ok(Some(-1024.5)), "{text}");
        }
        let stamp = Numbers::default().time(b"1,741,948,698,620,648,018", 1);
        assert_eq!(stamp, Ok(Some(Time::from_nanos(1_741_948_698_620_648_018))));
    }
}
