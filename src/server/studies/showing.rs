//! Shows a study's fixations: as thumbnails, and in a run that plays their recording.

use std::sync::Arc;

use scanpath_cache::short_digest;
use scanpath_engine::data::{Event, Frame, Rect, Size, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::GraphText;
use scanpath_io::formats::files::write_whole;
use scanpath_models::compute::{Compute, Cpu, jpeg};
use tokio::runtime::Handle;
use tonic::Status;

use super::Study;
use super::grid::spot_at;
use super::record::number_of;
use super::teaching::{awaits_audit, located};
use crate::ops;
use crate::paint::{Canvas, WHITE};
use crate::run::Extraction;
use crate::server::hub::Hub;
use crate::server::hub::opening::Opening;
use crate::server::lock;
use crate::server::privacy::shown_streams;
use crate::server::proto::StartRunRequest;
use crate::server::provenance::hidden_now;
use crate::study::labelling::Spot;

const SIZE: Size = Size::new(192, 192);
/// A thumbnail's side, as a share of its picture's shorter one.
const SHARE: f64 = 0.4;
const BARE: &str = "{ version: 1, nodes: { video: { op: video } } }";

/// The square around `centre`, which is marked. For a place off the picture it is the nearest square.
fn cut_out(frame: &Frame, centre: Option<[f64; 2]>) -> Result<Vec<u8>> {
    let size = frame.picture.size();
    let side = (f64::from(size.width.min(size.height)) * SHARE).ceil() as u32;
    let at = centre.map(|centre| frame.picture.point_at(centre));
    let part = Rect::placed(Size::new(side, side), size, at);
    let mut canvas = Canvas { rgb: Cpu.rgb(&frame.picture.cropped(part), SIZE)?, size: SIZE };
    if let Some(at) = at {
        let inside = [at.x - f64::from(part.x), at.y - f64::from(part.y)];
        canvas.draw_ring(
            inside.map(|along| (along / f64::from(side)) as f32 * SIZE.width as f32),
            18.0,
            WHITE,
            1.0,
        );
    }
    jpeg(&canvas.rgb, SIZE).map_err(Error::failed)
}

impl Study {
    /// A JPEG of what the fixation at `time` was on, without anything that its recording or the graph hides.
    pub fn thumbnail(&self, hub: &Hub, recording: &str, time: f64) -> Result<Vec<u8>, Status> {
        let mut state = lock(&self.state);
        let tables = self.tables(&mut state)?;
        let fixation = tables.fixation(spot_at(&tables, recording, time)?);
        let record = &state.record;
        let plan = hub.library()?.plan(&record.graph, &record.in_library(recording), &record.params)?;
        drop(state);

        let stamp = self.results().stamp(recording)?.map(|stamp| stamp.fingerprint);
        let made_from =
            serde_json::json!([recording, time, stamp, plan.graph.text, hidden_now(&plan.request)?]);
        let kept = self.folder.join("thumbnails").join(short_digest(made_from.to_string(), 12));
        if let Ok(bytes) = std::fs::read(&kept) {
            return Ok(bytes);
        }
        // A built-in graph that labels hides only what the recording does, so its gaze need not be read.
        let bare = GraphText { name: "the video".to_owned(), text: BARE.to_owned(), path: None };
        let graph = if plan.graph.is_built_in() { ops::check(&bare, &[])? } else { plan.check()? };
        let stream = shown_streams(&graph).first().copied().cloned();
        let stream = stream.ok_or_else(|| Status::not_found("the graph has no pictures"))?;
        let middle = fixation.start.midpoint(fixation.end).max(Time::ZERO);
        let frame = Extraction { graph, stream }.frame_at(&plan.request, middle)?;
        let bytes = cut_out(&frame.ok_or_else(|| Status::not_found("no frame was shown"))?, fixation.centre)?;
        // If it cannot be kept, it is made again the next time.
        let _ = write_whole(&kept, &bytes);
        Ok(bytes)
    }

    /// The id of a run that plays `recording` with the labels that it has now. It replaces any earlier one.
    pub fn run_to_show(&self, hub: &Arc<Hub>, recording: &str) -> Result<String, Status> {
        let mut state = lock(&self.state);
        let tables = self.tables(&mut state)?;
        let number = number_of(&tables, recording);
        let number = number.ok_or_else(|| Status::not_found("this recording has no current results"))?;
        let record = &state.record;
        let audited = located(&record.audit, &tables);
        let as_shown = |(row, fixation): (usize, &Event)| {
            let is_open = awaits_audit(record, &audited, Spot { recording: number, row });
            Event { label: fixation.label.clone().filter(|_| !is_open), ..fixation.clone() }
        };
        let mut looks = Vec::from_iter(tables.recordings[number].fixations.iter().enumerate().map(as_shown));
        looks.sort_by_key(|look| look.start);
        let earlier = state.shown.get(recording);
        if let Some((_, run)) = earlier.filter(|(own, _)| *own == looks)
            && hub.store.past_run(run)?.is_some()
        {
            return Ok(run.clone());
        }
        let request = StartRunRequest {
            graph: record.graph.clone(),
            recording: record.in_library(recording),
            params: record.params.clone(),
            ..StartRunRequest::default()
        };
        let opening = Opening::new(Default::default(), Some(looks.iter().cloned().map(Into::into).collect()));
        let run = Handle::current().block_on(hub.start(request, opening))?.id;
        if let Some((_, earlier)) = state.shown.insert(recording.to_owned(), (looks, run.clone())) {
            hub.forget_if_ended(&earlier)?;
        }
        Ok(run)
    }
}
