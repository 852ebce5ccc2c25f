//! Finds the dates and numbers that could identify someone, and leaves measurements.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use scanpath_io::formats::study::names::parts;

use super::identifier::Identifier;
use super::name_list::is_in;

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
/// Nobody counts these in thousands, so four digits between "born" and one of them are a year.
const SMALL_UNITS: &str =
    "weeks days months minutes percent degrees centile percentile chambers vessels fingers toes point";
const POWERS: &str = "hundred thousand";
/// A number soon after one of these identifies, however short it is.
const CUES: &str = "born birth birthday dob phone telephone mobile nhs mrn id postcode zip address";
/// A number identifies someone if it has this many digits: without a unit after it, and with one.
const DIGITS: (usize, usize) = (4, 7);

static DATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"[0-9]{1,4}[/.-]([0-9]{1,2}|[A-Za-z]{3,9})[/.-][0-9]{1,4}|[0-9]/[0-9]{4}|[0-9]\.(19|20)[0-9]{2}\b",
    )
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
    let digits = word.matches(char::is_numeric).count();
    let first = parts.first().map_or("", String::as_str);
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

fn digits_in(run: &[Token]) -> usize {
    let digits = |(index, token): (usize, &Token)| match (token, run.get(index + 1)) {
        (Token::Number(digits), _) => *digits,
        (Token::Tens, Some(Token::Number(1))) => 1,
        (Token::Tens, _) => 2,
        _ => 0,
    };
    run.iter().enumerate().map(digits).sum()
}

/// The words that are looked through. A run is a range of them with only numbers, months and links.
struct Sentence<'a> {
    words: &'a [&'a str],
    parts: Vec<Vec<String>>,
    tokens: Vec<Token>,
}

impl Sentence<'_> {
    fn begins_with(&self, index: usize, list: &str) -> bool {
        self.parts.get(index).and_then(|parts| parts.first()).is_some_and(|first| is_in(list, first))
    }

    fn has_stop_after(&self, index: usize) -> bool {
        self.words[index].ends_with(['.', ',', ';', ':', '?', '!'])
    }

    /// Whether the word at `index` goes on with the number before it, as "two" does after "thirty".
    fn goes_on(&self, index: usize) -> bool {
        let before = index - 1;
        let is_digit = matches!(self.tokens[index], Token::Number(1) | Token::Ordinal);
        let follows_tens = self.tokens[before] == Token::Tens && is_digit;
        let follows_and =
            self.begins_with(before, "and") && before > 0 && self.begins_with(before - 1, POWERS);
        let has_power = self.begins_with(before, POWERS) || self.begins_with(index, POWERS);
        !self.has_stop_after(before) && (follows_tens || follows_and || has_power)
    }

    /// `run` without the links at its ends, unless nothing else is in it.
    fn trimmed(&self, run: Range<usize>) -> Option<Range<usize>> {
        let counts = |index: &usize| self.tokens[*index] != Token::Link;
        let first = run.clone().find(counts)?;
        let last = run.rev().find(counts)?;
        Some(first..last + 1)
    }

    fn judge(&self, run: Range<usize>, has_unit: bool) -> Option<Identifier> {
        let tokens = &self.tokens[run.clone()];
        let digits = digits_in(tokens);
        let has_number = digits > 0 || tokens.contains(&Token::Ordinal);
        if tokens.contains(&Token::Month) || (tokens.contains(&Token::DoubtfulMonth) && has_number) {
            return Some(Identifier::Date);
        }
        let mut before = self.parts[run.start.saturating_sub(4)..run.start].iter().flatten();
        let has_cue = before.any(|part| is_in(CUES, part));
        let identifies = if has_unit {
            digits >= DIGITS.1 || (has_cue && digits >= DIGITS.0 && self.begins_with(run.end, SMALL_UNITS))
        } else {
            digits >= DIGITS.0 || (has_cue && has_number)
        };
        identifies.then_some(Identifier::Number)
    }

    /// A unit belongs to the last number only, so in "1987, 32 weeks" the year is judged without it.
    fn mark(&self, run: Range<usize>, found: &mut [Option<Identifier>]) {
        let Some(run) = self.trimmed(run) else { return };
        let has_unit = self.begins_with(run.end, UNITS) && !self.has_stop_after(run.end - 1);
        let whole = self.judge(run.clone(), has_unit);
        let is_long_or_a_date =
            whole == Some(Identifier::Date) || digits_in(&self.tokens[run.clone()]) >= DIGITS.1;
        let last_number = (run.start + 1..run.end).rev().find(|&index| !self.goes_on(index));
        match last_number.filter(|_| has_unit) {
            // With no stop before it, the last number may as well be the end of a date or a phone number.
            Some(start) if !is_long_or_a_date || self.has_stop_after(start - 1) => {
                if let Some(rest) = self.trimmed(run.start..start) {
                    let kind = self.judge(rest.clone(), false);
                    found[rest].fill(kind.or(whole));
                }
                found[start..run.end].fill(self.judge(start..run.end, true));
            }
            _ => found[run].fill(whole),
        }
    }
}

/// What each of `words` is, if it is such a date or number.
pub fn find(words: &[&str]) -> Vec<Option<Identifier>> {
    let parts = Vec::from_iter(words.iter().map(|word| parts(word)));
    let tokens = Vec::from_iter(words.iter().zip(&parts).map(|(word, parts)| token(word, parts)));
    let sentence = Sentence { words, parts, tokens };
    let ends_run = |token: &Token| matches!(token, Token::Other | Token::Measurement);
    let mut found = vec![None; words.len()];
    let mut start = 0;
    for run in sentence.tokens.chunk_by(|a, b| !ends_run(a) && !ends_run(b)) {
        if !ends_run(&run[0]) {
            sentence.mark(start..start + run.len(), &mut found);
        }
        start += run.len();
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
