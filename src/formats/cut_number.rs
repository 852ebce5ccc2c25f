//! Tells whether a file that has no final line end stops inside its last number, from the numbers above it.

const REMEMBERED: usize = 16;

/// How many digits a number has before its decimal mark, and after it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Digits {
    whole: usize,
    decimals: usize,
}

impl Digits {
    /// `None` for a blank, a word or a number with an exponent.
    fn of(cell: &[u8]) -> Option<Self> {
        let cell = cell.strip_prefix(b"-").unwrap_or(cell);
        let whole = cell.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match &cell[whole..] {
            [] => Some(Self { whole, decimals: 0 }),
            [b'.' | b',', rest @ ..] => Some(Self { whole, decimals: rest.len() }),
            _ => None,
        }
        .filter(|_| !cell.is_empty())
    }
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    Whole,
    /// It is shorter than the one above it, as a whole number may well be.
    Doubtful,
    Cut,
}

/// The latest numbers of a table's last column.
#[derive(Default)]
pub struct LastColumn {
    latest: [Digits; REMEMBERED],
    count: usize,
}

impl LastColumn {
    #[inline]
    pub fn see(&mut self, cell: &[u8]) {
        if let Some(digits) = Digits::of(cell) {
            self.latest[self.count % REMEMBERED] = digits;
            self.count += 1;
        }
    }

    /// `cell` is the file's last, and `before` the one to its left.
    pub fn judge(&self, before: &[u8], cell: &[u8]) -> Ending {
        let above = &self.latest[..self.count.min(REMEMBERED)];
        let is_unfinished =
            |last: &u8| cell.len() > 1 && b".,eE-+".contains(last) && cell[0].is_ascii_digit();
        if cell == b"-" && above.len() >= 3 && Digits::of(before).is_some()
            || cell.last().is_some_and(is_unfinished)
        {
            return Ending::Cut;
        } else if above.len() < 3 {
            return Ending::Whole;
        }
        let Some(own) = Digits::of(cell) else {
            let is_missing = cell.is_empty() && Digits::of(before).is_some_and(|digits| digits.whole > 0);
            return if is_missing { Ending::Doubtful } else { Ending::Whole };
        };
        let is_shorter = |other: &Digits| own.decimals == 0 && own.whole < other.whole;
        let lacks_decimals =
            |other: &Digits| other.decimals == above[0].decimals && own.decimals < other.decimals;
        // A decimal that is cut further on is nearly right.
        let is_coarse = |other: &Digits| own.decimals <= 1 && own.decimals + 1 < other.decimals;
        let previous = &self.latest[(self.count - 1) % REMEMBERED];
        if above.iter().all(is_shorter) || above.iter().all(lacks_decimals) || above.iter().all(is_coarse) {
            Ending::Cut
        } else if is_shorter(previous) || is_coarse(previous) {
            Ending::Doubtful
        } else {
            Ending::Whole
        }
    }
}

#[test]
fn a_last_number_is_cut_if_it_is_shorter_than_all_above_it() {
    for (above, last, expected) in [
        ("120 121 119", "1", Ending::Cut),
        ("120 121 119", "118", Ending::Whole),
        ("120 121 119", "-", Ending::Cut),
        ("120 121 119", "nan", Ending::Whole),
        ("99 121 119", "12", Ending::Doubtful),
        ("0.25 0.31 0.40", "0.4", Ending::Cut),
        ("0,25 0,3 0,41", "0,4", Ending::Whole),
        ("0.253 0.3141 0.412", "0", Ending::Cut),
        ("0.25 0.3 0.41", "0.", Ending::Cut),
        ("100.5 100.25 100", "99.5", Ending::Whole),
        ("120", "1", Ending::Whole),
    ] {
        let mut column = LastColumn::default();
        above.split(' ').for_each(|cell| column.see(cell.as_bytes()));
        assert_eq!(column.judge(b"5", last.as_bytes()), expected, "{above} {last}");
    }
}
