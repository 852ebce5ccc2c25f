//! How right a study's labels are, and its shares corrected for their errors, from a random audit.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use scanpath_engine::error::Result;

use super::study::Study;
use crate::study::labelling::audit::Checked;
use crate::study::labelling::{Labelled, Spot};
use crate::study::text::listed;

/// The normal quantile of a 95 % interval.
const Z: f64 = 1.96;

#[derive(Clone, Copy)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

pub struct LabelAccuracy {
    /// Empty for none.
    pub label: Arc<str>,
    /// The audited fixations that truly have it, that were given it, and both.
    pub audited: usize,
    pub given: usize,
    right: usize,
    /// Of all fixation time, as the tables have it and as corrected. `None` if there is no such time.
    pub table_share: Option<f64>,
    pub share: Option<Estimate>,
}

impl LabelAccuracy {
    pub fn precision(&self) -> Option<f64> {
        (self.given > 0).then(|| self.right as f64 / self.given as f64)
    }

    pub fn recall(&self) -> Option<f64> {
        (self.audited > 0).then(|| self.right as f64 / self.audited as f64)
    }
}

pub struct Accuracy {
    pub labels: Vec<LabelAccuracy>,
    pub audited: usize,
    pub agreement: f64,
    /// `None` if the audit and the tables have only one label, and the same.
    pub kappa: Option<Estimate>,
    pub warnings: Vec<String>,
}

/// One audited fixation. Its labels are indexes.
#[derive(Clone, Copy)]
struct Check {
    given: usize,
    right: usize,
    seconds: f64,
}

/// The fixations that an audit was drawn from.
#[derive(Clone, Copy)]
struct Population {
    count: f64,
    /// The mean of the squares of their durations.
    mean_square: f64,
}

/// Cohen's κ. Its interval is Wilson's for the agreement, with the agreement by chance taken as known.
fn kappa(labels: &[LabelAccuracy], agreement: f64, count: f64) -> Option<Estimate> {
    let by_chance = labels.iter().map(|own| (own.audited * own.given) as f64).sum::<f64>() / (count * count);
    let middle = (agreement + Z * Z / (2.0 * count)) / (1.0 + Z * Z / count);
    let margin = Z * (agreement * (1.0 - agreement) / count + (Z / (2.0 * count)).powi(2)).sqrt()
        / (1.0 + Z * Z / count);
    let [value, low, high] =
        [agreement, middle - margin, middle + margin].map(|it| (it - by_chance) / (1.0 - by_chance));
    (by_chance < 1.0).then_some(Estimate { value, low: low.max(-1.0), high: high.min(1.0) })
}

/// A survey's difference estimator: the seconds that `label` lacks in the whole population, and their margin.
///
/// A small audit often has no error on a label, which would give no margin. So the variance counts one more error
/// in each direction, as Bonett and Price's interval for paired proportions does.
fn missing_seconds(label: usize, checks: &[Check], population: Population) -> (f64, f64) {
    let count = checks.len() as f64;
    let error =
        |check: &Check| check.seconds * (f64::from(check.right == label) - f64::from(check.given == label));
    let mean = checks.iter().map(error).sum::<f64>() / count;
    let squares = checks.iter().map(|check| (error(check) - mean).powi(2)).sum::<f64>();
    let variance = (squares + 2.0 * population.mean_square) / count;
    let unchecked = 1.0 - count / population.count;
    (population.count * mean, population.count * Z * (unchecked * variance / count).sqrt())
}

impl Accuracy {
    /// Judges `study`, which was read from `folder`, by the filled-in `audit`.
    pub fn of(study: &Study, folder: &Path, audit: &Path) -> Result<Self> {
        let mut tables = Labelled::read_quietly(folder)?;
        tables.recordings.retain(|recording| !study.left_out.contains_key(&recording.name));
        Self::of_tables(&tables, study.labels.clone(), audit)
    }

