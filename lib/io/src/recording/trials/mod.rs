//! A recording's trials on its clock, each with the pictures that it showed.

mod areas;
mod reading;
mod stimuli;

use std::path::PathBuf;
use std::time::Duration;

use scanpath_engine::data::{Point, Size, Time};

pub(crate) use reading::TrialCache;

/// A picture or a film, and where it stood in the screen's pixels.
#[derive(Debug, Clone, PartialEq)]
pub struct Shown {
    pub file: PathBuf,
    pub own_size: Size,
    pub at: Point,
    pub size: Size,
}

#[derive(Debug)]
pub struct Trial {
    pub onset: Time,
    pub end: Time,
    /// The file names of its pictures, with ` + ` between them.
    pub picture: Option<String>,
    pub variables: Vec<(String, String)>,
    /// Empty unless the recording has `stimuli`. The lowest is first.
    pub shown: Vec<Shown>,
    /// What follows `!V IAREA` in each of its messages.
    areas: Vec<String>,
    /// How long all trials before it lasted.
    elapsed: Duration,
}

#[derive(Debug)]
pub struct Trials {
    /// In order of time. None overlaps another, and there is at least one.
    pub all: Vec<Trial>,
    /// The size of the screen, if that is known.
    pub screen: Option<Size>,
    /// The file of the gaze, from whose folder its messages name other files.
    gaze_file: PathBuf,
}

impl Trials {
    /// The place in `all` of the trial that goes on at `time`.
    pub fn at(&self, time: Time) -> Option<usize> {
        self.last_begun(time).filter(|&index| time < self.all[index].end)
    }

    fn last_begun(&self, time: Time) -> Option<usize> {
        self.all.partition_point(|trial| trial.onset <= time).checked_sub(1)
    }

    /// `time` on a clock that stands still between trials.
    pub fn without_pauses(&self, time: Time) -> Time {
        let within = |trial: &Trial| trial.elapsed + time.min(trial.end).since(trial.onset);
        Time::ZERO + self.last_begun(time).map(|index| within(&self.all[index])).unwrap_or_default()
    }

    pub fn has_only_stills(&self) -> bool {
        !self.all.iter().filter_map(|trial| trial.picture.as_deref()).any(crate::formats::trials::is_a_film)
    }

    /// Whether its trials show different things.
    pub fn has_several_displays(&self) -> bool {
        self.all.iter().any(|trial| trial.shown != self.all[0].shown || trial.picture != self.all[0].picture)
    }
}
