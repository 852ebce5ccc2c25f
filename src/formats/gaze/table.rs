//! Finds the columns of a gaze table: a known format's, or those that the user names.

use std::path::Path;

use super::rows::Rows;
use super::sample::{Clock, GazeFile, Space};
use super::scene_camera::{INVISIBLE_OR_NEON, NEON_OR_INVISIBLE};
use super::settings::{Columns, Layout};
use super::tobii_logs;
use super::vendors::{EVENT_EXPORTS, FORMATS, Format, PLAIN, Position, TOBII_STUDIO_2};
use crate::data::Size;
use crate::error::{Error, Result};
use crate::formats::Tally;
use crate::formats::lines::Text;
use crate::formats::table::{Header, simplified};
use crate::formats::times::{MICROSECOND, MILLISECOND, SECOND};

pub(super) struct Eye {
    pub x: usize,
    pub y: Option<usize>,
    pub valid: Vec<usize>,
}

/// A format's columns, as found in one header.
pub(super) struct FoundColumns {
    pub format: &'static Format,
    /// The format that says which rows are samples. It is a tracker's even where the user names the columns.
    pub row_format: &'static Format,
    /// `None` if the rows have no times, and get 0.
    pub time: Option<usize>,
    pub unit: Option<i64>,
    space: Space,
    pub eyes: Vec<Eye>,
    pub pupils: Vec<(usize, Option<usize>)>,
}

pub(super) fn all(header: &Header, keys: &[&str]) -> Vec<usize> {
    keys.iter().filter_map(|key| header.find(&[key])).collect()
}

impl FoundColumns {
    fn any_known(header: &Header) -> Option<Self> {
        FORMATS.iter().find_map(|format| Self::known(format, header))
    }

    /// Those that are read as numbers.
    pub fn used(&self) -> impl Iterator<Item = usize> {
        let eyes = self.eyes.iter().flat_map(|eye| [eye.x].into_iter().chain(eye.y).chain(eye.valid.clone()));
        eyes.chain(self.time).chain(self.pupils.iter().map(|(size, _)| *size))
    }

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
        Some(Self { format, row_format: format, time: Some(time), unit, space, eyes, pupils })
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
            row_format: Self::any_known(header).map_or(&NAMED, |known| known.format),
            time,
            unit: Some(unit),
            space: Space::SCREEN_PIXELS,
            eyes: vec![eye],
            pupils,
        })
    }

    fn search(text: &Text, layout: &Layout) -> Result<(Self, Header)> {
        let in_header = |header: &Header| match &layout.columns {
            Some(columns) => {
                Self::named(columns, Some(columns.time.as_deref().unwrap_or("time")), SECOND, header)
            }
            None => Self::any_known(header),
        };
        let (mut found, header) = text
            .headers()
            .find_map(|header| Some((in_header(&header)?, header)))
            .ok_or_else(|| unknown(text, layout))?;
        if found.format.name == TOBII_STUDIO_2.name && Self::known(&TOBII_STUDIO_2, &header).is_some() {
            found = Self::known(tobii_logs::format_of(&text.path, &header)?, &header).unwrap_or(found);
        }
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

/// An export of samples may name the fixation that each belongs to, but gives it no span.
fn holds_only_events(header: &Header) -> bool {
    let has_span =
        header.keys.iter().any(|key| ["start", "onset", "duration"].iter().any(|word| key.contains(word)));
    let has_gaze = header.keys.iter().any(|key| key.contains("gaze") && key.contains('x'));
    header.find(EVENT_EXPORTS).is_some() && (has_span || !has_gaze)
}

pub fn is_known(text: &Text) -> bool {
    text.headers().any(|header| FoundColumns::any_known(&header).is_some())
}

fn unknown(text: &Text, layout: &Layout) -> Error {
    let seen = text.describe_columns();
    let fault = if layout.columns.is_some() {
        format!("it lacks a column that `columns` names; {seen}")
    } else if text.head.trim_ascii_start().starts_with(b"{") {
        "it is JSON, and of no tracker whose gaze scanpath reads; save the samples as a table".to_owned()
    } else if text.headers().any(|header| holds_only_events(&header)) {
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
    let screen = screen_size(&text, &header)?;
    let unit = found.unit.map_or_else(|| guess_unit(&path, layout), Ok)?;
    let rows = Rows::new(FoundColumns { unit: Some(unit), ..found }, text.into_table(header)?, layout)?;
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

/// From a line above the table, or from Tobii's columns.
fn screen_size(text: &Text, header: &Header) -> Result<Option<Size>> {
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
    let labels = [
        "calibrationarea",
        "sizeofcalibrationarea",
        "recordingresolution",
        "displayresolution",
        "screenresolution",
    ];
    let states_it = |line: &&[u8]| {
        let line = simplified(&String::from_utf8_lossy(line));
        let is_number = |rest: &str| rest.starts_with(|first: char| first.is_ascii_digit());
        labels.iter().any(|label| line.strip_prefix(label).is_some_and(is_number))
    };
    if let Some(line) = text.lines_above(header).find(states_it) {
        return Ok(size(line));
    }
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
    if sides.is_empty() {
        return Ok(None);
    }
    let mut table = Text::open(&text.path)?.into_table(header.clone())?;
    table.next_row(&mut Tally::default())?;
    Ok(size(&sides.iter().map(|&side| table.cell(side)).collect::<Vec<_>>().join(&b' ')))
}
