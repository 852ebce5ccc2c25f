//! Moves the corrections that a store holds in its table into their recordings.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use scanpath_engine::error::Result;
use scanpath_engine::notices::quietly;
use scanpath_io::formats::study::corrections::{Change, Correction};
use scanpath_io::recording::Sources;
use scanpath_io::recording::corrections::{self, Corrections};
use tonic::{Code, Status};

use crate::server::hub::Hub;

/// The table has each label's time on the recording clock, as the gaze's offset then placed it.
fn convert_to_gaze_clock(recording: &Path, changes: &mut [Change]) -> Result<()> {
    let mut clocks = HashMap::new();
    let mut moved = Vec::<Change>::new();
    for change in changes {
        if matches!(change.value, Some(Correction::Gaze { .. })) || change.key.starts_with("gaze ") {
            moved.push(change.clone());
        }
        let Some(Correction::Label { stream, time, .. }) = &mut change.value else { continue };
        // The key has the fixation's middle. If the time differs, the run was from before the gaze was moved.
        let middle = change.key.strip_prefix("label ").and_then(|middle| middle.parse::<f64>().ok());
        let unmoved = middle.filter(|middle| !moved.is_empty() && (middle - *time).abs() > 0.001);
        let moves = if unmoved.is_some() { 0 } else { moved.len() };
        if let std::collections::hash_map::Entry::Vacant(place) = clocks.entry(moves) {
            let mut sources = quietly(|| Sources::as_written(recording))?;
            Corrections::after(&moved[..moves]).amend(&mut sources.recording.manifest);
            place.insert(sources.clock(stream)?);
        }
        *time = clocks[&moves].own_time(unmoved.unwrap_or(*time));
    }
    Ok(())
}

/// Returns the `old` changes to append to those already `there`. It adds nothing twice, and a newer change to
/// a key stays the last.
fn merged(old: Vec<Change>, there: &[Change]) -> Vec<Change> {
    let known =
        std::collections::HashSet::<_>::from_iter(there.iter().map(|it| (&it.key, it.made_at.to_bits())));
    let mut new = old;
    new.retain(|change| !known.contains(&(&change.key, change.made_at.to_bits())));
    let latest_there = HashMap::<_, _>::from_iter(there.iter().map(|change| (&change.key, change)));
    let latest_new = std::collections::BTreeMap::from_iter(new.iter().map(|it| (it.key.clone(), it.made_at)));
    for (key, made_at) in latest_new {
        new.extend(
            latest_there.get(&key).filter(|newer| newer.made_at > made_at).map(|&newer| newer.clone()),
        );
    }
    new
}

impl Hub {
    /// Moves the corrections of every recording that still exists, and returns the reason for each failure.
    pub fn move_all_corrections(&self) -> Result<Vec<String>> {
        let names = self.store.corrected_recordings()?;
        let faults = names.iter().filter_map(|name| self.move_corrections(name).err());
        Ok(faults.map(|status| status.message().to_owned()).collect())
    }

    /// Moves the corrections of `name`, which is a recording's name or the id of a run that had none. Those
    /// of a recording that has gone stay in the table until it is back.
    pub(in crate::server) fn move_corrections(&self, name: &str) -> Result<(), Status> {
        let mut changes = self.store.old_changes(name)?;
        if changes.is_empty() {
            return Ok(());
        }
        let files: Vec<PathBuf> = match self.library()?.recording(name) {
            Ok(recording) => {
                convert_to_gaze_clock(&recording, &mut changes)?;
                corrections::files_of(&recording)
            }
            Err(_) if self.store.past_run(name)?.is_some() => {
                self.store.corrections_of(name).into_iter().collect()
            }
            Err(status) if status.code() == Code::NotFound => return Ok(()),
            Err(status) => return Err(status),
        };
        corrections::add_to(&files, |there| merged(changes, there)).map_err(|error| {
            error.within(format_args!("the corrections of `{name}` cannot leave the store"))
        })?;
        Ok(self.store.forget_old_changes(name)?)
    }
}

#[test]
fn a_second_move_adds_nothing_and_a_newer_change_stays_the_last() {
    let change = |key: &str, made_at| Change::new(key.to_owned(), None, made_at);
    let old = vec![change("a", 1.0), change("b", 2.0)];
    assert_eq!(merged(old.clone(), &old), []);
    assert_eq!(merged(old.clone(), &[change("a", 5.0)]), [old, vec![change("a", 5.0)]].concat());
}
