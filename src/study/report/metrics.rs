//! The measures of one recording. docs/reports.md defines them.

use std::collections::BTreeMap;
use std::time::Duration;

use scanpath_engine::data::Time;

pub struct Fixation {
    pub start: Time,
    pub end: Time,
    /// In fractions of the picture, after any crop.
    pub position: Option<[f64; 2]>,
    /// An index into the study's labels, of which one may stand for no label.
    pub label: usize,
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

/// The measures of one label in one recording.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct LabelMetrics {
    pub fixations: usize,
    pub dwell: Duration,
    pub first: Option<Time>,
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
    pub fn of(fixations: &[Fixation]) -> Self {
        let mut metrics = Self::default();
        let mut before = None;
        for fixation in fixations {
            let own = metrics.labels.entry(fixation.label).or_default();
            own.fixations += 1;
            own.dwell += fixation.duration();
            own.first.get_or_insert(fixation.start);
            own.visits += usize::from(before != Some(fixation.label));
            if let Some(from) = before.replace(fixation.label).filter(|&from| from != fixation.label) {
                *metrics.transitions.entry([from, fixation.label]).or_default() += 1;
            }
            metrics.fixation_time += fixation.duration();
        }
        metrics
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
    });
    let metrics = Metrics::of(&Vec::from_iter(fixations));
    let dwell = Duration::from_millis(600);
    assert_eq!(metrics.of_label(0), LabelMetrics { fixations: 3, dwell, first: Some(Time::ZERO), visits: 2 });
    assert_eq!(metrics.share(1), Some(0.25));
    assert_eq!(metrics.transitions, [([0, 1], 1), ([1, 0], 1)].into());
}
