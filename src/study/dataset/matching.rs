//! Finds each recording's row in a table of pseudonyms. No row goes to two recordings.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use scanpath_engine::terminal;
use scanpath_io::formats::study::pseudonyms::Entry;

use super::identity::{Identity, video_in};
use super::pseudonym_table::InUse;
use super::recordings::Named;

/// A recording's place among the table's entries.
#[derive(Clone, Copy)]
pub struct Match {
    pub entry: usize,
    /// Whether the entry is that of an original that is still in its place.
    pub is_a_copy: bool,
}

/// Why an entry is matched to a recording, the strongest reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchReason {
    SamePlace,
    Moved,
    /// These two are not enough by themselves, so the label file must name the entry.
    LabelledAndChanged,
    LabelledCopy,
}

/// How many folders at the ends of two paths have the same names.
fn shared_folders(a: &str, b: &str) -> usize {
    a.rsplit('/').zip(b.rsplit('/')).take_while(|(a, b)| a == b).count()
}

fn has_left_its_place(entry: &Entry) -> bool {
    video_in(&Identity::of(Path::new(&entry.path)).digest) != video_in(&entry.digest)
}

/// `has_twins` says that several entries hold the same as `entry`, so that only their names tell them apart.
fn match_reason(entry: &Entry, found: &Identity, has_twins: bool, is_labelled: bool) -> Option<MatchReason> {
    let has_same_video = video_in(&entry.digest) == video_in(&found.digest);
    if entry.path == found.path {
        if has_same_video || entry.digest.is_empty() || found.digest.is_empty() {
            return Some(MatchReason::SamePlace);
        }
        return is_labelled.then_some(MatchReason::LabelledAndChanged);
    }
    let has_same_files = entry.digest == found.digest;
    let has_same_name = shared_folders(&entry.path, &found.path) > 0;
    let seems_moved = has_same_files && (has_same_name || !has_twins);
    let seems_labelled = is_labelled && has_same_video && has_same_name;
    if !seems_moved && !seems_labelled {
        None
    } else if !has_left_its_place(entry) {
        (seems_labelled && has_same_files).then_some(MatchReason::LabelledCopy)
    } else if seems_moved {
        Some(MatchReason::Moved)
    } else {
        Some(MatchReason::LabelledAndChanged)
    }
}

/// For each of `recordings`, which have these `identities`, its entry if it has one.
pub fn find(
    recordings: &[Named],
    identities: &[Identity],
    entries: &[Entry],
    in_use: &InUse,
) -> Vec<Option<Match>> {
    let mut matches = by_identity(identities, entries, in_use);
    by_name(recordings, entries, in_use, &mut matches);
    matches
}

fn by_identity(identities: &[Identity], entries: &[Entry], in_use: &InUse) -> Vec<Option<Match>> {
    let mut by_path = BTreeMap::<&str, Vec<usize>>::new();
    let mut by_video = BTreeMap::<&str, Vec<usize>>::new();
    let mut counts = BTreeMap::<&str, usize>::new();
    for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.path.is_empty()) {
        by_path.entry(&entry.path).or_default().push(index);
        if !entry.digest.is_empty() {
            by_video.entry(video_in(&entry.digest)).or_default().push(index);
        }
        *counts.entry(&entry.digest).or_default() += 1;
    }
    let mut pairs = Vec::new();
    for (recording, found) in identities.iter().enumerate() {
        let candidates =
            by_path.get(found.path.as_str()).into_iter().chain(by_video.get(video_in(&found.digest)));
        for &index in candidates.flatten() {
            let entry = &entries[index];
            let has_twins = counts[entry.digest.as_str()] > 1;
            let is_labelled = in_use.labelled.contains(&entry.pseudonym);
            if let Some(reason) = match_reason(entry, found, has_twins, is_labelled) {
                let likeness = (in_use.has(&entry.pseudonym), shared_folders(&entry.path, &found.path));
                pairs.push((reason, Reverse(likeness), recording, index));
            }
        }
    }
    pairs.sort();
    let mut matches = vec![None; identities.len()];
    let mut taken = BTreeSet::new();
    for (reason, _, recording, entry) in pairs {
        if matches[recording].is_none() && taken.insert(entry) {
            matches[recording] = Some(Match { entry, is_a_copy: reason == MatchReason::LabelledCopy });
        }
    }
    matches
}

/// An entry with no path goes to the one recording whose path ends in its name.
fn by_name(recordings: &[Named], entries: &[Entry], in_use: &InUse, matches: &mut [Option<Match>]) {
    let mut unplaced = Vec::from_iter(entries.iter().enumerate().filter(|(_, entry)| entry.path.is_empty()));
    unplaced.sort_by_key(|(_, entry)| Reverse((in_use.has(&entry.pseudonym), entry.name.len())));
    let mut called = BTreeMap::<String, BTreeSet<usize>>::new();
    for (index, recording) in recordings.iter().enumerate() {
        for name in recording.ways_to_name() {
            called.entry(name).or_default().insert(index);
        }
    }
    let mut unclear = Vec::new();
    for (index, entry) in unplaced {
        let Some(fitting) = called.get(&entry.name) else { continue };
        if let [only] = Vec::from_iter(fitting)[..] {
            matches[*only].get_or_insert(Match { entry: index, is_a_copy: false });
        } else {
            unclear.push((entry, fitting));
        }
    }
    for (entry, fitting) in unclear {
        if fitting.iter().all(|&recording| matches[recording].is_none()) {
            terminal::warn(format_args!(
                "`{}` in the table of pseudonyms fits {} recordings, so none of them gets {}",
                entry.name,
                fitting.len(),
                entry.pseudonym
            ));
        }
    }
}
