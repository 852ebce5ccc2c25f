//! Gives recordings their labels, and gives them and their patients their pseudonyms.

use std::collections::BTreeMap;
use std::path::Path;

use scanpath_engine::error::{Error, Result};
use scanpath_engine::terminal;
use scanpath_io::formats::study::labels::Labels;
use scanpath_io::formats::study::pseudonyms::Pseudonyms;

use super::identity::Identity;
use super::matching::{self, Match};
use super::pseudonym_table::{self, InUse};
use super::recordings::{self, Named};
use super::settings::Settings;
use super::store::{is_inside, refuse_inside};

/// `folder` is the data set's. With pseudonyms the order changes too, since it would follow the names.
pub fn name(
    recordings: &mut [Named],
    labels: BTreeMap<String, Labels>,
    folder: &Path,
    settings: &Settings,
) -> Result<()> {
    let replaced = settings.labels.as_deref().filter(|table| is_inside(folder, table));
    let in_use = InUse::find(recordings, &labels, folder, settings);
    if !settings.gives_pseudonyms && settings.pseudonyms.is_none() && in_use.labelled.is_empty() {
        return recordings::label(recordings, labels, replaced);
    }
    let path = pseudonym_table::choose(&in_use, folder, settings)?;
    refuse_inside(folder, &path)?;
    // Checked before the table is made, so that a mistyped path leaves no file.
    refuse_unknown(&in_use, &Pseudonyms::read(&path)?, &path)?;
    let identities = Vec::from_iter(recordings.iter().map(|recording| Identity::of(&recording.path)));
    let open = if settings.gives_pseudonyms { Pseudonyms::edit } else { Pseudonyms::read };
    let mut table = open(&path)?;
    let matches = matching::find(recordings, &identities, &table.recordings, &in_use);
    let rest = label_by_pseudonym(recordings, labels, &table, &matches);
    recordings::label(recordings, rest, replaced)?;
    let is_labelled = |found: &Match| in_use.labelled.contains(&table.recordings[found.entry].pseudonym);
    let has_labels = recordings.iter().any(|recording| !recording.labels.is_empty());
    if !in_use.labelled.is_empty() && !has_labels && !matches.iter().flatten().any(is_labelled) {
        let fault = "it gives the label file's pseudonyms to none of these recordings, so the labels would \
                     be lost; if the recordings have both moved and changed, correct their `recording_path`";
        return Err(Error::in_file(&path, fault));
    }
    if !settings.gives_pseudonyms {
        return Ok(());
    }
    for ((recording, identity), found) in recordings.iter_mut().zip(&identities).zip(matches) {
        give_pseudonyms(recording, identity, found, &mut table)?;
    }
    table.save()?;
    pseudonym_table::remember(&path);
    terminal::note(format_args!(
        "the table of pseudonyms is {}; keep it, and keep it private",
        path.display()
    ));
    recordings.sort_by(|a, b| a.pseudonym.cmp(&b.pseudonym));
    Ok(())
}

/// Refuses a labelled pseudonym that the table lacks, since that recording's labels would be lost.
fn refuse_unknown(in_use: &InUse, table: &Pseudonyms, path: &Path) -> Result<()> {
    let known = table.all();
    let Some(unknown) = in_use.labelled.iter().find(|name| !known.contains(name.as_str())) else {
        return Ok(());
    };
    let fault = format!(
        "it lacks `{unknown}`, which the label file names; give the table that has it as --pseudonyms FILE, \
         or take its rows out of the label file"
    );
    Err(Error::in_file(path, fault))
}

/// Gives the labels that go by a recording's real name.
fn label_by_pseudonym(
    recordings: &mut [Named],
    mut labels: BTreeMap<String, Labels>,
    table: &Pseudonyms,
    matches: &[Option<Match>],
) -> Vec<(String, Labels)> {
    for patient in labels.values_mut().flat_map(|labels| labels.patient.values_mut()) {
        if let Some(name) = table.patient_name(patient) {
            name.clone_into(patient);
        }
    }
    for (recording, found) in recordings.iter_mut().zip(matches) {
        if let Some(own) = found.and_then(|found| labels.remove(&table.recordings[found.entry].pseudonym)) {
            recording.labels = own;
        }
    }
    let mut rest = Vec::new();
    for entry in table.recordings.iter().filter(|entry| entry.path.is_empty()) {
        if let Some(own) = labels.remove(&entry.pseudonym) {
            rest.push((entry.name.clone(), own));
        }
    }
    rest.extend(labels);
    rest
}

fn give_pseudonyms(
    recording: &mut Named,
    identity: &Identity,
    found: Option<Match>,
    table: &mut Pseudonyms,
) -> Result<()> {
    let index = match found {
        Some(found) => found.entry,
        None => table.add_recording(&recording.name)?,
    };
    if found.is_none_or(|found| !found.is_a_copy) {
        // A video that cannot be read just now is still the one that it was.
        let earlier = &table.recordings[index].digest;
        let digest = if identity.digest.is_empty() { earlier } else { &identity.digest }.clone();
        table.locate(index, &identity.path, &digest);
    }
    recording.pseudonym = Some(table.recordings[index].pseudonym.clone());
    let patient = recording.labels.patient.throughout();
    recording.patient_pseudonym = patient.map(|name| table.of_patient(name)).transpose()?;
    Ok(())
}
