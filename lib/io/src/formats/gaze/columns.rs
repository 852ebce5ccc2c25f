//! Finds the columns of a gaze table in its header.

use scanpath_engine::error::{Error, Result};

use super::sample::{Space, TimeBase};
use super::settings::{GazeSettings, NamedColumns};
use super::tobii_logs;
use super::vendors::{EVENT_EXPORTS, FORMATS, Format, PLAIN, Position, TOBII_STUDIO_2};
use crate::formats::text::lines::Text;
use crate::formats::text::table::Header;
use crate::formats::text::times::SECOND;

pub struct Eye {
    pub x: usize,
    pub y: Option<usize>,
    pub valid: Vec<usize>,
}

/// A format's columns, as found in one header.
pub struct FoundColumns {
    pub format: &'static Format,
    /// The format that says which rows are samples. It is a tracker's even where the user names the columns.
    pub row_format: &'static Format,
    /// `None` if the rows have no times, and get 0.
    pub time: Option<usize>,
    pub unit: Option<i64>,
    pub space: Space,
    pub eyes: Vec<Eye>,
    pub pupils: Vec<(usize, Option<usize>)>,
}

pub fn all(header: &Header, keys: &[&str]) -> Vec<usize> {
    keys.iter().filter_map(|key| header.find(&[key])).collect()
}

impl FoundColumns {
    pub fn any_known(header: &Header) -> Option<Self> {
        FORMATS.iter().find_map(|format| Self::known(format, header))
    }

    /// The columns that are read as numbers.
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

    pub fn named(columns: &NamedColumns, time: Option<&str>, unit: i64, header: &Header) -> Option<Self> {
        const NAMED: Format = Format { name: "table", clock: TimeBase::Unknown, ..PLAIN };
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

    pub fn search(text: &Text, layout: &GazeSettings) -> Result<(Self, Header)> {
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
pub fn holds_only_events(header: &Header) -> bool {
    let has_span =
        header.keys.iter().any(|key| ["start", "onset", "duration"].iter().any(|word| key.contains(word)));
    let has_gaze = header.keys.iter().any(|key| key.contains("gaze") && key.contains('x'));
    header.find(EVENT_EXPORTS).is_some() && (has_span || !has_gaze)
}

pub fn unknown(text: &Text, layout: &GazeSettings) -> Error {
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
