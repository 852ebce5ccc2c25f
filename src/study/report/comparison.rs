//! Compares the levels of a variable, with intervals over participants.

use std::collections::BTreeMap;

use distrs::StudentsT;
use scanpath_engine::error::{Error, Result};

use super::study::Study;
use super::trials::{Trial, value_of};
use crate::mean::{Mean, mean_and_variance};
use crate::study::text::{counted, natural_order};

const MOST_LEVELS: usize = 200;
const MOST_LABELS: usize = 25;

pub struct Measure {
    pub column: &'static str,
    pub title: &'static str,
    of: fn(&Trial, usize) -> Option<f64>,
}

pub const MEASURES: [Measure; 5] = [
    Measure {
        column: "dwell",
        title: "Dwell (s)",
        of: |trial, label| Some(trial.metrics.of_label(label).dwell.as_secs_f64()),
    },
    Measure {
        column: "first",
        title: "First fixation (s)",
        of: |trial, label| trial.metrics.of_label(label).first.value(),
    },
    Measure {
        column: "fixations",
        title: "Fixations",
        of: |trial, label| Some(trial.metrics.of_label(label).fixations as f64),
    },
    Measure {
        column: "visits",
        title: "Visits",
        of: |trial, label| Some(trial.metrics.of_label(label).visits as f64),
    },
    Measure { column: "pupil_change", title: "Change of the pupil", of: Trial::pupil_change },
];

/// A mean over participants, or a difference of two.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub participants: usize,
    pub mean: f64,
    /// Of 95 %. It takes two participants.
    pub interval: Option<[f64; 2]>,
}

/// One measure of one label, at one level.
pub struct Cell {
    pub label: usize,
    pub measure: &'static Measure,
    pub level: usize,
    /// Each participant's mean over their trials.
    pub values: Vec<f64>,
    pub estimate: Estimate,
    /// From the first level.
    pub difference: Option<Estimate>,
}

pub struct Comparison {
    pub variable: String,
    pub levels: Vec<String>,
    /// By label, then measure, then level.
    pub cells: Vec<Cell>,
    pub warning: Option<String>,
}

/// The mean of `values`, and the square of its standard error.
fn mean_and_squared_error(values: &[f64]) -> (f64, f64) {
    let (mean, variance) = mean_and_variance(values);
    (mean, variance / values.len() as f64)
}

impl Estimate {
    fn new(participants: usize, mean: f64, variance: f64, freedom: f64) -> Self {
        let reach = if variance == 0.0 { 0.0 } else { StudentsT::ppf(0.975, freedom) * variance.sqrt() };
        Self { participants, mean, interval: reach.is_finite().then_some([mean - reach, mean + reach]) }
    }

    fn of(values: &[f64]) -> Option<Self> {
        let (mean, variance) = mean_and_squared_error(values);
        (!values.is_empty()).then(|| Self::new(values.len(), mean, variance, values.len() as f64 - 1.0))
    }

    /// Paired if any participant has both values, and else Welch's.
    fn of_difference(own: &[Option<f64>], base: &[Option<f64>]) -> Option<Self> {
        let pairs = own.iter().zip(base).filter_map(|(own, base)| Some((*own)? - (*base)?));
        Self::of(&Vec::from_iter(pairs)).or_else(|| {
            let groups = [own, base].map(|values| Vec::from_iter(values.iter().flatten().copied()));
            let [own_count, base_count] = groups.each_ref().map(|group| group.len() as f64);
            let [(own_mean, own), (base_mean, base)] =
                groups.each_ref().map(|group| mean_and_squared_error(group));
            let freedom =
                (own + base).powi(2) / (own.powi(2) / (own_count - 1.0) + base.powi(2) / (base_count - 1.0));
            let participants = groups[0].len() + groups[1].len();
            let has_both = groups.iter().all(|group| !group.is_empty());
            has_both.then(|| Self::new(participants, own_mean - base_mean, own + base, freedom))
        })
    }
}

/// The trials at one level, for each recording.
struct Level<'a> {
    name: String,
    trials: Vec<Vec<&'a Trial>>,
}

impl Level<'_> {
    fn means(&self, measure: &Measure, label: usize) -> Vec<Option<f64>> {
        let mean = |trials: &Vec<&Trial>| {
            Mean::from_iter(trials.iter().filter_map(|trial| (measure.of)(trial, label))).value()
        };
        self.trials.iter().map(mean).collect()
    }
}

impl Comparison {
    pub fn of(study: &Study, variable: &str) -> Result<Self> {
        study.check_variable("--by", variable)?;
        let mut levels = BTreeMap::new();
        let mut without = 0;
        for (index, recording) in study.recordings.iter().enumerate() {
            for trial in &recording.trials {
                let Some(name) = value_of(&trial.record, variable) else {
                    without += 1;
                    continue;
                };
                let key = natural_order(&name.to_lowercase());
                let new = || Level { name, trials: vec![Vec::new(); study.recordings.len()] };
                levels.entry(key).or_insert_with(new).trials[index].push(trial);
                if levels.len() > MOST_LEVELS {
                    return Err(Error::input(format!("--by: `{variable}` has over {MOST_LEVELS} values")));
                }
            }
        }
        let mut levels = Vec::from_iter(levels.into_values());
        let number = |level: &Level| level.name.replace(',', ".").parse::<f64>().unwrap_or(f64::NAN);
        if !levels.iter().map(number).any(f64::is_nan) {
            levels.sort_by(|a, b| number(a).total_cmp(&number(b)));
        }
        let mut cells = Vec::new();
        for label in study.leading_labels(MOST_LABELS) {
            for measure in &MEASURES {
                let means = Vec::from_iter(levels.iter().map(|level| level.means(measure, label)));
                for (level, own) in means.iter().enumerate() {
                    let values = Vec::from_iter(own.iter().flatten().copied());
                    let Some(estimate) = Estimate::of(&values) else { continue };
                    let difference = Estimate::of_difference(own, &means[0]).filter(|_| level > 0);
                    cells.push(Cell { label, measure, level, values, estimate, difference });
                }
            }
        }
        let warning = (without > 0)
            .then(|| format!("the comparison leaves out {} with no `{variable}`", counted(without, "trial")));
        let levels = levels.into_iter().map(|level| level.name).collect();
        Ok(Self { variable: variable.to_owned(), levels, cells, warning })
    }
}
