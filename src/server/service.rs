//! The calls of `scanpath.v1.Scanpath`.

use std::sync::Arc;

use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status};

use super::proto::caption_event::Event;
use super::proto::{CaptionEvent, Progress, SubscribeCaptionsRequest, scanpath_server};
use super::run::{Log, ServedRun};

pub struct Service(pub Arc<ServedRun>);

impl Service {
    fn log(&self, request: &SubscribeCaptionsRequest) -> Result<watch::Receiver<Log>, Status> {
        let run = &self.0;
        if !request.run.is_empty() && request.run != run.id {
            return Err(Status::not_found(format!(
                "there is no such run; this server has only `{}`",
                run.id
            )));
        }
        let names: Vec<&str> = run.logs.iter().map(|(stream, _)| stream.name.as_str()).collect();
        let wanted = match (request.stream.as_str(), &names[..]) {
            (_, []) => return Err(Status::not_found("this run's graph has no `caption` node")),
            ("", [only]) => only,
            ("", _) => "captions",
            (named, _) => named,
        };
        let found = run.logs.iter().find(|(stream, _)| stream.name == wanted);
        found.map(|(_, log)| log.subscribe()).ok_or_else(|| {
            let advice = format!("set `stream` to one of: {}", names.join(", "));
            if request.stream.is_empty() {
                Status::invalid_argument(advice)
            } else {
                Status::not_found(advice)
            }
        })
    }
}

#[tonic::async_trait]
impl scanpath_server::Scanpath for Service {
    type SubscribeCaptionsStream = ReceiverStream<Result<CaptionEvent, Status>>;

    async fn subscribe_captions(
        &self,
        request: Request<SubscribeCaptionsRequest>,
    ) -> Result<Response<Self::SubscribeCaptionsStream>, Status> {
        let log = self.log(request.get_ref())?;
        let (sender, receiver) = mpsc::channel(16);
        tokio::spawn(follow(log, request.get_ref().after_seq, self.0.id.clone(), sender));
        Ok(Response::new(ReceiverStream::new(receiver)))
    }
}

/// Sends the log from after `seq`, at the client's pace, until the run or the client ends.
async fn follow(
    mut log: watch::Receiver<Log>,
    mut seq: u64,
    run: String,
    client: mpsc::Sender<Result<CaptionEvent, Status>>,
) {
    let mut told = None;
    loop {
        let event = {
            let log = log.borrow_and_update();
            if let Some(caption) = usize::try_from(seq).ok().and_then(|index| log.captions.get(index)) {
                seq += 1;
                Some(Event::Caption(caption.clone()))
            } else if log.bound > told {
                told = log.bound;
                told.map(|bound| Event::Progress(Progress { bound: bound.seconds() }))
            } else {
                log.end.clone().map(Event::End)
            }
        };
        let more = match event {
            Some(event) => {
                let is_last = matches!(event, Event::End(_));
                client.send(Ok(CaptionEvent { event: Some(event), run: run.clone() })).await.is_ok()
                    && !is_last
            }
            None => tokio::select! {
                changed = log.changed() => changed.is_ok(),
                () = client.closed() => false,
            },
        };
        if !more {
            return;
        }
    }
}
