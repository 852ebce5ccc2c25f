//! Numbers as trackers and spreadsheets write them.

use crate::data::Time;

/// What stands for "no value", in any letter case.
const BLANKS: &[&str] = &["", ".", "-", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"];

/// Reads one file's numbers, which may have decimal points or decimal commas but not both.
#[derive(Debug, Default)]
pub struct Numbers {
    mark: Option<u8>,
}

/// A decimal number with no exponent: `digits` × 10^-`places`.
struct Decimal {
    digits: i128,
    places: u32,
}

impl Numbers {
    /// `None` for a blank or a value that is not finite.
    pub fn float(&mut self, cell: &[u8]) -> Result<Option<f64>, String> {
        match self.decimal(cell)? {
            // Both are exact as floats, so their quotient is correctly rounded.
            Some(Decimal { digits, places: places @ ..=18 }) if digits.unsigned_abs() < 1 << 53 => {
                Ok(Some(digits as i64 as f64 / 10_i64.pow(places) as f64))
            }
            _ => general(cell),
        }
    }

    /// A time in units of `unit` nanoseconds. It is exact, which a float would not be for a clock's stamps.
    pub fn time(&mut self, cell: &[u8], unit: i64) -> Result<Option<Time>, String> {
        let too_large = || format!("`{}` is too large for a time; is its unit right?", shown(cell));
        if let Some(Decimal { digits, places }) = self.decimal(cell)? {
            // The usual case, with no division of 128 bits.
            if let Some(each) =
                10_i64.checked_pow(places).filter(|power| unit % power == 0).map(|power| unit / power)
                && let Some(nanos) = i64::try_from(digits).ok().and_then(|digits| digits.checked_mul(each))
                && nanos.unsigned_abs() < 8 * 10_u64.pow(18)
            {
                return Ok(Some(Time::from_nanos(nanos)));
            }
            let (scaled, divisor) = (digits * i128::from(unit), 10_i128.pow(places));
            let nanos = i64::try_from((scaled + scaled.signum() * (divisor / 2)) / divisor).ok();
            return nanos
                .filter(|nanos| nanos.unsigned_abs() < 8 * 10_u64.pow(18))
                .map(Time::from_nanos)
                .map(Some)
                .ok_or_else(too_large);
        }
        general(cell)?
            .map(|value| Time::from_seconds(value * (unit as f64 / 1e9)).ok_or_else(too_large))
            .transpose()
    }

    fn decimal(&mut self, cell: &[u8]) -> Result<Option<Decimal>, String> {
        let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
        let (mut digits, mut point) = (0_i128, None);
        for (index, &byte) in unsigned.iter().enumerate() {
            match byte {
                b'0'..=b'9' if index < 27 => digits = digits * 10 + i128::from(byte - b'0'),
                b'.' | b',' if point.is_none() && unsigned.len() > 1 => point = Some(index),
                _ => return Ok(None),
            }
        }
        if let Some(index) = point
            && *self.mark.get_or_insert(unsigned[index]) != unsigned[index]
        {
            return Err(format!(
                "`{}` mixes decimal points and commas with earlier cells; save the numbers without thousands separators",
                shown(cell)
            ));
        }
        let places = point.map_or(0, |index| unsigned.len() - index - 1) as u32;
        Ok((!unsigned.is_empty()).then_some(Decimal {
            digits: if unsigned.len() < cell.len() { -digits } else { digits },
            places,
        }))
    }
}

fn general(cell: &[u8]) -> Result<Option<f64>, String> {
    if BLANKS.iter().any(|blank| blank.as_bytes().eq_ignore_ascii_case(cell)) {
        return Ok(None);
    }
    let text = String::from_utf8_lossy(cell);
    match text.trim().parse::<f64>().or_else(|_| text.trim().replacen(',', ".", 1).replace('−', "-").parse())
    {
        Ok(value) => Ok(value.is_finite().then_some(value)),
        Err(_) => Err(format!("`{}` is not a number", shown(cell))),
    }
}

/// The start of `cell`, safe to print.
pub fn shown(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell)
        .chars()
        .take(40)
        .map(|letter| if letter.is_control() { '?' } else { letter })
        .collect()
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
        assert!(numbers.float(b"1,024").unwrap_err().contains("thousands"));
        assert!(numbers.float(b"1,024.5").is_err());
    }
}
