//! The measures of one recording. docs/reports.md defines them.

use std::collections::BTreeMap;
use std::time::Duration;

use scanpath_engine::data::Time;

use crate::mean::Mean;

#[derive(Clone, Copy)]
pub struct Fixation {
    pub start: Time,
    pub end: Time,
    /// In fractions of the picture, after any crop.
    pub position: Option<[f64; 2]>,
    /// An index into the study's labels, of which one may stand for no label.
    pub label: usize,
    pub pupil: Option<f64>,
}

impl Fixation {
    pub fn duration(&self) -> Duration {
        self.end.since(self.start)
    }

    /// Its position, unless that is off the picture.
    pub fn on_picture(&self) -> Option<[f64; 2]> {
        self.position.filter(|position| position.iter().all(|along| (0.0..=1.0).contains(along)))
    }
}

/// The measures of one label in one recording or trial.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct LabelMetrics {
    pub fixations: usize,
    pub dwell: Duration,
    /// In seconds from the onset, over the trials that have a look at it.
    pub first: Mean,
    pub pupil: Mean,
    pub visits: usize,
}

#[derive(Default)]
pub struct Metrics {
    /// Only those that were looked at.
    pub labels: BTreeMap<usize, LabelMetrics>,
    pub transitions: BTreeMap<[usize; 2], usize>,
    pub fixation_time: Duration,
}

impl Metrics {
    /// Takes fixations in order of time.
    pub fn of(fixations: &[Fixation], onset: Time) -> Self {
        let mut metrics = Self::default();
        let mut before = None;
        for fixation in fixations {
            let own = metrics.labels.entry(fixation.label).or_default();
            if own.fixations == 0 {
                own.first = Mean::of((fixation.start.nanos() - onset.nanos()) as f64 / 1e9, 1.0);
            }
            own.fixations += 1;
            own.dwell += fixation.duration();
            if let Some(size) = fixation.pupil {
                own.pupil = own.pupil.with(Mean::of(size, fixation.duration().as_secs_f64()));
            }
            own.visits += usize::from(before != Some(fixation.label));
            if let Some(from) = before.replace(fixation.label).filter(|&from| from != fixation.label) {
                *metrics.transitions.entry([from, fixation.label]).or_default() += 1;
            }
            metrics.fixation_time += fixation.duration();
        }
        metrics
    }

    /// Adds the measures of a trial. No visit or transition leads from one trial into the next.
    pub fn add(&mut self, trial: &Self) {
        for (&label, added) in &trial.labels {
            let own = self.labels.entry(label).or_default();
            own.fixations += added.fixations;
            own.dwell += added.dwell;
            own.visits += added.visits;
            own.first = own.first.with(added.first);
            own.pupil = own.pupil.with(added.pupil);
        }
        for (&pair, count) in &trial.transitions {
            *self.transitions.entry(pair).or_default() += count;
        }
        self.fixation_time += trial.fixation_time;
    }

    pub fn of_label(&self, label: usize) -> LabelMetrics {
        self.labels.get(&label).copied().unwrap_or_default()
    }

    /// `None` if there is no fixation time to have a share of.
    pub fn share(&self, label: usize) -> Option<f64> {
        (!self.fixation_time.is_zero())
            .then(|| self.of_label(label).dwell.div_duration_f64(self.fixation_time))
    }
}

#[test]
fn a_visit_lasts_until_a_fixation_on_anything_else() {
    let fixations = (0..).zip([0, 0, 1, 0]).map(|(index, label)| Fixation {
        start: Time::from_millis(300 * index),
        end: Time::from_millis(300 * index + 200),
        position: None,
        label,
        pupil: None,
    });
    let metrics = Metrics::of(&Vec::from_iter(fixations), Time::ZERO);
    let own = metrics.of_label(0);
    assert_eq!((own.fixations, own.dwell.as_millis(), own.first.value(), own.visits), (3, 600, Some(0.0), 2));
    assert_eq!(metrics.share(1), Some(0.25));
    assert_eq!(metrics.transitions, [([0, 1], 1), ([1, 0], 1)].into());
}
