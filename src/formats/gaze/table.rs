//! Reads samples from a table, by a known format's columns or by those that the user names.

use std::path::Path;

use super::sample::{Clock, GazeFile, Sample, Samples, Space, mean, mean_pupil};
use super::scene_camera::{INVISIBLE_OR_NEON, NEON_OR_INVISIBLE};
use super::settings::{Columns, Layout};
use super::vendors::{EVENT_EXPORTS, FORMATS, Format, Good, PLAIN, Position};
use crate::data::{Size, Time};
use crate::error::{Error, Result};
use crate::formats::Tally;
use crate::formats::lines::Text;
use crate::formats::number::shown;
use crate::formats::table::{Header, Table};
use crate::formats::times::{MICROSECOND, MILLISECOND, SECOND};

struct Eye {
    x: usize,
    y: Option<usize>,
    valid: Vec<usize>,
}

/// A format's columns, as found in one header.
pub(super) struct FoundColumns {
    format: &'static Format,
    /// `None` if the rows have no times, and get 0.
    time: Option<usize>,
    unit: Option<i64>,
    space: Space,
    eyes: Vec<Eye>,
    pupils: Vec<(usize, Option<usize>)>,
}

fn all(header: &Header, keys: &[&str]) -> Vec<usize> {
    keys.iter().filter_map(|key| header.find(&[key])).collect()
}

impl FoundColumns {
    fn known(format: &'static Format, header: &Header) -> Option<Self> {
        let (time, unit) = header.find_with_unit(format.time)?;
        let eye = |position: &Position| {
            let y = if position.y.is_empty() { None } else { Some(header.find(position.y)?) };
            Some(Eye { x: header.find(position.x)?, y, valid: all(header, position.valid) })
        };
        let mut choices = format
            .positions
            .iter()
            .map(|(space, positions)| (*space, positions.iter().filter_map(eye).collect::<Vec<_>>()));
        let (space, eyes) = choices.find(|(_, eyes)| !eyes.is_empty())?;
        let pupils = format
            .pupils
            .iter()
            .filter_map(|(size, valid)| Some((header.find(size)?, header.find(valid))))
            .collect();
        Some(Self { format, time: Some(time), unit, space, eyes, pupils })
    }

    pub(super) fn named(columns: &Columns, time: Option<&str>, unit: i64, header: &Header) -> Option<Self> {
        const NAMED: Format = Format { name: "table", clock: Clock::Unknown, ..PLAIN };
        let optional =
            |name: &Option<String>| name.as_ref().map_or(Some(None), |name| header.named(name).map(Some));
        let eye = Eye {
            x: header.named(&columns.x)?,
            y: Some(header.named(&columns.y)?),
            valid: Vec::from_iter(optional(&columns.valid)?),
        };
        let pupils = Vec::from_iter(optional(&columns.pupil)?.map(|column| (column, None)));
        let time = optional(&time.map(str::to_owned))?;
        Some(Self {
            format: &NAMED,
            time,
            unit: Some(unit),
            space: Space::SCREEN_PIXELS,
            eyes: vec![eye],
            pupils,
        })
    }

    fn time_in(&self, table: &mut Table) -> Result<Option<Time>> {
        self.time.map_or(Ok(Some(Time::ZERO)), |column| table.time(column, self.unit.unwrap_or(1)))
    }

    fn search(text: &Text, layout: &Layout) -> Result<(Self, Header)> {
        let in_header = |header: &Header| match &layout.columns {
            Some(columns) => {
                Self::named(columns, Some(columns.time.as_deref().unwrap_or("time")), SECOND, header)
            }
            None => FORMATS.iter().find_map(|format| Self::known(format, header)),
        };
        let (mut found, header) = text
            .headers()
            .find_map(|header| Some((in_header(&header)?, header)))
            .ok_or_else(|| unknown(text, layout))?;
        let mut used = found.eyes.iter().flat_map(|eye| [Some(eye.x), eye.y]).flatten().chain(found.time);
        if let Some(twice) = used.find(|&column| {
            header.names.iter().filter(|name| name.eq_ignore_ascii_case(&header.names[column])).count() > 1
        }) {
            return Err(Error::in_file(
                &text.path,
                format!("two columns are named `{}`; rename one", header.names[twice]),
            ));
        }
        found.unit = layout.time_unit.or(found.unit);
        Ok((found, header))
    }
}

fn unknown(text: &Text, layout: &Layout) -> Error {
    let seen = text.describe_columns();
    let fault = if layout.columns.is_some() {
        format!("it lacks a column that `columns` names; {seen}")
    } else if text.headers().any(|header| header.find(EVENT_EXPORTS).is_some()) {
        format!(
            "it holds events, such as fixations or blinks, but no gaze samples; \
             export the samples too ({seen})"
        )
    } else {
        format!(
            "no known format has this table's header; {seen}\n\
             help: name them, in the `gaze` node or under `gaze:` in recording.yaml:\n  \
             columns: {{ time: NAME, x: NAME, y: NAME }}\n  units: {{ time: ms, position: px }}"
        )
    };
    Error::in_file(&text.path, fault)
}

