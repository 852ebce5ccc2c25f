//! BIDS eye tracking: a table with no header, and JSON sidecars that name its columns.

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::bids_space::Conversion;
use super::columns::FoundColumns;
use super::order::InOrder;
use super::rows::Rows;
use super::sample::{GazeFile, Sample, Samples, TimeBase};
use super::settings::{GazeSettings, NamedColumns};
use super::sidecars;
use crate::formats::Tally;
use crate::formats::text::lines::Text;
use crate::formats::text::table::Header;
use crate::formats::text::times::{MICROSECOND, MILLISECOND, SECOND};

pub const FORMAT: &str = "BIDS";
/// No task starts this many seconds from its eye tracking.
const A_DAY: f64 = 86_400.0;

/// Whether `text` has no header of its own, and a sidecar or a name that promises one.
pub fn recognise(text: &Text) -> bool {
    sidecars::stem(&text.path).is_some_and(|stem| {
        text.likely_columns().iter().all(|name| name == "n/a" || name.parse::<f64>().is_ok())
            && (stem.ends_with("_physio") || text.path.with_file_name(format!("{stem}.json")).is_file())
    })
}

struct Physio {
    rows: Rows,
    conversion: Conversion,
    start: Time,
    first: Time,
    /// With no column of times: the rate, and how many rows have been read.
    counted: Option<(f64, u64)>,
}

pub fn open(text: Text, layout: &GazeSettings) -> Result<GazeFile> {
    let path = text.path.clone();
    let suffix = sidecars::stem(&path).and_then(|stem| stem.rsplit('_').next()).unwrap_or_default();
    let found = sidecars::find(&path, suffix);
    let lacking = "it has no header, and there is no JSON sidecar for it, beside it or in a folder above";
    let about = sidecars::merged(&found)?;
    let sidecar = found.last().ok_or_else(|| Error::in_file(&path, lacking))?;
    let names: Vec<String> = about["Columns"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|name| Some(name.as_str()?.to_owned()))
        .collect();
    let rate = about["SamplingFrequency"]
        .as_f64()
        .filter(|&rate| rate > 0.0)
        .ok_or_else(|| Error::in_file(sidecar, "it gives no `SamplingFrequency`"))?;
    let has = |name: &str| names.iter().any(|other| other == name).then(|| name.to_owned());
    let stamped = has("timestamp");
    let columns = NamedColumns {
        time: stamped.clone(),
        x: "x_coordinate".into(),
        y: "y_coordinate".into(),
        pupil: has("pupil_size"),
        valid: None,
    };
    let rows = |text: Text, unit| {
        let header = Header::given(names.clone());
        let found = FoundColumns::named(&columns, columns.time.as_deref(), unit, &header)
            .ok_or_else(|| Error::in_file(sidecar, "its `Columns` lack `x_coordinate` or `y_coordinate`"))?;
        Rows::new(
            found,
            text.into_rows(header),
            &GazeSettings { lost_at: layout.lost_at, ..GazeSettings::default() },
        )
    };
    let unit = match stamped {
        Some(_) => time_unit(rows(Text::open(&text.path)?, MICROSECOND)?, rate)?.ok_or_else(|| {
            let fault = format!(
                "its `Columns` do not fit the data: the one called `timestamp` does not advance at \
                 {rate} Hz; they are probably listed in the wrong order"
            );
            Error::in_file(sidecar, fault)
        })?,
        None => 1,
    };
    let events = sidecars::merged(&sidecars::find(&path, "events"))?;
    let shown = events.get("StimulusPresentation").unwrap_or(&about["StimulusPresentation"]);
    let conversion = Conversion::of(&path.display().to_string(), &about, shown, layout)
        .map_err(|fault| Error::in_file(&path, fault))?;
    let start = about["StartTime"].as_f64().unwrap_or_default();
    let first = first_stamp(rows(Text::open(&path)?, unit)?)?;
    let is_first_stamp = unit != SECOND && (first.nanos() as f64 / unit as f64 - start).abs() <= rate;
    let (clock, start) = if start.abs() > A_DAY || (start > rate && is_first_stamp) {
        let text = format!(
            "{}: its `StartTime` of {start} is a reading of the tracker's clock, and not the seconds from the \
             task's start that BIDS asks for, so it is not used",
            sidecar.display()
        );
        notices::note("unit-assumed", text);
        (TimeBase::Tracker, Time::ZERO)
    } else {
        (TimeBase::Recording, Time::from_seconds(start).unwrap_or_default())
    };
    let space = conversion.space;
    let screen = conversion.screen;
    let counted = stamped.is_none().then_some((rate, 0));
    let physio = Physio { rows: rows(text, unit)?, conversion, start, first, counted };
    Ok(GazeFile { screen, ..GazeFile::new(FORMAT, clock, space, physio) })
}

/// The first timestamp that is not rejected as wrong.
fn first_stamp(rows: Rows) -> Result<Time> {
    let mut samples = InOrder::new(String::new(), Box::new(rows));
    let first = notices::quietly(|| samples.next(&mut Tally::default()));
    Ok(first?.map(|sample| sample.time).unwrap_or_default())
}

/// The unit in which the stamps of `rows`, read as µs, advance at `rate`.
fn time_unit(mut rows: Rows, rate: f64) -> Result<Option<i64>> {
    let mut times = Vec::new();
    while times.len() < 200
        && let Some(sample) = rows.next(&mut Tally::default())?
    {
        times.push(sample.time);
    }
    // Over two steps, since a 2 kHz tracker repeats each millisecond.
    let mut steps: Vec<f64> =
        times.windows(3).map(|three| three[2].counted_from(three[0]).nanos() as f64 / 2000.0).collect();
    steps.sort_by(f64::total_cmp);
    let fits = |unit: &i64| {
        steps.get(steps.len() / 2).is_none_or(|step| (0.7..1.4).contains(&(step * *unit as f64 * rate / 1e9)))
    };
    Ok([MILLISECOND, SECOND, MICROSECOND, 1].into_iter().find(fits))
}

impl Samples for Physio {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        let Some(sample) = self.rows.next(tally)? else { return Ok(None) };
        let elapsed = match &mut self.counted {
            Some((rate, count)) => {
                let row = *count;
                *count += 1;
                Time::from_seconds(row as f64 / *rate).unwrap_or_default()
            }
            None => sample.time.counted_from(self.first),
        };
        let position = sample.position.map(|position| self.conversion.apply(position));
        Ok(Some(Sample { time: elapsed.after(self.start), position, ..sample }))
    }
}
