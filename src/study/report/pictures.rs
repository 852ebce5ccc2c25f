//! Gathers what all viewers did on each of the trials' pictures.

use std::collections::BTreeMap;
use std::path::Path;

use scanpath_engine::data::Size;
use scanpath_engine::error::Result;
use scanpath_io::formats::study::overview::{self, SHARED_PICTURES};
use scanpath_io::recording::find::search::BATCH_RECORDS;

use super::metrics::Fixation;
use super::study::{Recording, Study};
use super::trials::Trial;
use crate::study::figure::SharedPicture;
use crate::study::text::natural_order;

pub struct Picture<'a> {
    pub name: &'a str,
    viewings: Vec<(&'a Recording, &'a Trial)>,
}

/// Where the picture stood in the recording's view: x, y, width and height in pixels.
fn place(recording: &Recording, record: &overview::Trial) -> [u32; 4] {
    let whole = [0, 0, recording.size().width, recording.size().height];
    record.place.filter(|place| Size::new(place[2], place[3]).checked().is_ok()).unwrap_or(whole)
}

/// In order of name.
pub fn of(study: &Study) -> Vec<Picture<'_>> {
    let mut pictures = BTreeMap::new();
    for recording in &study.recordings {
        for trial in &recording.trials {
            let Some(name) = trial.record.picture.as_deref() else { continue };
            let picture = pictures.entry(natural_order(&name.to_lowercase()));
            picture
                .or_insert_with(|| Picture { name, viewings: Vec::new() })
                .viewings
                .push((recording, trial));
        }
    }
    pictures.into_values().collect()
}

impl Picture<'_> {
    /// As the first viewer saw it.
    pub fn size(&self) -> Size {
        let (recording, trial) = self.viewings[0];
        let [.., width, height] = place(recording, &trial.record);
        Size::new(width, height)
    }

    /// The fixations of each viewing, in fractions of the picture.
    pub fn paths(&self) -> Vec<Vec<Fixation>> {
        let path = |&(recording, trial): &(&Recording, &Trial)| {
            let view = [recording.size().width, recording.size().height].map(f64::from);
            let place = place(recording, &trial.record).map(f64::from);
            let moved =
                |at: [f64; 2]| [0, 1].map(|axis| (at[axis] * view[axis] - place[axis]) / place[axis + 2]);
            let fixations = recording.fixations[trial.fixations.clone()].iter();
            fixations
                .map(|fixation| Fixation { position: fixation.position.map(moved), ..*fixation })
                .collect()
        };
        self.viewings.iter().map(path).collect()
    }

    /// The copy that a batch keeps for all, or else the one in the overview of a viewer.
    pub fn background(&self, id: usize) -> Result<Option<SharedPicture>> {
        let size = [self.size().width, self.size().height].map(f64::from);
        for (recording, trial) in &self.viewings {
            let is_a_key = |key: &&String| key.chars().all(|digit| digit.is_ascii_hexdigit());
            let Some(key) = trial.record.background.as_ref().filter(is_a_key) else { continue };
            let shared = |folder: &Path| {
                std::fs::read(folder.join(BATCH_RECORDS).join(SHARED_PICTURES).join(format!("{key}.jpg")))
                    .ok()
            };
            let overview = recording.overview_path.as_ref().and_then(|path| path.canonicalize().ok());
            let jpeg = match overview.and_then(|path| path.ancestors().find_map(shared)) {
                Some(jpeg) => Some(jpeg),
                None => recording.overview()?.and_then(|mut own| own.pictures.remove(key)).map(|jpeg| jpeg.0),
            };
            if let Some(jpeg) = jpeg {
                return Ok(Some(SharedPicture { id, size, jpeg: jpeg.into() }));
            }
        }
        Ok(None)
    }
}
