//! A scanner's export of one study: a folder of stills and cines, which are shown at the times they were taken.

use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::{NaiveDate, NaiveTime};
use dicom_dictionary_std::tags;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::elements::Elements;
use super::{Dicom, MAX_FRAMES, is_dicom, times_of, unreadable};
use crate::formats::files::{files_in, lower_name};

/// How many folders down a DICOMDIR's files may lie, by the standard.
const DEPTH: usize = 8;

pub fn is_index(file: &Path) -> bool {
    lower_name(file) == "dicomdir"
}

/// The DICOM files in `folder`, and with a DICOMDIR those below it too.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files = files_in(folder).unwrap_or_default();
    let depth = if files.iter().any(|file| is_index(file)) { DEPTH } else { 0 };
    let mut folders = vec![folder.to_owned()];
    for _ in 0..depth {
        let entries = folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        let is_a_folder = |entry: &std::fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
        folders = entries.filter(is_a_folder).map(|entry| entry.path()).collect();
        files.extend(folders.iter().flat_map(|folder| files_in(folder)).flatten());
    }
    files.retain(|file| !is_index(file) && is_dicom(file));
    files.sort();
    files
}

/// When the first frame was taken, on the scanner's clock.
fn taken_at(elements: &Elements) -> Option<Time> {
    let whole = elements.text(tags::ACQUISITION_DATE_TIME).and_then(|text| text.split_at_checked(8));
    let apart = |[date, time]: [_; 2]| Some((elements.text(date).unwrap_or_default(), elements.text(time)?));
    let (date, time) = whole
        .or_else(|| apart([tags::ACQUISITION_DATE, tags::ACQUISITION_TIME]))
        .or_else(|| apart([tags::CONTENT_DATE, tags::CONTENT_TIME]))?;
    let (time, _zone) = NaiveTime::parse_and_remainder(time, "%H%M%S%.f").ok()?;
    let date = NaiveDate::parse_from_str(date, "%Y%m%d").unwrap_or_default();
    date.and_time(time).and_utc().timestamp_nanos_opt().map(Time::from_nanos)
}

struct Instance {
    path: PathBuf,
    study: Option<String>,
    taken_at: Option<Time>,
    number: Option<i64>,
    length: Duration,
}

impl Instance {
    /// `None` for a file that is no picture, such as a report of measurements.
    fn read(path: &Path) -> Result<Option<Self>> {
        let elements = Dicom::parse(path).map_err(|cause| unreadable(path, cause))?.2.elements;
        let frames = (elements.decimal(tags::NUMBER_OF_FRAMES).unwrap_or(1.0) as usize).clamp(1, MAX_FRAMES);
        let times = notices::quietly(|| times_of(path, &elements, frames));
        Ok(elements.short(tags::ROWS).map(|_| Self {
            path: path.to_owned(),
            study: elements.text(tags::STUDY_INSTANCE_UID).map(str::to_owned),
            taken_at: taken_at(&elements),
            number: elements.decimal(tags::INSTANCE_NUMBER).map(|number| number as i64),
            length: times[frames].since(Time::ZERO),
        }))
    }
}

/// The pictures' files in order, each with the time of its first frame since the study's first.
pub fn parts(folder: &Path) -> Result<Vec<(PathBuf, Time)>> {
    let files = files(folder);
    let mut all: Vec<Instance> =
        files.iter().filter_map(|file| Instance::read(file).transpose()).collect::<Result<_>>()?;
    let first = all.first().ok_or_else(|| Error::in_file(folder, "its DICOM files hold no pictures"))?;
    if let Some(other) = all.iter().find(|other| other.study != first.study) {
        return Err(Error::input(format!(
            "{} and {} are of different studies; put each study in a folder of its own, or name one file with \
             --video",
            first.path.display(),
            other.path.display()
        )));
    }
    let is_timed = all.iter().all(|instance| instance.taken_at.is_some());
    all.sort_by_key(|instance| (instance.taken_at.filter(|_| is_timed), instance.number));
    let origin = all[0].taken_at.filter(|_| is_timed);
    let text = format!(
        "{}: {} of its {} DICOM files hold pictures, which are shown {}",
        folder.display(),
        all.len(),
        files.len(),
        if is_timed { "at the times they were taken" } else { "one after another, since some state no time" }
    );
    notices::note("dicom-study", text);
    let mut end = Time::ZERO;
    let place = |instance: Instance| {
        // Many scanners give whole seconds, so a cine can seem to begin before the last has ended.
        let start =
            instance.taken_at.zip(origin).map_or(end, |(own, origin)| own.counted_from(origin).max(end));
        end = start + instance.length;
        (instance.path, start)
    };
    Ok(all.into_iter().map(place).collect())
}
