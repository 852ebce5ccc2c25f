//! Sends the video with its heat map and gaze trail, as one JPEG after another.
//!
//! The engine reads the frames, not the browser, so they have the run's own times, crop and turning
//! whatever the codec.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::response::sse::{Event, Sse};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::Stream;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::{Refusal, plan_of};
use crate::compute::jpeg;
use crate::compute::{Cpu, DeviceChoice};
use crate::data::{Frame, Size, Time};
use crate::engine::{Behaviour, Controls, Pace, Stop};
use crate::error::Error;
use crate::paint::{Canvas, Trail};
use crate::run::{Extraction, Request};
use crate::server::blocking;
use crate::server::hub::Hub;
use crate::server::run::ServedRun;
use crate::server::shots::{Shot, ShotTaker, Shots, shown_stream};

const LARGEST: Size = Size { width: 1024, height: 768 };

#[derive(Clone, Copy, serde::Deserialize)]
pub struct Wanted {
    /// Where to read the recording again from. Without it, the run's own frames are sent.
    from: Option<f64>,
    /// Whether to go on after the first picture.
    play: bool,
    heat: bool,
    trail: bool,
}

/// Stops a playback when its client goes.
struct Playback(Stop);

impl Drop for Playback {
    fn drop(&mut self) {
        self.0.request();
    }
}

/// Runs the graph as far as the frames that are shown, and cancels `ended` after the last.
fn play(
    hub: &Hub,
    run: &ServedRun,
    from: Time,
    is_paced: bool,
    shots: Shots,
    ended: CancellationToken,
) -> Result<Playback, Status> {
    if run.describe().live {
        return Err(Status::failed_precondition(
            "the frames of a live run cannot be read again; keep a run log, and replay that",
        ));
    }
    let place = hub
        .playbacks
        .clone()
        .try_acquire_owned()
        .map_err(|_| Status::resource_exhausted("too many viewers are playing at once; pause one"))?;
    let plan = plan_of(hub, run)?;
    let graph = plan.check()?;
    let frames = shown_stream(&graph).cloned().ok_or_else(|| Status::not_found("this run has no video"))?;
    let request =
        Request { span: from - Trail::LENGTH..Time::MAX, device: DeviceChoice::Cpu, ..plan.request };
    let controls = Controls { pace: Pace::new(is_paced.then_some(1.0), from), ..Controls::default() };
    let playback = Playback(controls.stop.clone());
    let run = Extraction { graph, stream: frames }.open(
        &request,
        controls,
        Behaviour::task(ShotTaker::new(shots, from)),
    )?;
    tokio::spawn(async move {
        let _held = (place, ended.drop_guard());
        for error in run.execute().await.errors {
            tracing::warn!("the viewer's playback failed: {error}");
        }
    });
    Ok(playback)
}

fn picture(Shot { frame, trail }: &Shot, wanted: Wanted) -> Result<Event, Status> {
    let frame = Frame { attention: frame.attention.clone().filter(|_| wanted.heat), ..frame.clone() };
    let mut canvas = Canvas::heated(&frame, frame.picture.size().shrunk_to_fit(LARGEST), &Cpu)?;
    if wanted.trail {
        canvas.draw_trail(trail);
    }
    let jpeg = BASE64_STANDARD.encode(jpeg(&canvas.rgb, canvas.size).map_err(Error::failed)?);
    Ok(Event::default()
        .data(json!({ "time": frame.time.seconds(), "frame": frame.number, "jpeg": jpeg }).to_string()))
}

/// A client that is slow gets the latest picture, not all. The last event is `done`, with any fault.
pub async fn pictures(
    State(hub): State<Arc<Hub>>,
    Path(id): Path<String>,
    Query(wanted): Query<Wanted>,
) -> Result<Sse<impl Stream<Item = Result<Event, Status>>>, Refusal> {
    let run = hub.find(id).await?;
    let from = wanted
        .from
        .map(|seconds| {
            Time::from_seconds(seconds).ok_or_else(|| Status::invalid_argument("`from` must be seconds"))
        })
        .transpose()?;
    let (shots, ended) =
        if from.is_some() { Default::default() } else { (run.shots.clone(), run.ended.clone()) };
    let (mut latest, told) = (shots.subscribe(), ended.clone());
    let playback = blocking(move || {
        from.map(|from| play(&hub, &run, from + Duration::from_micros(1), wanted.play, shots, told))
            .transpose()
    })
    .await;
    Ok(Sse::new(async_stream::try_stream! {
        let fault = playback.as_ref().err().map(|status| status.message().to_owned());
        while fault.is_none() {
            tokio::select! {
                biased;
                Ok(()) = latest.changed() => {}
                () = ended.cancelled() => break,
            }
            let Some(shot) = latest.borrow_and_update().clone() else { continue };
            yield blocking(move || picture(&shot, wanted)).await?;
            if !wanted.play {
                break;
            }
        }
        drop(playback);
        yield Event::default().event("done").data(json!(fault).to_string());
    }))
}
