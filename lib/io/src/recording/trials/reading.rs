//! Finds a recording's trials, and puts them on its clock.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use scanpath_engine::clock::mapping::Mapping;
use scanpath_engine::data::{Kind, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::{self, quietly};

use super::stimuli::{Stimuli, file_name};
use super::{Trial, Trials};
use crate::formats::files::folder_of;
use crate::formats::trials::table::Wanted;
use crate::formats::trials::{self, FileTrial, messages, table};
use crate::formats::{Tally, events, gaze};
use crate::recording::clocks::NEAR;
use crate::recording::settings::trials::TrialSettings;
use crate::recording::{Located, Sources, StoredGaze, StreamKeys, StreamRequest};

/// Rounded times may make a trial seem to go on this long into the next.
const ROUNDING: Duration = Duration::from_millis(20);

/// How long before its gaze the first trial may begin.
const LEAD: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct TrialCache {
    /// The keys with which a run reads the recording's gaze.
    pub gaze_keys: OnceLock<StreamKeys>,
    found: OnceLock<Result<Option<Arc<Trials>>>>,
}

/// The trials that the tracker's own file has.
fn in_gaze_file(
    path: &Path,
    located: &Located,
    format: &str,
    settings: &TrialSettings,
) -> Result<Vec<FileTrial>> {
    let layout = &located.keys.gaze.layout;
    if settings.marks.start.is_none() && format != gaze::EYELINK {
        let is_tobiis = ["Tobii Pro Lab", "Tobii Studio"].contains(&format);
        return if is_tobiis { trials::in_tobii_export(path, layout) } else { Ok(Vec::new()) };
    }
    let beside = match gaze::can_hold_messages(format) || format == "XDF" {
        true => Vec::new(),
        false => events::open(path, &Default::default(), &mut Tally::default())
            .map(|file| file.events)
            .unwrap_or_default(),
    };
    messages::read(path, gaze::open(path, layout)?, beside, &settings.marks)
}

impl Sources {
    /// The trials that recording.yaml asks for with `trials` or `stimuli`.
    pub fn declared_trials(&self) -> Result<Option<Arc<Trials>>> {
        if self.recording.manifest.has_trials() { self.trials() } else { Ok(None) }
    }

    /// The same, or else any that the tracker's file has. It reads all of that file, once.
    pub fn trials(&self) -> Result<Option<Arc<Trials>>> {
        let read = || match self.recording.manifest.has_trials() {
            true => self.read_trials().map(|trials| Some(Arc::new(trials))),
            false => Ok(quietly(|| self.read_trials()).ok().map(Arc::new)),
        };
        self.trial_cache.found.get_or_init(read).clone()
    }

    /// The gaze whose clock the trials are on. If they make the video, its `offset` moves it against them.
    fn gaze_of_trials(&self, make_the_video: bool) -> Result<Located> {
        let keys = self.trial_cache.gaze_keys.get().cloned().unwrap_or_default();
        let request = StreamRequest { keys, ..StreamRequest::named("gaze", "gaze", Kind::Gaze) };
        let requests = std::slice::from_ref(&request);
        if !make_the_video {
            return Ok(self.locate(requests, false)?.remove(0));
        }
        let mut located = self.find(&request, requests)?;
        located.keys.timing = Default::default();
        located.keys.video_starts_at = None;
        Ok(located)
    }

    fn read_trials(&self) -> Result<Trials> {
        let recording = &self.recording;
        let make_the_video = recording.stimuli_folder().is_some() && self.given("video").is_none();
        let located = quietly(|| self.gaze_of_trials(make_the_video))?;
        let no_gaze =
            || Error::input("recording.yaml has `trials` or `stimuli`, but there is no file of gaze");
        let is_on_a_disk = |path: &&Path| path.is_file() || path.is_dir();
        let path = located.input().and_then(|input| input.file()).filter(is_on_a_disk).ok_or_else(no_gaze)?;
        let gaze = quietly(|| StoredGaze::open(&located))?.ok_or_else(no_gaze)?;
        let settings = recording.manifest.trials.clone().unwrap_or_default();
        let (source, mut found, mapping) = match recording.trial_table() {
            Some(file) => {
                let names = recording.names();
                let is_beside =
                    recording.folder.as_deref() == Some(folder_of(&file)) && !recording.is_one_file;
                let is_own = is_beside || settings.table.as_ref().is_some_and(|table| table.is_a_pattern());
                let wanted = Wanted {
                    time_unit: settings.time_unit,
                    picture: settings.marks.picture.as_deref(),
                    names: &names,
                    is_own,
                };
                let mut tally = Tally::default();
                let found = table::read(&file, &wanted, &mut tally)?;
                for (reason, count) in tally.dropped {
                    notices::warn(
                        reason.code,
                        format_args!("{}: {count} {} are left out", file.display(), reason.what),
                    );
                }
                let first = found.iter().map(|trial| trial.onset).min().unwrap_or_default();
                let has_own_clock = make_the_video || gaze.first_time.distance(Time::ZERO) > NEAR;
                // Times that lie well before the gaze's first count from the start of the recording.
                let is_on_it = has_own_clock
                    && first >= gaze.first_time - LEAD.min(gaze.first_time.since(Time::ZERO) / 2);
                (file, found, if is_on_it { gaze.mapping } else { Mapping::default() })
            }
            None => (
                path.to_owned(),
                quietly(|| in_gaze_file(path, &located, gaze.format, &settings))?,
                gaze.mapping,
            ),
        };
        if found.is_empty() {
            let fault = match &settings.marks.start {
                Some(text) => format!("no message holds `{text}`, which `match` under `trials` asks for"),
                None => "it has no trials; give `trials` in recording.yaml a table's `path`, or `match` and `until`".to_owned(),
            };
            return Err(Error::in_file(&source, fault));
        }
        found.sort_by_key(|trial| trial.onset);
        for index in 1..found.len() {
            if found[index - 1].end > found[index].onset + ROUNDING
                || found[index - 1].onset == found[index].onset
            {
                let fault = format!(
                    "trial {} begins before trial {index} has ended; all times must be on one clock",
                    index + 1
                );
                return Err(Error::in_file(&source, fault));
            }
            found[index - 1].end = found[index - 1].end.min(found[index].onset);
        }

        let mut screen = located.keys.gaze.screen.map(|screen| screen.size).or(gaze.screen);
        let mut shown = vec![Vec::new(); found.len()];
        if make_the_video {
            let settings = recording.manifest.stimuli.as_ref();
            let mut stimuli = settings
                .zip(recording.stimuli_folder())
                .map(|(settings, folder)| Stimuli::new(folder, settings.on_screen));
            let size = match (&mut stimuli, screen) {
                (_, Some(size)) => Some(size),
                (Some(stimuli), None) => stimuli.common_size(&source, &found)?,
                (None, None) => None,
            };
            let size = size.ok_or_else(|| {
                Error::in_file(
                    path,
                    "it does not tell the screen's size, which its trials need; give the gaze key `screen`",
                )
            })?;
            screen = Some(size.checked()?);
            if let Some(stimuli) = &mut stimuli {
                shown = stimuli.place_all(&source, &found, size)?;
            }
        }
        let mut elapsed = Duration::ZERO;
        let placed = |(trial, shown): (FileTrial, _)| {
            let names = Vec::from_iter(trial.pictures.iter().map(|(name, _)| file_name(name)));
            let (onset, end) = (mapping.apply(trial.onset), mapping.apply(trial.end));
            elapsed += end.since(onset);
            Trial {
                onset,
                end,
                picture: (!names.is_empty()).then(|| names.join(" + ")),
                variables: trial.variables,
                shown,
                areas: trial.areas,
                elapsed: elapsed - end.since(onset),
            }
        };
        Ok(Trials {
            all: found.into_iter().zip(shown).map(placed).collect(),
            screen,
            gaze_file: path.to_owned(),
        })
    }
}