pub fn open(text: Text, layout: &Layout) -> Result<GazeFile> {
    let (found, header) = FoundColumns::search(&text, layout)?;
    let (format, mut space, path) = (found.format, found.space, text.path.clone());
    if space.cameras == INVISIBLE_OR_NEON && is_from_neon(&path)? {
        space = space.of(NEON_OR_INVISIBLE);
    }
    let screen = screen_size(&text)?;
    let mut rows = Rows::new(found, text.into_table(header)?, layout);
    if rows.found.unit.is_none() {
        rows.found.unit = Some(guess_unit(&path, layout)?);
    }
    Ok(GazeFile {
        screen,
        start_events: format.start_events,
        ..GazeFile::new(format.name, format.clock, space, rows)
    })
}

/// Pupil Cloud gives both pixels and angles, and so tells where the middle of the picture is: at about 540
/// pixels for Invisible, and 800 for Neon. A degree is about 14 pixels for both.
fn is_from_neon(path: &Path) -> Result<bool> {
    let text = Text::open(path)?;
    let columns = |header: Header| Some((header.find(&["gazexpx"])?, header.find(&["azimuthdeg"])?, header));
    let Some((x, azimuth, header)) = text.headers().find_map(columns) else { return Ok(false) };
    let mut table = text.into_table(header)?;
    while table.next_row(&mut Tally::default())? {
        if let (Some(x), Some(azimuth)) = (table.float(x)?, table.float(azimuth)?) {
            return Ok(x - 14.0 * azimuth > 670.0);
        }
    }
    Ok(false)
}

/// Older Pro Lab exports do not say whether they count ms or µs.
/// The steps tell, since no tracker's samples are 200 ms or 200 µs apart.
fn guess_unit(path: &Path, layout: &Layout) -> Result<i64> {
    let mut samples =
        open(Text::open(path)?, &Layout { time_unit: Some(MICROSECOND), ..layout.clone() })?.samples;
    let times: Vec<i64> = std::iter::from_fn(|| samples.next(&mut Tally::default()).ok()?)
        .take(100)
        .map(|sample| sample.time.nanos())
        .collect();
    if times.iter().any(|nanos| nanos % MICROSECOND != 0) {
        return Err(Error::in_file(
            path,
            "its time stamps name no unit and are not whole numbers; \
             remove any thousands separators, or give the gaze key `units`",
        ));
    }
    let long_steps =
        times.windows(2).filter(|pair| pair[1].saturating_sub(pair[0]) >= 200 * MICROSECOND).count();
    Ok(if 2 * long_steps >= times.len() { MICROSECOND } else { MILLISECOND })
}

/// From SMI's or Tobii Studio's preamble, or from Tobii's columns.
fn screen_size(text: &Text) -> Result<Option<Size>> {
    let size = |text: &[u8]| {
        let text = String::from_utf8_lossy(text);
        let mut numbers =
            text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|number| number.parse().ok());
        numbers
            .next()
            .zip(numbers.next())
            .filter(|&(width, height)| width > 0 && height > 0)
            .map(|(width, height)| Size::new(width, height))
    };
    if let Some(line) = text
        .first_lines()
        .take(100)
        .find(|line| line.starts_with(b"## Calibration Area") || line.starts_with(b"Recording resolution:"))
    {
        return Ok(size(line));
    }
    let columns = |header: &Header| {
        let sides = all(
            header,
            &[
                "recordingresolution",
                "recordingresolutionwidth",
                "recordingresolutionwidthpx",
                "recordingresolutionheight",
                "recordingresolutionheightpx",
            ],
        );
        Some(sides).filter(|sides| !sides.is_empty())
    };
    let Some((sides, header)) = text.headers().take(20).find_map(|header| Some((columns(&header)?, header)))
    else {
        return Ok(None);
    };
    let mut table = Text::open(&text.path)?.into_table(header)?;
    table.next_row(&mut Tally::default())?;
    Ok(size(&sides.iter().map(|&side| table.cell(side)).collect::<Vec<_>>().join(&b' ')))
}

pub(super) struct Rows {
    table: Table,
    found: FoundColumns,
    lost_at: Option<[f64; 2]>,
    events: Vec<usize>,
    sample_columns: Vec<usize>,
    row_type: Option<(usize, &'static str)>,
    event_details: Vec<usize>,
    /// The text of the event in the row before, if it had one.
    previous_event: Vec<u8>,
    recordings: Vec<usize>,
    select: Option<String>,
    /// What the `recordings` columns hold in the first row that is read.
    recording: Option<Vec<Vec<u8>>>,
}

impl Rows {
    pub(super) fn new(found: FoundColumns, table: Table, layout: &Layout) -> Self {
        let (format, header) = (found.format, &table.header);
        Self {
            lost_at: layout.lost_at.or(format.zero_is_lost.then_some([0.0; 2])),
            events: all(header, format.events),
            sample_columns: all(header, format.sample_columns),
            row_type: format.row_type.and_then(|(key, sample)| Some((header.find(&[key])?, sample))),
            event_details: all(header, format.event_details),
            previous_event: Vec::new(),
            recordings: all(header, format.recordings),
            select: layout.select.clone(),
            recording: None,
            table,
            found,
        }
    }

