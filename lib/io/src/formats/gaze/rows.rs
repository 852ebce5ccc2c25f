//! Turns the rows of a gaze table into samples and the tracker's messages.

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use super::columns::{Eye, FoundColumns, all};
use super::sample::{Sample, Samples, mean, mean_pupil};
use super::settings::GazeSettings;
use super::trials::Trials;
use super::vendors::Good;
use crate::formats::tally::shown;
use crate::formats::text::table::Table;
use crate::formats::{Numbers, Tally};

pub(super) struct Rows {
    table: Table,
    found: FoundColumns,
    lost_at: Option<[f64; 2]>,
    events: Vec<usize>,
    sample_columns: Vec<usize>,
    /// A column that says what a row is, and what it may hold for a sample.
    row_type: Option<(usize, Vec<String>)>,
    valid_codes: Option<Vec<String>>,
    trials: Trials,
    /// What is wrong with a line of text among the rows, and in which trial it stands. It is no fault if the
    /// next trial's header follows.
    stray_line: Option<(Error, u32)>,
    event_details: Vec<usize>,
    /// The text of the event in the row before, if it had one.
    previous_event: Vec<u8>,
    recordings: Vec<usize>,
    select: Option<String>,
    /// What the `recordings` columns hold in the first row that is read.
    recording: Option<Vec<Vec<u8>>>,
}

impl Rows {
    pub(super) fn new(found: FoundColumns, mut table: Table, layout: &GazeSettings) -> Result<Self> {
        table.has_values_in(found.used());
        let format = found.row_format;
        let header = &table.header;
        let row_type = match &layout.rows {
            Some((name, values)) => {
                let lacking = || table.fault(format_args!("it has no column `{name}`, which `rows` names"));
                Some((header.named(name).ok_or_else(lacking)?, values.clone()))
            }
            None => {
                format.row_type.and_then(|(key, sample)| Some((header.find(&[key])?, vec![sample.into()])))
            }
        };
        Ok(Self {
            lost_at: layout.lost_at.or(found.format.lost_at),
            events: all(header, format.events),
            sample_columns: all(header, format.sample_columns),
            row_type,
            valid_codes: layout.valid_codes.clone(),
            trials: Trials::new(layout.trial),
            stray_line: None,
            event_details: all(header, format.event_details),
            previous_event: Vec::new(),
            recordings: all(header, format.recordings),
            select: layout.select.clone(),
            recording: None,
            table,
            found,
        })
    }

