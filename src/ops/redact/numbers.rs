//! Finds the dates and numbers that could identify someone, and leaves measurements.

use std::sync::LazyLock;

use regex::Regex;

use super::identifiers::Identifier;
use super::name_list::{is_in, parts};

const MONTHS: &str = "january february april june july august september october november december";
/// These are months only beside a number.
const DOUBTFUL_MONTHS: &str = "march may jan feb mar apr jun jul aug sep sept oct nov dec";
const ONES: &str = "zero oh one two three four five six seven eight nine double triple hundred thousand";
const TEENS: &str = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const ORDINALS: &str = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth \
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth";
const UNITS: &str = "mm cm m g kg ml hz mhz bpm millimetres millimeters centimetres centimeters metres meters \
    grams grammes kilos kilograms pounds ounces weeks days months minutes seconds beats percent degrees centile \
    percentile chambers vessels fingers toes point";
/// A number soon after one of these identifies, however short it is.
const CUES: &str = "born birth birthday dob phone telephone mobile nhs mrn id postcode zip address";
/// So does a run of this many digits, or of the second if a unit follows it.
const DIGITS: (usize, usize) = (4, 7);

static DATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[0-9]{1,4}[/.-]([0-9]{1,2}|[A-Za-z]{3,9})[/.-][0-9]{1,4}|[0-9]/[0-9]{4}")
        .expect("it is valid")
});

#[derive(Clone, Copy, PartialEq)]
enum Token {
    /// With its count of digits.
    Number(usize),
    Tens,
    Ordinal,
    /// A number with a decimal point or a unit.
    Measurement,
    Month,
    DoubtfulMonth,
    /// It can stand inside a date or a number.
    Link,
    Other,
}

fn token(word: &str, parts: &[String]) -> Token {
    let (digits, first) = (word.matches(char::is_numeric).count(), parts.first().map_or("", String::as_str));
    let letters = parts.concat().replace(char::is_numeric, "");
    let is_decimal = parts.len() == 2 && word.contains(&format!("{first}.")) && digits <= 5;
    let all_in = |lists: &[&str]| {
        !parts.is_empty() && parts.iter().all(|part| lists.iter().any(|list| is_in(list, part)))
    };
    match () {
        () if digits > 0
            && (is_decimal || is_in(UNITS, &letters) || word.contains('%'))
            && digits < DIGITS.1 =>
        {
            Token::Measurement
        }
        () if digits > 0 && is_in("st nd rd th", &letters) => Token::Ordinal,
        () if digits > 0 => Token::Number(digits),
        () if all_in(&[TENS]) => Token::Tens,
        () if all_in(&[TEENS]) => Token::Number(2),
        () if all_in(&[ONES, TEENS, TENS]) => Token::Number(parts.len()),
        () if all_in(&[ORDINALS, TENS]) => Token::Ordinal,
        () if is_in(MONTHS, first) => Token::Month,
        () if all_in(&[DOUBTFUL_MONTHS]) => Token::DoubtfulMonth,
        () if all_in(&["of the and dash slash"]) => Token::Link,
        () => Token::Other,
    }
}

/// What a `run` of numbers, months and links is, given what stands around it.
fn judge(run: &[Token], has_cue: bool, has_unit: bool) -> Option<Identifier> {
    let digits = |(index, token): (usize, &Token)| match (token, run.get(index + 1)) {
        (Token::Number(digits), _) => *digits,
        (Token::Tens, Some(Token::Number(1))) => 1,
        (Token::Tens, _) => 2,
        _ => 0,
    };
    let digits: usize = run.iter().enumerate().map(digits).sum();
    let has_number = digits > 0 || run.contains(&Token::Ordinal);
    if run.contains(&Token::Month) || (run.contains(&Token::DoubtfulMonth) && has_number) {
        return Some(Identifier::Date);
    }
    let is_long = digits >= if has_unit { DIGITS.1 } else { DIGITS.0 };
    (is_long || (has_cue && has_number && !has_unit)).then_some(Identifier::Number)
}

/// What each of `words` is, if it is such a date or number.
pub fn find(words: &[&str]) -> Vec<Option<Identifier>> {
    let parts = Vec::from_iter(words.iter().map(|word| parts(word)));
    let tokens = Vec::from_iter(words.iter().zip(&parts).map(|(word, parts)| token(word, parts)));
    let is_one_of =
        |list, index: usize| parts.get(index).is_some_and(|parts| parts.iter().any(|part| is_in(list, part)));
    let ends_run = |token: &Token| matches!(token, Token::Other | Token::Measurement);
    let (mut found, mut next) = (vec![None; words.len()], 0);
    for run in tokens.chunk_by(|a, b| !ends_run(a) && !ends_run(b)) {
        let counts = |token: &Token| !ends_run(token) && *token != Token::Link;
        if let Some((first, last)) = run.iter().position(counts).zip(run.iter().rposition(counts)) {
            let (start, end) = (next + first, next + last + 1);
            let has_cue = (start.saturating_sub(4)..start).any(|index| is_one_of(CUES, index));
            found[start..end].fill(judge(&tokens[start..end], has_cue, is_one_of(UNITS, end)));
        }
        next += run.len();
    }
    for (word, found) in words.iter().zip(&mut found) {
        if DATE.is_match(word) {
            *found = Some(Identifier::Date);
        } else if word.contains('@') {
            *found = Some(Identifier::Name);
        }
    }
    found
}
