//! Dates with a time of day.

use chrono::{DateTime, NaiveDateTime};
use scanpath_engine::data::Time;

const WITH_ZONE: &str = "%Y-%m-%d %H:%M:%S%.f%#z";
const WITHOUT_ZONE: [&str; 3] = ["%Y-%m-%d %H:%M:%S%.f", "%Y/%m/%d %H:%M:%S%.f", "%d.%m.%Y %H:%M:%S%.f"];
const AMBIGUOUS: [&str; 2] = ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"];

/// The time since 1970, if `text` is a date. One with no zone counts as UTC.
pub fn parse(text: &str) -> Option<Result<Time, &'static str>> {
    let text = text.replacen(['T', 't'], " ", 1).replacen(',', ".", 1);
    let zoned = DateTime::parse_from_str(&text, WITH_ZONE).ok().map(|date| date.naive_utc());
    let plain = || WITHOUT_ZONE.iter().find_map(|form| NaiveDateTime::parse_from_str(&text, form).ok());
    if let Some(date) = zoned.or_else(plain) {
        let nanos = date.and_utc().timestamp_nanos_opt();
        return Some(nanos.map(Time::from_nanos).ok_or("the date is not between the years 1678 and 2261"));
    }
    let is_ambiguous = AMBIGUOUS.iter().any(|form| NaiveDateTime::parse_and_remainder(&text, form).is_ok());
    is_ambiguous
        .then_some(Err("the date may have its day or its month first; write it as 2026-02-20 14:30:19.5"))
}

#[test]
fn one_moment_has_many_spellings() {
    for text in [
        "2026-02-20T14:30:19.5000000+01:00",
        "2026-02-20T13:30:19.5Z",
        "2026-02-20 13:30:19,500",
        "2026-02-20 08:30:19.5-0500",
        "2026/02/20 13:30:19.5",
        "20.02.2026 13:30:19,5",
    ] {
        assert_eq!(parse(text), Some(Ok(Time::from_millis(1_771_594_219_500))), "{text}");
    }
    assert!(parse("02/03/2026 13:30:19").unwrap().is_err());
    assert_eq!(parse("13:30:19"), None);
}
