//! Thousands separators, and how to tell them from decimal marks.

const SEPARATORS: [char; 7] = [',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}'];

pub fn other_mark(mark: u8) -> u8 {
    if mark == b'.' { b',' } else { b'.' }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `cell` without its thousands separators, and the decimal mark that they imply, if it can have some.
pub fn ungrouped(cell: &[u8]) -> Option<(String, Option<u8>)> {
    let text = str::from_utf8(cell).ok()?;
    let unsigned = text.trim_start_matches(['-', '−']);
    let separator = unsigned.chars().find(|letter| SEPARATORS.contains(letter))?;
    let is_the_mark = |letter| matches!(letter, '.' | ',') && letter != separator;
    let (whole, fraction) = unsigned.split_once(is_the_mark).unwrap_or((unsigned, "0"));
    let (first, rest) = whole.split_once(separator)?;
    let is_grouped = is_digits(first)
        && first.len() <= 3
        && !first.starts_with('0')
        && rest.split(separator).all(|group| group.len() == 3 && is_digits(group))
        && is_digits(fraction);
    let mark = matches!(separator, '.' | ',').then(|| other_mark(separator as u8));
    is_grouped.then(|| (text.replace(separator, ""), mark))
}

/// Whether `cell` is like `1,020`, which may be a thousand and twenty or just over one.
#[inline]
pub fn is_ambiguous(cell: &[u8]) -> bool {
    let is_mark = |byte: &u8| b".,".contains(byte);
    matches!(cell, [before @ .., mark, _, _, _] if is_mark(mark) && !before.iter().any(is_mark))
        && ungrouped(cell).is_some_and(|(_, mark)| mark.is_some())
}

/// The decimal mark that `cell` shows beyond doubt.
pub fn evident_mark(cell: &[u8]) -> Option<u8> {
    if is_ambiguous(cell) {
        return None;
    }
    let plain = || {
        let unsigned = str::from_utf8(cell).ok()?.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once(['.', ','])?;
        (is_digits(whole) && is_digits(fraction)).then(|| unsigned.as_bytes()[whole.len()])
    };
    ungrouped(cell).and_then(|(_, mark)| mark).or_else(plain)
}

/// What the first rows of a table show of the mark in one column's ambiguous cells.
#[derive(Default)]
pub struct Evidence {
    in_column: Option<u8>,
    elsewhere: Vec<u8>,
    /// Whether the column has a whole number of three digits, as one that counts past 999 has.
    has_hundreds: bool,
    ambiguous: usize,
}

impl Evidence {
    pub fn see(&mut self, cell: &[u8], is_in_column: bool) {
        let mark = evident_mark(cell);
        if is_in_column {
            self.in_column = self.in_column.or(mark);
            self.has_hundreds |= cell.len() == 3 && cell.iter().all(u8::is_ascii_digit);
            self.ambiguous += usize::from(is_ambiguous(cell));
        } else {
            self.elsewhere.extend(mark.filter(|mark| !self.elsewhere.contains(mark)));
        }
    }

    pub fn is_final(&self) -> bool {
        self.in_column.is_some()
    }

    /// The table's decimal mark, where the ambiguous cells have `sign`.
    pub fn mark(&self, sign: u8) -> u8 {
        match (self.in_column, &self.elsewhere[..]) {
            (Some(mark), _) | (None, &[mark]) => mark,
            (None, []) if self.has_hundreds && self.ambiguous >= 3 => other_mark(sign),
            _ => sign,
        }
    }
}