    /// `labels` has each label of the `tables` once, in any letter case. The empty one is for none.
    pub fn of_tables(tables: &Labelled, mut labels: Vec<Arc<str>>, audit: &Path) -> Result<Self> {
        let Checked { sample, population, mut warnings } = Checked::read(tables, audit)?;
        let seconds = |spot: Spot| tables.fixation(spot).end.since(tables.fixation(spot).start).as_secs_f64();
        let given = |spot: Spot| {
            tables.fixation(spot).label.as_ref().and_then(|it| it.text.clone()).unwrap_or_default()
        };

        let known = labels.len();
        let numbers = HashMap::<_, _>::from_iter(labels.iter().map(|label| label.to_lowercase()).zip(0..));
        let mut checks = Vec::new();
        for (spot, right) in sample {
            let right = right.unwrap_or_default();
            let in_any_case = || labels.iter().position(|known| known.to_lowercase() == right.to_lowercase());
            let right = in_any_case().unwrap_or_else(|| {
                labels.push(right);
                labels.len() - 1
            });
            checks.push(Check { given: numbers[&given(spot).to_lowercase()], right, seconds: seconds(spot) });
        }
        let unknown = Vec::from_iter(labels[known..].iter().map(|it| &**it).filter(|it| !it.is_empty()));
        if !unknown.is_empty() {
            warnings.push(format!("the audit has labels that no fixation was given: {}", listed(&unknown)));
        }

        let mut dwell = vec![0.0; labels.len()];
        tables.spots().for_each(|spot| dwell[numbers[&given(spot).to_lowercase()]] += seconds(spot));
        let count = population.len() as f64;
        let mean_square = population.iter().map(|&spot| seconds(spot).powi(2)).sum::<f64>() / count;
        Ok(Self { warnings, ..Self::from_checks(labels, &dwell, &checks, Population { count, mean_square }) })
    }

    /// `dwell` has each label's seconds in the tables.
    fn from_checks(labels: Vec<Arc<str>>, dwell: &[f64], checks: &[Check], population: Population) -> Self {
        let total: f64 = dwell.iter().sum();
        let of_label = |(number, label): (usize, Arc<str>)| {
            let count = |test: &dyn Fn(&Check) -> bool| checks.iter().filter(|check| test(check)).count();
            let (missing, margin) = missing_seconds(number, checks, population);
            let [value, low, high] = [0.0, -margin, margin]
                .map(|shift| ((dwell[number] + missing + shift) / total).clamp(0.0, 1.0));
            LabelAccuracy {
                label,
                audited: count(&|check| check.right == number),
                given: count(&|check| check.given == number),
                right: count(&|check| check.right == number && check.given == number),
                table_share: (total > 0.0).then(|| dwell[number] / total),
                share: (total > 0.0).then_some(Estimate { value, low, high }),
            }
        };
        let labels = Vec::from_iter(labels.into_iter().enumerate().map(of_label));
        let audited = checks.len();
        let agreement = labels.iter().map(|own| own.right).sum::<usize>() as f64 / audited as f64;
        Self {
            kappa: kappa(&labels, agreement, audited as f64),
            labels,
            audited,
            agreement,
            warnings: Vec::new(),
        }
    }

    pub fn describe(&self) -> String {
        let agreement =
            format!("{:.0} % of {} audited labels are right", 100.0 * self.agreement, self.audited);
        match self.kappa {
            Some(Estimate { value, low, high }) => {
                format!("{agreement}; Cohen’s κ is {value:.2} (95 % interval {low:.2} to {high:.2})")
            }
            None => format!("{agreement}; with only one label there is no Cohen’s κ"),
        }
    }
}

#[test]
fn intervals_hold_the_true_share_about_95_times_in_100_even_for_a_rare_label() {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(0);
    let fixation = |_| {
        let right = usize::from(random.random_bool(0.4)) + usize::from(random.random_bool(0.05));
        let given = if random.random_bool(0.2) { 0 } else { right };
        Check { given, right, seconds: 0.1 - 0.2 * random.random::<f64>().ln() }
    };
    let all = Vec::from_iter((0..3000).map(fixation));
    let seconds =
        |test: &dyn Fn(&Check) -> bool| all.iter().filter(|it| test(it)).map(|it| it.seconds).sum::<f64>();
    let dwell = [0, 1, 2].map(|label| seconds(&|check| check.given == label));
    let mean_square = all.iter().map(|check| check.seconds.powi(2)).sum::<f64>() / 3000.0;
    let mut held = [0; 3];
    for _ in 0..400 {
        let checks = Vec::from_iter(all.sample(&mut random, 100).copied());
        let labels = ["", "common", "rare"].map(Arc::from).into();
        let accuracy =
            Accuracy::from_checks(labels, &dwell, &checks, Population { count: 3000.0, mean_square });
        for (label, own) in accuracy.labels.iter().enumerate() {
            let truth = seconds(&|check| check.right == label) / seconds(&|_| true);
            held[label] +=
                usize::from(own.share.is_some_and(|share| (share.low..=share.high).contains(&truth)));
        }
    }
    assert!(held.iter().all(|&count| count >= 368) && held[1] < 396, "{held:?}");
}
