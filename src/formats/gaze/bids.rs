//! BIDS eye tracking: a table with no header, and a JSON sidecar that names its columns.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::sample::{Clock, GazeFile, Sample, Samples, Space};
use super::settings::{Columns, Layout};
use super::table::{FoundColumns, Rows};
use crate::data::Time;
use crate::error::{Error, Result};
use crate::formats::Tally;
use crate::formats::lines::Text;
use crate::formats::table::Header;
use crate::formats::times::{MICROSECOND, MILLISECOND, SECOND};

/// The sidecar of `text`, if it has one and no header of its own.
pub fn sidecar(text: &Text) -> Option<PathBuf> {
    let name = text.path.file_name()?.to_str()?.trim_end_matches(".gz").strip_suffix(".tsv")?;
    let sidecar = text.path.with_file_name(format!("{name}.json"));
    (text.likely_columns().iter().all(|name| name == "n/a" || name.parse::<f64>().is_ok())
        && (sidecar.is_file() || name.ends_with("_physio")))
    .then_some(sidecar)
}

struct Physio {
    rows: Rows,
    start: Time,
    first: Option<Time>,
    /// With no column of times: the rate, and how many rows have been read.
    counted: Option<(f64, u64)>,
}

pub fn open(text: Text, sidecar: &Path) -> Result<GazeFile> {
    let about: Value = serde_json::from_reader(Text::open(sidecar)?.into_bytes(0))
        .map_err(|cause| Error::in_file(sidecar, cause))?;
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
    let columns = Columns {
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
        Ok(Rows::new(found, text.into_rows(header), &Layout::default()))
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
    let start = Time::from_seconds(about["StartTime"].as_f64().unwrap_or_default())
        .ok_or_else(|| Error::in_file(sidecar, "its `StartTime` is too large"))?;
    let physio = Physio {
        rows: rows(text, unit)?,
        start,
        first: None,
        counted: stamped.is_none().then_some((rate, 0)),
    };
    Ok(GazeFile::new("BIDS", Clock::Recording, Space::SCREEN_PIXELS, physio))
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
                Time::from_seconds(std::mem::replace(count, *count + 1) as f64 / *rate).unwrap_or_default()
            }
            None => sample.time.counted_from(*self.first.get_or_insert(sample.time)),
        };
        Ok(Some(Sample { time: elapsed.after(self.start), ..sample }))
    }
}