    pub(super) fn used_keys(&self) -> Vec<&'static str> {
        let has_validity = self.found.eyes.iter().any(|eye| !eye.valid.is_empty());
        let optional =
            [has_validity.then_some("valid_codes"), (!self.recordings.is_empty()).then_some("select")];
        ["columns", "units.time", "rows", "trial"].into_iter().chain(optional.into_iter().flatten()).collect()
    }

    /// The current row's time. `moved` is how many cells the row is shifted to the right of its columns.
    #[inline]
    fn time(&mut self, moved: usize) -> Result<Option<Time>> {
        let unit = self.found.unit.unwrap_or(1);
        self.found.time.map_or(Ok(Some(Time::ZERO)), |column| self.table.time(column + moved, unit))
    }

    fn trial(&self) -> u32 {
        self.table.repeated_headers + 1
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
        let format = self.found.row_format;
        let is_marked =
            format.message_mark.is_some_and(|mark| self.table.cell(0).eq_ignore_ascii_case(mark.as_bytes()));
        let is_event = is_marked || filled(&self.events);
        let is_other = self.row_type.as_ref().is_some_and(|(column, values)| {
            !self.table.cell(*column).split(|&byte| byte == b'|').any(|part| is_one_of(part, values))
        });
        let is_sample = !is_other
            && if self.sample_columns.is_empty() { !is_event } else { filled(&self.sample_columns) };
        if tally.is_seeking() && (is_event || is_other) {
            // SMI and EyeTribe put a message wherever the sample's values would be.
            let columns: Vec<usize> = match format.events {
                [] => (3..6).collect(),
                _ if is_event || format.sample_columns.is_empty() => {
                    [&self.events[..], &self.event_details].concat()
                }
                _ => Vec::new(),
            };
            let text = columns
                .iter()
                .map(|&column| self.table.cell(column))
                .filter(|cell| !cell.is_empty())
                .collect::<Vec<_>>()
                .join(&b' ');
            let is_repeat = format.repeats_events && text == self.previous_event;
            match self.time(is_marked.into()) {
                _ if is_repeat || text.is_empty() => {}
                Ok(Some(time)) => {
                    let time = self.trials.place_message(self.trial(), time);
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

    fn is_good(&mut self, column: usize) -> Result<bool> {
        let cell = self.table.cell(column);
        if let Some(codes) = &self.valid_codes {
            return Ok(is_one_of(cell, codes));
        }
        let says = |words: &[&str]| words.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()));
        if cell.len() > 3 && says(&["true", "valid", "false", "invalid"]) {
            return Ok(says(&["true", "valid"]));
        }
        Ok(self.table.float(column)?.is_some_and(|value| match self.found.format.good {
            Good::AtLeast(least) => value >= least,
            Good::AtMost(most) => value <= most,
            Good::Bits(bits) => value as u32 & bits == bits,
        }))
    }

    #[inline]
    fn position_of(&mut self, eye: usize) -> Result<Option<[f64; 2]>> {
        let Some(Eye { x, y, valid }) = self.found.eyes.get(eye) else { return Ok(None) };
        let value = match *y {
            Some(y) => self.table.float(*x)?.zip(self.table.float(y)?).map(Into::into),
            None => self.table.pair(*x)?,
        };
        let mut good = valid.is_empty();
        for index in 0..valid.len() {
            good |= self.is_good(self.found.eyes[eye].valid[index])?;
        }
        let from_the_corner =
            |centred: f64| if self.found.format.is_centred { centred.midpoint(1.0) } else { centred };
        Ok(value.filter(|&value| good && Some(value) != self.lost_at).map(|value| value.map(from_the_corner)))
    }

    #[inline]
    fn pupil_of(&mut self, eye: usize) -> Result<Option<f64>> {
        let Some(&(size, valid)) = self.found.pupils.get(eye) else { return Ok(None) };
        let good = valid.map_or(Ok(true), |column| self.is_good(column))?;
        Ok(self.table.float(size)?.filter(|_| good))
    }

    fn refuse_a_stray_line(&mut self) -> Result<()> {
        self.stray_line
            .take()
            .filter(|(_, trial)| *trial == self.trial())
            .map_or(Ok(()), |(fault, _)| Err(fault))
    }

    /// Reports the faults that only show once the whole file has been read.
    fn finish(&mut self, tally: &mut Tally) -> Result<()> {
        self.refuse_a_stray_line()?;
        let path = self.table.path.display();
        let trials = self.trial();
        if let Some(wanted) = self.trials.wanted.filter(|&wanted| wanted > trials) {
            return Err(Error::input(format!("{path}: it has no trial {wanted}, but only {trials}")));
        }
        tally.joined_trials = if self.trials.moved > 0 { trials } else { 0 };
        Ok(())
    }
}

/// Whether `cell` equals one of `values`, ignoring letter case and taking `1.0` for `1`.
fn is_one_of(cell: &[u8], values: &[String]) -> bool {
    let number = |text: &[u8]| Numbers::default().float(text).ok().flatten();
    let is_numeric = cell.first().is_some_and(|first| first.is_ascii_digit() || *first == b'-');
    values.iter().map(String::as_bytes).any(|value| {
        cell.eq_ignore_ascii_case(value)
            || (is_numeric && number(cell).is_some_and(|cell| Some(cell) == number(value)))
    })
}

impl Samples for Rows {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        while self.table.next_row(tally)? {
            let is_wanted = self.trials.wanted.is_none_or(|wanted| wanted == self.trial());
            if !is_wanted || !self.is_selected()? || !self.is_sample(tally) {
                continue;
            }
            let time = match self.time(0) {
                Ok(Some(time)) => time,
                Err(fault) if !self.table.is_mostly_empty() => return Err(fault),
                Err(fault) => {
                    let trial = self.trial();
                    self.stray_line.take_if(|(_, earlier)| *earlier != trial);
                    self.stray_line.get_or_insert((fault, trial));
                    continue;
                }
                Ok(None) => {
                    tally.add("no-time", "rows with no time");
                    continue;
                }
            };
            if self.stray_line.is_some() {
                self.refuse_a_stray_line()?;
            }
            let sample = Sample {
                time: self.trials.place_sample(self.trial(), time),
                position: mean([self.position_of(0)?, self.position_of(1)?]),
                pupil: mean_pupil([self.pupil_of(0)?, self.pupil_of(1)?]),
            };
            return Ok(Some(sample));
        }
        self.finish(tally).map(|()| None)
    }
}