    /// Whether the row is of the wanted recording. Two recordings are never run together.
    fn is_selected(&mut self) -> Result<bool> {
        let cells = || self.recordings.iter().map(|&column| self.table.cell(column));
        if self.recordings.is_empty() || cells().all(<[u8]>::is_empty) {
            return Ok(true);
        }
        if self
            .select
            .as_ref()
            .is_some_and(|wanted| !cells().any(|cell| cell.eq_ignore_ascii_case(wanted.as_bytes())))
        {
            return Ok(false);
        }
        let first = self.recording.get_or_insert_with(|| cells().map(<[u8]>::to_vec).collect());
        match cells().zip(first.iter()).find(|(cell, first)| cell != first) {
            Some((cell, first)) => Err(self.table.fault(format!(
                "the export holds several recordings: `{}` follows `{}`; \
                 choose one with the gaze key `select`",
                shown(cell),
                shown(first)
            ))),
            None => Ok(true),
        }
    }

    /// Notes the row's event, if it has one, and says whether it has a sample.
    fn is_sample(&mut self, tally: &mut Tally) -> bool {
        let filled = |columns: &[usize]| columns.iter().any(|&column| !self.table.cell(column).is_empty());
        let is_event = filled(&self.events);
        let is_other = self
            .row_type
            .is_some_and(|(column, sample)| !self.table.cell(column).eq_ignore_ascii_case(sample.as_bytes()));
        let is_sample = !is_other
            && if self.sample_columns.is_empty() { !is_event } else { filled(&self.sample_columns) };
        if tally.is_seeking() && (is_event || is_other) {
            // SMI puts a message wherever the sample's values would be.
            let columns: Vec<usize> = if self.found.format.events.is_empty() {
                (3..6).collect()
            } else {
                [&self.events[..], &self.event_details].concat()
            };
            let text = columns
                .iter()
                .map(|&column| self.table.cell(column))
                .filter(|cell| !cell.is_empty())
                .collect::<Vec<_>>()
                .join(&b' ');
            let is_repeat = self.found.format.repeats_events && text == self.previous_event;
            match self.found.time_in(&mut self.table) {
                _ if is_repeat || text.is_empty() => {}
                Ok(Some(time)) => {
                    tally.search(time, &text);
                    tally.collect_message(time, text.strip_prefix(b"# Message:").unwrap_or(&text));
                }
                _ => tally.add("no-time", "events with no time"),
            }
            self.previous_event = text;
        } else {
            self.previous_event.clear();
        }
        is_sample
    }
}

fn is_good(table: &mut Table, column: usize, good: Good) -> Result<bool> {
    let says =
        |words: &[&str]| words.iter().any(|word| table.cell(column).eq_ignore_ascii_case(word.as_bytes()));
    if table.cell(column).len() > 3 && says(&["true", "valid", "false", "invalid"]) {
        return Ok(says(&["true", "valid"]));
    }
    Ok(table.float(column)?.is_some_and(|value| match good {
        Good::AtLeast(least) => value >= least,
        Good::AtMost(most) => value <= most,
    }))
}

impl Samples for Rows {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        while self.table.next_row(tally)? {
            if !self.is_selected()? || !self.is_sample(tally) {
                continue;
            }
            let (table, found) = (&mut self.table, &self.found);
            let Some(time) = found.time_in(table)? else {
                tally.add("no-time", "rows with no time");
                continue;
            };
            let (mut positions, mut pupils) = ([None; 2], [None; 2]);
            for (position, eye) in positions.iter_mut().zip(&found.eyes) {
                let mut good = eye.valid.is_empty();
                for &column in &eye.valid {
                    good |= is_good(table, column, found.format.good)?;
                }
                let value = match eye.y {
                    Some(y) => table.float(eye.x)?.zip(table.float(y)?).map(Into::into),
                    None => table.pair(eye.x)?,
                };
                *position = value.filter(|&value| good && Some(value) != self.lost_at);
            }
            for (pupil, &(size, valid)) in pupils.iter_mut().zip(&found.pupils) {
                let good = valid.map_or(Ok(true), |column| is_good(table, column, found.format.good))?;
                *pupil = table.float(size)?.filter(|_| good);
            }
            return Ok(Some(Sample { time, position: mean(positions), pupil: mean_pupil(pupils) }));
        }
        Ok(None)
    }
}
