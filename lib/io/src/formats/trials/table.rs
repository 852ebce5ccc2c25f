//! Trials in a table, one to a row.

use std::path::Path;
use std::time::Duration;

use scanpath_engine::error::{Error, Result};

use super::{FileTrial, MAX_TRIALS};
use crate::formats::Tally;
use crate::formats::text::lines::Text;
use crate::formats::text::sums::Sums;
use crate::formats::text::table::{Header, Table};
use crate::formats::text::times::{END_NAMES, SECOND, START_NAMES, TimeColumn, time_in};
use crate::formats::write::without_formula_guard;

const RECORDING_NAMES: &[&str] =
    &["recording", "participant", "participantid", "subject", "subjectid", "viewer"];
/// If most trials seem to last this long, their times are not in seconds.
const TOO_LONG: Duration = Duration::from_secs(200);

/// How to read the table, and whose trials.
pub struct Wanted<'a> {
    /// The length of its time unit, in nanoseconds.
    pub time_unit: Option<i64>,
    /// The column of the picture.
    pub picture: Option<&'a str>,
    /// The recording's names, of which a table of several recordings has one.
    pub names: &'a [String],
    /// Whether the table is known to be of this recording alone.
    pub is_own: bool,
}

struct Columns {
    start: TimeColumn,
    /// When the picture came on, if that was after the start.
    onset: Option<TimeColumn>,
    end: TimeColumn,
    is_duration: bool,
    recording: Option<usize>,
}

impl Columns {
    fn find(header: &Header) -> Option<Self> {
        let start = TimeColumn::usual(header, START_NAMES).filter(|_| header.is_fully_split())?;
        let end = TimeColumn::usual(header, END_NAMES);
        Some(Self {
            start,
            onset: TimeColumn::usual(header, &["onset"]).filter(|onset| onset.index != start.index),
            end: end.or(TimeColumn::usual(header, &["duration"]))?,
            is_duration: end.is_none(),
            recording: header.find(RECORDING_NAMES),
        })
    }

    fn has(&self, column: usize) -> bool {
        [Some(self.start.index), self.onset.map(|onset| onset.index), Some(self.end.index), self.recording]
            .contains(&Some(column))
    }
}

/// A variable's value as it is written, except that a decimal comma becomes a point.
fn value_in(table: &mut Table, column: usize) -> Result<String> {
    let text = without_formula_guard(table.text(column)?).to_owned();
    let may_have_a_comma = table.header.separator != b',' && text.contains(',');
    let number = may_have_a_comma.then(|| table.float(column).ok()?).flatten();
    Ok(number.map_or(text, |number| number.to_string()))
}

pub fn read(path: &Path, wanted: &Wanted, tally: &mut Tally) -> Result<Vec<FileTrial>> {
    let text = Text::open(path)?;
    let found = text.headers().find_map(|header| Some((Columns::find(&header)?, header)));
    let (columns, header) = found.ok_or_else(|| {
        let seen = text.describe_columns();
        Error::in_file(path, format!("trials need the columns `start`, and `end` or `duration`; {seen}"))
    })?;
    if let Some(name) = wanted.picture.filter(|name| header.named(name).is_none()) {
        return Err(Error::in_file(path, format!("it has no column `{name}`, which `picture` names")));
    }
    let others = Vec::from_iter(
        (0..header.names.len()).filter(|&at| !columns.has(at) && !header.names[at].is_empty()),
    );
    if let Some(name) = header.repeated_name(others.iter().copied()) {
        return Err(Error::in_file(path, format!("two columns are named `{name}`; rename one")));
    }
    let unit = wanted.time_unit.or(columns.start.unit).or(columns.end.unit);
    let timed =
        |column: TimeColumn| (column.index, wanted.time_unit.or(column.unit).or(unit).unwrap_or(SECOND));
    let mut table = text.into_table(header)?;
    let mut sums = Sums::default();
    let mut trials = Vec::new();
    while table.next_row(tally)? {
        let owner =
            columns.recording.filter(|_| !wanted.is_own).map(|column| table.text(column)).transpose()?;
        let is_anothers =
            owner.is_some_and(|owner| !wanted.names.iter().any(|name| name.eq_ignore_ascii_case(owner)));
        let times = [columns.start, columns.end].map(timed);
        if is_anothers || sums.leaves_out(&mut table, times, others.last().copied(), tally) {
            continue;
        }
        let number = trials.len() + 1;
        let [start, end] = times.map(|column| time_in(&mut table, column));
        let start = start?.ok_or_else(|| table.fault(format_args!("trial {number} has no start")))?;
        let end = end?.ok_or_else(|| table.fault(format_args!("trial {number} has no end")))?;
        let onset = columns.onset.map(|column| time_in(&mut table, timed(column))).transpose()?.flatten();
        let variable = |&at: &usize| Ok((table.header.names[at].clone(), value_in(&mut table, at)?));
        let mut trial = FileTrial {
            onset: onset.unwrap_or(start),
            end: if columns.is_duration { end.after(start) } else { end },
            variables: others.iter().map(variable).collect::<Result<_>>()?,
            ..FileTrial::default()
        };
        if trial.end <= trial.onset {
            return Err(table.fault(format_args!("trial {number} does not end after it begins")));
        } else if number > MAX_TRIALS {
            return Err(table.fault(format_args!("the recording is over the limit of {MAX_TRIALS} trials")));
        }
        trial.take_picture(wanted.picture);
        trials.push(trial);
    }
    let long = trials.iter().filter(|trial| trial.end.since(trial.onset) >= TOO_LONG).count();
    match columns.recording {
        Some(column) if trials.is_empty() => {
            let (name, column) = (wanted.names.join("` or `"), &table.header.names[column]);
            Err(Error::in_file(path, format!("no row has `{name}` in the column `{column}`")))
        }
        _ if unit.is_none() && 2 * long > trials.len() => Err(Error::in_file(
            path,
            "read as seconds, most of its trials last for minutes; give `trials` their unit, as in `units: { time: ms }`",
        )),
        _ => Ok(trials),
    }
}
