//! Pupils and `worn` flags, which Pupil's software keeps in files of their own, at other times than the gaze.

use std::path::{Path, PathBuf};
use std::time::Duration;

use scanpath_engine::data::Time;
use scanpath_engine::error::Result;

use super::sample::{PUPIL_CONFIDENCE, Sample, Samples, mean_pupil};
use crate::formats::Tally;
use crate::formats::neon::Sensor;
use crate::formats::text::lines::Text;
use crate::formats::text::times::SECOND;

/// The tables that have the pupils of Pupil Cloud's and of Pupil Player's gaze.
pub const EYE_STATES: &str = "3d_eye_states.csv";
pub const PUPIL_POSITIONS: &str = "pupil_positions.csv";

/// How far a pupil's time may be from its gaze sample's.
const SAME_MOMENT: Duration = Duration::from_millis(20);
/// The most values that one gaze sample passes, so that one wrong timestamp does not use up the file.
const MOST_PASSED: usize = 64;

type Timed = (Time, Option<f64>);
type Values = Box<dyn FnMut() -> Result<Option<Timed>> + Send>;

/// Values in order of time, which are looked up in order of time.
pub struct Companion {
    values: Values,
    before: Option<Timed>,
    after: Option<Timed>,
}

impl Companion {
    fn new(mut values: Values) -> Result<Self> {
        Ok(Self { after: values()?, before: None, values })
    }

    /// The mean of those of a Neon sensor's fields whose names begin with `stem`, as far as they are above 0.
    pub fn of_sensor(parts: Vec<PathBuf>, stem: &str) -> Result<Self> {
        let mut sensor = Sensor::open(parts)?;
        let fields =
            Vec::from_iter((0..sensor.fields.len()).filter(|&at| sensor.fields[at].0.starts_with(stem)));
        Self::new(Box::new(move || {
            let time = sensor.next_time(&mut Tally::default())?;
            Ok(time.map(|time| (time, mean_pupil(fields.iter().map(|&field| Some(sensor.number(field)))))))
        }))
    }

    /// The pupils in a table. Pupil Player's has each `eye` in rows of its own.
    fn of_table(path: &Path, eye: Option<f64>) -> Result<Option<Self>> {
        let text = Text::open(path)?;
        let times = [("timestampns", 1), ("pupiltimestamp", SECOND), ("timestamp", SECOND)];
        let found = text.headers().find_map(|header| Some((header.find_with_unit(&times)?, header)));
        let Some(((time, unit), header)) = found else { return Ok(None) };
        let sizes =
            ["pupildiameterleftmm", "pupildiameterrightmm", "diameter"].map(|key| header.find(&[key]));
        let [own_eye, confidence] = [&["eyeid", "id"][..], &["confidence"]].map(|keys| header.find(keys));
        let mut table = text.into_table(header)?;
        let values = move || {
            while table.next_row(&mut Tally::default())? {
                let mut value = |column: Option<usize>| column.map_or(Ok(None), |column| table.float(column));
                let is_sure = value(confidence)?.is_none_or(|confidence| confidence >= PUPIL_CONFIDENCE);
                let size = mean_pupil([value(sizes[0])?, value(sizes[1])?, value(sizes[2])?]);
                if value(own_eye)? == eye
                    && let Some(time) = table.time(time, unit)?
                {
                    return Ok(Some((time, size.filter(|_| is_sure))));
                }
            }
            Ok(None)
        };
        Self::new(Box::new(values)).map(Some)
    }

    /// The value nearest to `time`, if there is one `within` that time of it.
    pub fn at(&mut self, time: Time, within: Duration) -> Result<Option<Option<f64>>> {
        for _ in 0..if self.before.is_some() { MOST_PASSED } else { usize::MAX } {
            let Some(passed) = self.after.filter(|(next, _)| *next <= time) else { break };
            self.before = Some(passed);
            self.after = (self.values)()?;
        }
        let nearest = self.before.into_iter().chain(self.after).min_by_key(|(own, _)| own.distance(time));
        Ok(nearest.filter(|(own, _)| own.distance(time) <= within).map(|(_, value)| value))
    }
}

/// Samples with the mean pupil of their `eyes`.
pub struct WithPupils {
    pub samples: Box<dyn Samples>,
    pub eyes: [Option<Companion>; 2],
}

impl WithPupils {
    /// `samples` with the pupils in the table called `name` beside `gaze`, if there is one.
    pub fn from_table(samples: Box<dyn Samples>, gaze: &Path, name: &str) -> Result<Box<dyn Samples>> {
        let table = gaze.with_file_name(name);
        let eyes = match name {
            _ if !table.is_file() || table == gaze => return Ok(samples),
            EYE_STATES => [Companion::of_table(&table, None)?, None],
            _ => [Companion::of_table(&table, Some(0.0))?, Companion::of_table(&table, Some(1.0))?],
        };
        Ok(Box::new(Self { samples, eyes }))
    }
}

impl Samples for WithPupils {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        let Some(sample) = self.samples.next(tally)? else { return Ok(None) };
        let size = |eye: &mut Option<Companion>| {
            eye.as_mut().map_or(Ok(None), |eye| eye.at(sample.time, SAME_MOMENT))
        };
        let [left, right] = self.eyes.each_mut().map(size);
        Ok(Some(Sample { pupil: mean_pupil([left?.flatten(), right?.flatten()]), ..sample }))
    }
}
