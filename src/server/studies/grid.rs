//! Chooses the fixations that a page shows as thumbnails.

use serde::Deserialize;
use serde_json::{Value, json};
use tonic::Status;

use super::Study;
use super::record::{ROUNDING, number_of};
use super::teaching::{awaits_audit, located};
use crate::server::lock;
use crate::study::labelling::{Labelled, Spot, label_of, middle_of, questions, search};

/// Several short rounds of questions teach more than one long one.
const QUESTIONS: usize = 12;
const PAGE: usize = 48;

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Show {
    Questions,
    /// Those with one label, the least certain first.
    Label,
    Audit,
    Search,
}

#[derive(Deserialize)]
pub struct Selection {
    show: Show,
    /// The label, which is empty for none, or the words to search for.
    #[serde(default)]
    text: String,
    #[serde(default)]
    page: usize,
}

/// Whether its label is a model's or an answer's, and so can change with no new run.
pub fn is_taught(tables: &Labelled, spot: Spot) -> bool {
    label_of(tables.fixation(spot)).probability.is_some()
}

/// The fixation that a page names by its middle.
pub fn spot_at(tables: &Labelled, recording: &str, time: f64) -> Result<Spot, Status> {
    let find = || {
        let recording = number_of(tables, recording)?;
        let row = tables.recordings[recording]
            .fixations
            .iter()
            .position(|it| (middle_of(it) - time).abs() < ROUNDING)?;
        Some(Spot { recording, row })
    };
    find().ok_or_else(|| Status::not_found("this fixation's recording is out of date, or has been run again"))
}

impl Study {
    pub fn fixations(&self, Selection { show, text, page }: &Selection) -> Result<Value, Status> {
        let mut state = lock(&self.state);
        let tables = self.tables(&mut state)?;
        let record = &state.record;
        let (audited, taught) = (located(&record.audit, &tables), located(&record.answers, &tables));
        let label = |spot: Spot| label_of(tables.fixation(spot));
        let mut spots = match show {
            Show::Questions => questions::ask(&tables, QUESTIONS)?,
            Show::Audit => record.audit.iter().filter_map(|answer| answer.spot(&tables)).collect(),
            Show::Search => search::find(&tables, text)?.into_iter().map(|(spot, _)| spot).collect(),
            Show::Label => {
                let text = text.to_lowercase();
                let has_it = |&spot: &Spot| label(spot).text.as_deref().unwrap_or("").to_lowercase() == text;
                let mut spots = Vec::from_iter(tables.spots().filter(has_it));
                spots.sort_by(|&a, &b| {
                    label(a).probability.unwrap_or(2.0).total_cmp(&label(b).probability.unwrap_or(2.0))
                });
                spots
            }
        };
        spots.retain(|&spot| *show == Show::Audit || !awaits_audit(record, &audited, spot));
        let describe = |&spot: &Spot| {
            let in_audit = audited.get(&spot).map(|&place| &record.audit[place]);
            let answer = in_audit.or(taught.get(&spot).map(|&place| &record.answers[place]));
            let own = Some(label(spot)).filter(|_| *show != Show::Audit);
            json!({
                "recording": tables.recordings[spot.recording].name,
                "time": middle_of(tables.fixation(spot)),
                "label": own.map(|own| own.text.as_deref().unwrap_or("")),
                "probability": own.and_then(|own| own.probability),
                "answer": answer.and_then(|answer| answer.label.as_ref()),
                // An audit's answer must not be changed by somebody who sees the model's.
                "isFixed": *show != Show::Audit && (in_audit.is_some() || !is_taught(&tables, spot)),
            })
        };
        let shown = spots.iter().skip(page.saturating_mul(PAGE)).take(PAGE);
        Ok(json!({ "items": Vec::from_iter(shown.map(describe)), "count": spots.len(), "pageSize": PAGE }))
    }
}
