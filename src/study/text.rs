//! Names and numbers in sentences.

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
pub fn natural_order(name: &str) -> (String, String) {
    let letters = Vec::from_iter(name.chars());
    let padded = |run: &[char]| match String::from_iter(run) {
        digits if run[0].is_ascii_digit() => format!("{digits:0>20}"),
        other => other,
    };
    // The name itself keeps `1` apart from `01`.
    (letters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(padded).collect(), name.to_owned())
}
