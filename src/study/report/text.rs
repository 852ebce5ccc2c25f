//! Users' text and numbers, made fit for a page or a figure.

use std::fmt::{self, Display, Write};

use crate::paint::text_width;

/// Text that stays text in HTML and in XML, also inside an attribute.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", u32::from(letter)),
            // XML has no way to write most of these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => f.write_char(' '),
            _ => f.write_char(letter),
        })
    }
}

/// `text`, with its middle left out if it would be wider than `width`. Names differ most at their ends.
pub fn shortened(text: &str, font_size: f64, width: f64) -> String {
    const MOST_AT_AN_END: usize = 40;
    let letters = Vec::from_iter(text.chars());
    let cut = |kept: usize| {
        String::from_iter(letters[..kept].iter().chain(&['…']).chain(&letters[letters.len() - kept..]))
    };
    let whole = (letters.len() <= 2 * MOST_AT_AN_END).then(|| text.to_owned());
    let cuts = (1..=(letters.len() / 2).min(MOST_AT_AN_END)).rev().map(cut);
    whole.into_iter().chain(cuts).find(|text| text_width(text, font_size) <= width).unwrap_or("…".to_owned())
}

/// With commas between thousands.
pub fn grouped(count: usize) -> String {
    indicatif::HumanCount(count as u64).to_string()
}

/// As in "1 fixation" and "2,000 fixations".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// The first few of `names`, and how many more there are.
pub fn listed(names: &[&str]) -> String {
    const MOST: usize = 5;
    let more = (names.len() > MOST).then(|| format!(" and {} more", grouped(names.len() - MOST)));
    names[..names.len().min(MOST)].join(", ") + &more.unwrap_or_default()
}

/// A key that sorts `p2` before `p10`.
pub fn natural_order(name: &str) -> String {
    let letters = Vec::from_iter(name.chars());
    let padded = |run: &[char]| match String::from_iter(run) {
        digits if run[0].is_ascii_digit() => format!("{digits:0>20}"),
        other => other,
    };
    letters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(padded).collect()
}

#[test]
fn a_long_name_keeps_both_of_its_ends() {
    let short = shortened(&format!("study/{}/p17", "é".repeat(500)), 12.0, 150.0);
    assert!(short.starts_with("study/é"), "{short}");
    assert!(short.ends_with("é/p17"), "{short}");
    assert!(text_width(&short, 12.0) <= 150.0);
}
